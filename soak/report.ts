import type { Checked } from "./check/check.ts";
import type { Plan } from "./plans.ts";
import type { Tally } from "./tally.ts";

export interface Report {
  plan: Plan;
  seed: string;
  seconds: number;
  calls: number;
  faults: Tally;
  tricks: Tally;
  checked: Checked[];
  /** Crashes, hangs, and errands that could not go on. */
  troubles: string[];
  /** The scratch folder, if it was left. */
  kept?: string;
}

const SHOWN = 20;

/** Empty only if every property held, no errand stalled, and all that makes those mean something happened. */
export function failuresOf({ checked, troubles, faults, tricks }: Report): string[] {
  const absent = [faults, tricks, ...checked.map(({ seen }) => seen)].flatMap((tally) => tally.missing());
  return [
    ...checked.flatMap(({ property, breaches }) =>
      breaches.map(({ kind, text }) => `${property}: ${kind}: ${text}`),
    ),
    ...troubles.map((text) => `stalled: ${text}`),
    ...absent.map((what) => `vacuous: the count of "${what}" is 0`),
  ];
}

export function describeReport(report: Report): string {
  const { plan, seed, seconds, calls, faults, tricks, checked, kept } = report;
  const rows = ({ counts }: Tally): string[] =>
    [...counts].map(([name, count]) => `${`${count}`.padStart(8)}  ${name}`);
  const failures = failuresOf(report);
  return [
    `${plan.forge}: ${plan.agents} agents, seed ${seed}, ${calls} processes of remit in ${seconds.toFixed(0)} s`,
    "  faults",
    ...rows(faults),
    "  the rogue's tricks",
    ...rows(tricks),
    ...checked.flatMap(({ property, seen, breaches }) => [
      `  ${property}: ${breaches.length > 0 ? "BROKEN" : "held"}`,
      ...rows(seen),
    ]),
    ...failures.slice(0, SHOWN).map((failure) => `  ! ${failure}`),
    ...(kept ? [`  Its repositories and journal.jsonl are in ${kept}`] : []),
    failures.length > 0 ? `${plan.forge}: FAILED, ${failures.length} times\n` : `${plan.forge}: passed\n`,
  ].join("\n");
}
