import { type CallToolResult, McpServer, type StandardSchemaWithJSON } from "@modelcontextprotocol/server";
import { toJsonSchema } from "@valibot/to-json-schema";
import { version } from "../../package.json";
import { type Channel, SLOT_BRANCHES } from "../authority/channel.ts";
import { may } from "../authority/may.ts";
import { requireParticipant } from "../channel/manifest.ts";
import { can, isSteward } from "../channel/participant.ts";
import { stampOf } from "../git/stamp.ts";
import type { Runner } from "../loop/runner.ts";
import { messageOf, NotYet, RemitError, Unusable } from "../machine/errors.ts";
import { screen } from "../text/screen.ts";
import { COUNCIL_TOOLS } from "./council-tools.ts";
import { LOOP_TOOLS } from "./loop-tools.ts";
import { MESSAGE_TOOLS } from "./message-tools.ts";
import type { Seat, Tool } from "./tool.ts";

const TOOLS = [...MESSAGE_TOOLS, ...LOOP_TOOLS, ...COUNCIL_TOOLS];
/** Characters of JSON in one reply. */
const REPLY_LIMIT = 20_000;
/** Writing JSON inside JSON can double it. */
const PAGE = REPLY_LIMIT / 2 - 200;

/** A server for one participant. Each call is judged by the rules as they stand then, whatever was offered. */
export function serverFor(first: Channel, runner: Runner): McpServer {
  const server = new McpServer({ name: "remit", version });
  let last = { channel: first, stamp: null as string | null };
  // Asking git takes longer than reading an inbox, so `inbox` keeps the open channel if no branch has moved.
  const open = async ({ name }: Tool): Promise<Channel> => {
    const { repository, branches, defaultBranch, authority } = last.channel;
    const settled = !branches.remote && authority.root !== null && authority.stopped.length === 0;
    const stamp = settled ? stampOf(repository, [defaultBranch, ...SLOT_BRANCHES]) : null;
    if (name !== "inbox" || stamp === null || stamp !== last.stamp)
      last = { channel: await last.channel.reopen(), stamp };
    return last.channel;
  };
  for (const tool of TOOLS.filter((it) => isOffered(it, { ...runner, channel: first }))) {
    const { name, description, reads } = tool;
    // Showing a report to its recipient closes it.
    const annotations =
      reads && name !== "show" ? { readOnlyHint: true } : { destructiveHint: name === "merge" };
    server.registerTool(name, { description, inputSchema: published(tool), annotations }, async (input) => {
      try {
        const channel = await open(tool);
        const participant = requireParticipant(channel.manifest, runner.participant.id);
        return replyWith(
          await tool.run({ ...runner, participant, channel }, input),
          reads,
          Number(input.page ?? 1),
        );
      } catch (error) {
        return failure(error);
      }
    });
  }
  return server;
}

function isOffered({ needs }: Tool, { channel, participant, role }: Seat): boolean {
  const { operation = [], action, loop, steward, trusted } = needs;
  return (
    operation.every((each) => can(participant, each)) &&
    (!action || may(channel.authority, participant, action, role).allowed) &&
    (!trusted || participant.tier !== "restricted") &&
    (!loop || participant.loopRoles.length > 0) &&
    (!steward || (isSteward(participant) && !role))
  );
}

/** The list is in an agent's context at every step, so it leaves out what is only checked here. */
function published({ input }: Tool): StandardSchemaWithJSON<Record<string, unknown>> {
  const spare = (key: string, value: unknown): boolean =>
    ["$schema", "propertyNames"].includes(key) ||
    value === false ||
    (key === "required" && `${value}` === "");
  const json = JSON.stringify(toJsonSchema(input), (key, value) => (spare(key, value) ? undefined : value));
  const schema = (): Record<string, unknown> => JSON.parse(json);
  return { "~standard": { ...input["~standard"], jsonSchema: { input: schema, output: schema } } };
}

function replyWith(result: object, paged: boolean, page: number): CallToolResult {
  const json = JSON.stringify(result);
  if (json.length <= REPLY_LIMIT)
    return { content: [{ type: "text", text: json }], structuredContent: { ...result } };
  const pages = Math.ceil(json.length / PAGE);
  if (!Number.isInteger(page) || page < 1 || page > pages)
    throw new Unusable("no-such-page", `This reply has the pages 1 to ${pages}.`);
  const part = {
    truncated: true,
    ...(paged && {
      page,
      pages,
      note: "This is one page of the JSON. Call again with `page`.",
    }),
    text: json.slice((page - 1) * PAGE, page * PAGE),
  };
  return { content: [{ type: "text", text: JSON.stringify(part) }], structuredContent: part };
}

/** Having to wait is no failure of the call. */
function failure(error: unknown): CallToolResult {
  const { code = "unexpected", details = {} } = error instanceof RemitError ? error : {};
  const message = screen(messageOf(error).slice(0, PAGE), { quotesAsData: false }).text;
  return {
    ...replyWith({ ...details, error: { code, message } }, false, 1),
    isError: !(error instanceof NotYet),
  };
}
