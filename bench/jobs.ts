/** The first tasks that are ready are held by agents at work. */
export const CLAIMED = 20;

export interface Job {
  number: number;
  title: string;
  state: "done" | "ready" | "claimed" | "blocked";
  blockers: number[];
  prio: number | null;
}

export const DONE_WHEN = "Every row is in.";

/** Of every four tasks, two are done, one can be worked on, and one is blocked by it and by a done one. */
export function makeJobs(count: number): Job[] {
  return Array.from({ length: count }, (_, index) => ({
    number: index + 1,
    title: `Mend the import of batch ${index + 1}`,
    state: index % 4 < 2 ? "done" : index % 4 === 3 ? "blocked" : index < 4 * CLAIMED ? "claimed" : "ready",
    blockers: index % 4 === 3 ? [index, index - 1] : [],
    prio: index % 11 < 10 ? index % 11 : null,
  }));
}
