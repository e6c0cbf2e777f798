import type { Channel } from "../authority/channel.ts";
import { identityOf } from "../authority/proof.ts";
import { can, type Participant } from "../channel/participant.ts";
import type { Thread } from "../forge/forge.ts";
import { ForgeFailure, RemitError, Unusable } from "../machine/errors.ts";
import { judgeComments, participantOf } from "../messages/judge.ts";
import { screenLine } from "../text/screen.ts";
import type { Desk } from "./board.ts";
import { SHELVES } from "./catalogue.ts";
import { claim, release, renew } from "./claim.ts";
import { sayOnce } from "./marks.ts";
import { review } from "./review.ts";
import { parseFindings } from "./rubric.ts";
import type { Runner } from "./runner.ts";

const COMMAND = /^[*_`]{0,2}(CLAIM|RELEASE|REVIEW)(?![\p{L}\p{N}-])[*_`.:]*/u;

interface Command {
  comment: string;
  sender: Participant;
  verb: string;
  rest: string;
}

/**
 * Carries out the commands of agents that can only comment, under the rules that bind everyone, and replies
 * to each once. Each deed is safe to repeat, so a crash before the reply loses nothing.
 */
export async function obeyComments(desk: Desk, steward: Participant): Promise<string[]> {
  const { channel, forge, threads, catalogue } = desk;
  const done: string[] = [];
  if (!can(steward, "issues.comment")) return done;
  for (const number of threads.shelf(catalogue, SHELVES.commanded).numbers) {
    if (unanswered(desk, threads.get(number)).length === 0) continue;
    await forge.exclusively(async () => {
      const thread = await forge.thread(number);
      for (const command of thread ? unanswered(desk, thread) : []) {
        const reply = await carryOut(await channel.reopen(), steward, number, command).catch(refusal);
        if (thread)
          await sayOnce(desk, steward, { ...thread, comments: [] }, answerTo(command.comment), ` ${reply}`);
        done.push(`Answered ${command.sender.id}'s ${command.verb} on #${number}: ${reply}`);
      }
    });
  }
  return done;
}

function answerTo(comment: string): string {
  return `On comment ${comment}:`;
}

function unanswered({ channel, forge }: Desk, thread: Thread | null): Command[] {
  const remarks = thread ? judgeComments(identityOf(channel, forge), thread) : [];
  const believed = remarks.flatMap((remark) => {
    const sender = participantOf(channel.manifest, remark.from);
    return sender && remark.quarantine === null && remark.keyword === null ? [{ ...remark, sender }] : [];
  });
  const answers = believed.filter(
    ({ sender }) => sender.roles.length > 0 || sender.loopRoles.includes("janitor"),
  );
  return believed.flatMap(({ id, sender, text }) => {
    const [opening, verb] = COMMAND.exec(text) ?? [];
    if (!opening || !verb || answers.some((it) => it.text.startsWith(answerTo(id)))) return [];
    return [{ comment: id, sender, verb, rest: text.slice(opening.length).trim() }];
  });
}

/** Such an agent names no run, so its participant's unnamed run holds the lease. */
async function carryOut(
  channel: Channel,
  proxy: Participant,
  number: number,
  { sender, verb, rest }: Command,
): Promise<string> {
  const runner: Runner = { participant: sender, run: "", role: undefined };
  if (verb === "RELEASE") {
    await release(channel, runner, number, proxy);
    return `Released. ${sender.name} no longer holds this.`;
  }
  if (verb === "CLAIM") {
    const claimed = await claim(channel, runner, { number, proxy });
    const { role, expires, branch } = claimed.repeated
      ? await renew(channel, runner, claimed.number)
      : claimed;
    return `Confirmed. ${sender.name} holds this as ${role} until ${expires}, on the branch \`${branch}\`.`;
  }
  const [, commit, pass, findings = ""] = /^`?([0-9a-f]{7,64})`?( +pass\b)?(.*)$/is.exec(rest) ?? [];
  if (!commit)
    throw new Unusable(
      "usage",
      "Write REVIEW, the commit that you read, perhaps PASS, and any findings as JSON.",
    );
  const json =
    findings
      .trim()
      .replace(/^```\w*|```$/g, "")
      .trim() || "[]";
  const reviewing = {
    findings: parseFindings(json, "The list of findings"),
    pass: pass !== undefined,
    commit,
    proxy,
  };
  const { colour, approved } = await review(channel, runner, number, reviewing);
  return `Recorded. ${sender.name}'s verdict at ${commit} is ${colour}${approved ? ", and approves" : ""}.`;
}

/** A failure of the forge is no answer. The next pass tries again. */
function refusal(error: unknown): string {
  if (!(error instanceof RemitError) || error instanceof ForgeFailure) throw error;
  return `Refused. ${screenLine(error.message).text}`;
}
