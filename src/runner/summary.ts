import type { Tokens } from "../agents/coding-agent.ts";
import { threadList } from "../loop/turn.ts";
import type { Ending, Launch } from "../oversight/launches.ts";
import type { Needs } from "../oversight/needs.ts";
import type { Supervisor } from "./supervisor.ts";

interface RunSummary extends Pick<Launch, "run" | "participant" | "role" | "number" | "usd"> {
  ending: Ending | undefined;
  /** Null if the program did not report them. */
  tokens: Tokens | null;
  /** The commands and tools that its program, or the guard, did not allow it. */
  refused: string[];
}

export interface Summary {
  /** Why it ended. */
  ended: string;
  runs: RunSummary[];
  /** A run that reports no cost counts as the most that it may, if money is limited. */
  usd: number;
  merged: number[];
  /** Of the merged pull requests, by number, screened. One that could not be read or may not be told has none. */
  titles: Record<number, string>;
  /** The pull requests whose test failed once, and then passed. */
  flaky: number[];
  /** The task that mends the default branch, if its test fails. All other work waits for it. */
  mending: number | null;
  /** The programs that met a usage limit, and when each one's last pause ends. */
  paused: { program: string; until: string }[];
  /** The agents whose cost is not known, for lack of a price. */
  unpriced: string[];
  /** What this run stopped doing. */
  alarms: string[];
  /** What waits for a person now. Null if that could not be read. */
  needs: Needs | null;
}

export type Outcome = Pick<Summary, "needs" | "mending" | "flaky" | "titles">;

const MOST_LISTED = 20;

const WORDS: Record<Ending, string> = {
  exited: "finished",
  failed: "failed",
  interrupted: "stopped",
  limited: "met a usage limit",
  unstarted: "not started",
};

export function summarise(
  { finished, alarms, paused, unpriced }: Supervisor,
  chores: string[],
  ended: string,
  { needs, mending, flaky, titles }: Outcome,
): Summary {
  const runs = finished.map(
    ({ run, participant, role, number, ended, usd, tokens = null, refused = [] }) => ({
      run,
      participant,
      role,
      number,
      ending: ended?.as,
      usd,
      tokens,
      refused,
    }),
  );
  return {
    ended,
    runs,
    usd: Number(runs.reduce((sum, { usd }) => sum + usd, 0).toFixed(4)),
    merged: mergedIn(chores),
    titles,
    flaky: [...new Set([...flaky, ...mergedIn(chores.filter((line) => line.includes("flaky")))])],
    mending,
    paused: [...paused].map(([program, until]) => ({ program, until })),
    unpriced: [...unpriced],
    needs,
    alarms: [...alarms.values()].map(({ title }) => title),
  };
}

export function mergedIn(chores: string[]): number[] {
  return chores.flatMap((line) => /^Merged #(\d+)/.exec(line)?.[1] ?? []).map(Number);
}

export function summaryText(summary: Summary): string[] {
  const { ended, runs, usd, flaky, mending, paused, unpriced, alarms, needs } = summary;
  const counts = Object.entries(WORDS).flatMap(([as, word]) => {
    const { length } = runs.filter(({ ending }) => ending === as);
    return length > 0 ? [`${length} ${word}`] : [];
  });
  const used = runs.flatMap(({ tokens }) => tokens ?? []);
  const tokens = used.reduce((sum, { input, cached, output }) => sum + input + cached + output, 0);
  const refusals = new Set(
    runs.flatMap(({ participant, refused }) =>
      refused.map((command) => `${participant} was refused: ${command}`),
    ),
  );
  return [
    `It ended because ${ended}.`,
    `Runs: ${counts.join(", ") || "none"}.${usd > 0 ? ` They count for $${usd.toFixed(2)}.` : ""}`,
    ...(tokens > 0 ? [`They used ${tokens.toLocaleString("en")} tokens.`] : []),
    ...unpriced.map(
      (id) =>
        `What ${id} cost is not known: its program reports only tokens. Give it a price in channel.toml.`,
    ),
    ...paused.map(({ program, until }) => `A usage limit paused ${program} until ${until}.`),
    ...mergedText(summary),
    ...(mending
      ? [`The tests fail on the default branch. All other work waits until #${mending} mends that.`]
      : []),
    ...[...refusals].slice(0, MOST_LISTED),
    ...(flaky.length > 0 ? [`A test was flaky on ${threadList(flaky)}: it failed, and then passed.`] : []),
    ...alarms.slice(0, MOST_LISTED).map((title) => `Stopped: ${title}.`),
    ...needsText(needs),
  ];
}

function mergedText({ merged, titles }: Summary): string[] {
  const more = merged.length - MOST_LISTED;
  return [
    `Merged: ${merged.length || "nothing"}.`,
    ...merged.slice(0, MOST_LISTED).map((pull) => `- #${pull} ${titles[pull] ?? ""}`.trimEnd()),
    ...(more > 0 ? [`- And ${more} more.`] : []),
  ];
}

function needsText(needs: Needs | null): string[] {
  if (needs === null) return ["What needs you could not be read. See remit needs."];
  const { items, total } = needs;
  if (total === 0) return ["Nothing needs you. remit next says what is left."];
  const more = total > items.length ? [`- And ${total - items.length} more. See remit needs.`] : [];
  return ["Needs you:", ...items.map(({ text }) => `- ${text}`), ...more];
}
