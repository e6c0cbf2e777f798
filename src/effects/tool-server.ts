import { Client, ProtocolError } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { version } from "../../package.json";
import { isPlainObject } from "../authority/answers/exact.ts";
import type { Channel } from "../authority/channel.ts";
import type { ToolServer } from "../channel/manifest/read-effects.ts";
import type { Runner } from "../loop/roles.ts";
import { messageOf, Unusable } from "../machine/errors.ts";
import type { Environment } from "../machine/host.ts";
import { requireSealedHead, toolCall, toolName } from "./call.ts";
import { type Attempt, type Carried, carryOut, type Request } from "./carry-out.ts";
import { EffectFolder } from "./effect-folder.ts";
import { timeOf } from "./records.ts";

/** A coding agent gives up on a server that takes much longer to list its tools. */
const START_MS = 20_000;
const DESCRIPTION_LIMIT = 1000;

export interface SealedTool {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
}

/** Calls a tool of a `[[tool_server]]`, which is started for this call alone. `name` is SERVER_TOOL. */
export function runTool(
  channel: Channel,
  runner: Runner,
  name: string,
  args: Record<string, unknown>,
  request: Omit<Request, "prepare">,
): Promise<Carried> {
  const call = toolCall(channel, name, args);
  const prepare = async (place: EffectFolder) => {
    const client = await connect(place);
    return () => attempt(client, call.tool, args, timeOf(call.program)).finally(() => client.close());
  };
  return carryOut(channel, runner, call, { ...request, prepare });
}

/** The tools that the manifest lists, as their servers describe them. A server that fails costs only its own. */
export async function sealedTools(channel: Channel, secrets: Environment): Promise<SealedTool[]> {
  const { manifest, authority, host } = channel;
  const servers = authority.root === null ? [] : manifest.toolServers;
  const lists = servers.map((server) =>
    toolsOf(channel, server, secrets).catch((error) => {
      host.notice(`warning: the tools of ${server.name} are not offered. ${messageOf(error)}`);
      return [];
    }),
  );
  return (await Promise.all(lists)).flat();
}

async function toolsOf(channel: Channel, server: ToolServer, secrets: Environment): Promise<SealedTool[]> {
  const place = new EffectFolder(channel, server, secrets);
  try {
    await place.checkOut(requireSealedHead(channel));
    const client = await connect(place);
    const { tools } = await client
      .listTools(undefined, { timeout: START_MS })
      .catch((error) => fail(place, error))
      .finally(() => client.close());
    return server.tools.flatMap(([tool, actions]): SealedTool[] => {
      const found = tools.find(({ name }) => name === tool);
      if (!found) channel.host.notice(`warning: ${server.name} has no tool ${tool}.`);
      if (!found) return [];
      const about = place.shown(found.description ?? "", DESCRIPTION_LIMIT);
      const inputSchema = JSON.parse(JSON.stringify(found.inputSchema), (key, it) => shownIn(place, key, it));
      return [
        {
          name: toolName(server, tool),
          description: `${about} Remit judges it as ${actions.join(" and ")}.`.trim(),
          inputSchema,
        },
      ];
    });
  } finally {
    await place.close();
  }
}

/** One value of a schema. A variable such as TLS=true is taken for a secret too, and must not break the JSON. */
function shownIn(place: EffectFolder, key: string, value: unknown): unknown {
  if (typeof value === "string")
    return key === "description" ? place.shown(value, DESCRIPTION_LIMIT) : place.withoutSecrets(value);
  if (typeof value === "number") return place.withoutSecrets(`${value}`) === `${value}` ? value : undefined;
  if (!isPlainObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, it]) => [place.withoutSecrets(name), it]));
}

async function connect(place: EffectFolder): Promise<Client> {
  const [command = "", ...args] = place.program.run;
  const client = new Client({ name: "remit", version });
  const transport = new StdioClientTransport({
    command,
    args,
    cwd: place.tree,
    env: place.processes.marked(place.env),
    stderr: "ignore",
  });
  await client.connect(transport, { timeout: START_MS }).catch((error) => fail(place, error));
  return client;
}

function fail(place: EffectFolder, error: unknown): never {
  throw new Unusable(
    "no-tool-server",
    `The server ${place.program.name} does not answer: ${place.shown(messageOf(error))}`,
  );
}

/** Only the server's own word is a failure. If it says nothing, this throws, and the outcome is unknown. */
async function attempt(
  client: Client,
  name: string,
  args: Record<string, unknown>,
  timeout: number,
): Promise<Attempt> {
  try {
    const { content, structuredContent, isError } = await client.callTool(
      { name, arguments: args },
      { timeout },
    );
    const texts = content.map((part) => (part.type === "text" ? part.text : `(${part.type} left out)`));
    return {
      outcome: isError ? "failed" : "done",
      output: texts.join("\n") || (JSON.stringify(structuredContent) ?? ""),
    };
  } catch (error) {
    if (error instanceof ProtocolError) return { outcome: "failed", output: error.message };
    throw error;
  }
}
