import type { Channel } from "../authority/channel.ts";
import type { Participant } from "../channel/manifest/manifest.ts";
import { report } from "../messages/ask.ts";
import { ATTEMPTS, type Bar, LAUNCHES_A_THREAD, type Launch } from "../oversight/launches.ts";
import type { Trigger } from "../oversight/triggers.ts";
import { dateIn } from "../text/time.ts";
import { FAILURES_IN_A_ROW } from "./agent-pool.ts";

/** Something that has stopped, and needs a person. Its key makes it page once, whichever machine meets it. */
export interface Alarm {
  key: string;
  title: string;
  text: string;
  high: boolean;
  /** The work that it is about. */
  number?: number | null;
}

/** Null for a bar that passes by itself. */
export function alarmFor(
  { manifest, host }: Channel,
  bar: Bar,
  trigger: Trigger,
  attempts: Launch[],
): Alarm | null {
  const day = dateIn(manifest.timezone, host.now());
  const { number } = trigger;
  const work = number === null ? "planning" : `#${number}`;
  if (bar === "failing") {
    const runs = attempts.slice(-ATTEMPTS).map(({ run }) => run);
    const text = `The runs ${runs.join(", ")} each left it undone, so remit run starts no more for it. Mend the cause, and have it tried again with: remit retry ${runs.at(-1)}`;
    return {
      key: `failing/${runs.at(-1)}`,
      title: `Work on ${work} keeps failing`,
      text,
      high: true,
      number,
    };
  }
  if (bar === "runaway") {
    const text = `Agents were started for it ${LAUNCHES_A_THREAD} times today, and may be going in circles. No more are until tomorrow.`;
    return {
      key: `runaway/${day}/${number}`,
      title: `Work on ${work} does not end`,
      text,
      high: true,
      number,
    };
  }
  if (bar !== "runs" && bar !== "money") return null;
  const text = "Work is due, and no more agents are started until tomorrow.";
  return { key: `budget/${day}/${bar}`, title: `Today's limit on ${bar} is reached`, text, high: false };
}

export function brokenAlarm({ participant, run }: Launch): Alarm {
  const text = `${FAILURES_IN_A_ROW} of its runs in a row have failed, of which ${run} was the last. It is not started again until remit run is.`;
  return { key: `broken/${run}`, title: `${participant} keeps failing`, text, high: true };
}

export async function raise(
  channel: Channel,
  steward: Participant,
  { key, title, text, high, number }: Alarm,
): Promise<void> {
  await report(channel, steward, text, { title, high, once: key, re: number ? [`#${number}`] : [] });
}
