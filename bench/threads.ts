import { MESSAGE_TYPES, type MessageType } from "../src/channel/message/types.ts";

export const AGENTS = ["atlas", "birch", "cedar", "delta", "ember", "scout"];

const MINUTE = 60_000;
const DAY = 86_400_000;
const TYPES: MessageType[] = [
  ...(["request", "handoff", "request", "report", "question"] as const),
  ...(["request", "report", "handoff", "question", "request", "decision"] as const),
];
const PROSE = [
  "The nightly import stopped at row 4,812, where the supplier's date has no year. The rows before it are in.",
  "See `src/import/dates.ts` and [the run's log](https://example.org/runs/812).\n\n- keep the old column\n- add a test",
  "The supplier writes:\n\n> From March, dates follow ISO 8601. Zoë in Malmö can send a sample.",
  "To see it fail:\n\n```sh\nnpm test -- import/dates\n```\n\nIt passes on the commit before.",
];

/** Threads as `gh issue list --json` prints them, ten minutes apart, and how many wait for Atlas. */
export function makeThreads(
  count: number,
  now: number,
  isClosed = (number: number, type: string): boolean => number % 7 < 2 && type !== "decision",
): { issues: Issue[]; waiting: number } {
  const threads = Array.from({ length: count }, (_, index) =>
    makeThread(index + 1, now - (count - index + 6) * 10 * MINUTE, now, isClosed),
  );
  return {
    issues: threads.map(({ issue }) => issue),
    waiting: threads.filter(({ issue, to }) => issue.state === "OPEN" && to === "atlas").length,
  };
}

export type Issue = ReturnType<typeof makeThread>["issue"];

// The divisors share no factor, so that every kind of thread occurs with every other trait.
function makeThread(
  number: number,
  sent: number,
  now: number,
  isClosed: (number: number, type: string) => boolean,
) {
  const type = pick(TYPES, number);
  const others = AGENTS.slice(1);
  const from = pick(others, number);
  const to = type === "decision" ? "dana" : number % 2 === 0 ? "atlas" : pick(others, number + 1);
  const closed = isClosed(number, type);
  const { required, needs } = MESSAGE_TYPES[type];
  // Some fall due about now, when only the channel's time zone can tell whether they are overdue.
  const due =
    type === "question" ? new Date(now + ((number % 9) - 4) * DAY).toISOString().slice(0, 10) : "none";
  const sections = [
    ...Object.entries({ From: from, To: to, Sent: time(sent), Re: "none", Needs: needs[0], Due: due }),
    ["Basis", "shared/RULES.md@1"],
    ...required.map((heading, index) => [
      heading,
      heading === "Options" ? "1. Now\n2. Next week" : pick(PROSE, Math.floor(number / 2) + index),
    ]),
  ];
  const replies = [
    ...(number % 3 > 0 && type !== "report" ? [`**${to}:** ACK. I will look today.`] : []),
    ...(number % 3 > 1 ? [`**${from}:** ${pick(PROSE, number)}`] : []),
    ...(closed && type !== "report" ? [`**${to}:** DONE. The fix is merged.`] : []),
  ];
  const labels = [`from:${from}`, `to:${to}`, `type:${type}`, ...(number % 97 === 0 ? ["prio:high"] : [])];
  const author = { login: "dana" };
  const issue = {
    number,
    title: `[${type}] Mend the import of batch ${number}`,
    body: sections.map(([heading, text]) => `### ${heading}\n\n${text}`).join("\n\n"),
    labels: labels.map((name) => ({ name })),
    state: closed ? "CLOSED" : "OPEN",
    author,
    createdAt: time(sent),
    comments: replies.map((body, index) => ({ body, author, createdAt: time(sent + (index + 1) * MINUTE) })),
  };
  return { issue, to };
}

function pick<T>(list: T[], index: number): T {
  return list[index % list.length] as T;
}

function time(milliseconds: number): string {
  return new Date(milliseconds).toISOString();
}
