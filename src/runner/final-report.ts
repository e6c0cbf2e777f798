import type { Channel } from "../authority/channel.ts";
import { tellable } from "../channel/disclosure.ts";
import { approversOf, can, type Participant } from "../channel/manifest/manifest.ts";
import type { Thread } from "../forge/forge.ts";
import { brokenIn } from "../loop/broken.ts";
import { FLAKY_TITLE } from "../loop/test-pull.ts";
import { threadList } from "../loop/turn.ts";
import { report } from "../messages/ask.ts";
import { Messages } from "../messages/messages.ts";
import { INDEX_KEYS } from "../messages/thread-index.ts";
import { needsOf } from "../oversight/needs.ts";
import { screenLine } from "../text/screen.ts";
import { type Outcome, type Summary, summaryText } from "./summary.ts";

const TITLE = "remit run has ended";
const NEEDS_REPORTED = 20;

/** What only the channel can say of a run. A reviewer finds a flake in a process of its own, and reports it. */
export async function readOutcome(first: Channel, started: Date, merged: number[]): Promise<Outcome> {
  const channel = await first.reopen();
  const messages = await Messages.open(channel);
  const isOpen = (task: number): boolean => messages.threads.stateOf(task) === "open";
  const isStopped = channel.authority.stopped.length > 0;
  const titleOf = (pull: number): string =>
    tellable(channel.manifest, screenLine(messages.threads.get(pull)?.title ?? "").text, "");
  return {
    titles: Object.fromEntries(merged.map((pull) => [pull, titleOf(pull)]).filter(([, title]) => title)),
    needs: await needsOf(messages, null, NEEDS_REPORTED),
    mending: isStopped ? null : (brokenIn(channel.state.view(), isOpen).test?.number ?? null),
    flaky: unreadReports(messages)
      .filter(({ createdAt }) => Date.parse(createdAt) >= started.getTime())
      .flatMap(({ title }) => RegExp(`${FLAKY_TITLE}(\\d+)$`).exec(title)?.[1] ?? [])
      .map(Number),
  };
}

/** It names the unread reports of earlier runs and closes them, so that they do not pile up. */
export async function sendSummary(channel: Channel, steward: Participant, summary: Summary): Promise<void> {
  const messages = await Messages.open(channel, steward);
  const earlier = unreadReports(messages)
    .filter(({ title }) => title.endsWith(`] ${TITLE}`) && can(steward, "issues.close"))
    .map(({ number }) => number);
  const replaces = earlier.length > 0 ? [`This replaces the unread ${threadList(earlier)}.`] : [];
  await report(channel, steward, [...summaryText(summary), ...replaces].join("\n"), { title: TITLE });
  for (const number of earlier) await messages.forge.close(number, "completed");
}

function unreadReports(messages: Messages): Thread[] {
  const numbers = approversOf(messages.channel.manifest).flatMap(
    ({ id }) => messages.lookup(INDEX_KEYS.unreadReports(id)).numbers,
  );
  return [...new Set(numbers)].flatMap((number) => messages.thread(number) ?? []);
}
