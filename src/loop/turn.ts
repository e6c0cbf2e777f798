import type { LoopRole } from "../channel/loop-roles.ts";
import type { Manifest } from "../channel/manifest.ts";

export interface Action {
  /** A message is for its `recipient`, and one that only has to be closed for the `steward`. */
  role: LoopRole | "recipient" | "steward";
  /** Null for planning, which is about no one thread. */
  number: number | null;
  why: string;
  /** The participants who could take it. */
  who: string[];
}

export interface Waiting {
  number: number;
  /** A participant's id, `approver`, `checks`, `capacity`, `planner`, or threads as `#1, #2`. */
  on: string;
  why: string;
}

/** Every open item has exactly one. */
export type Turn = Action | Waiting;

export function isAction(turn: Turn): turn is Action {
  return "role" in turn;
}

export function holdersOf({ participants }: Manifest, role: LoopRole): string[] {
  return participants.filter(({ loopRoles }) => loopRoles.includes(role)).map(({ id }) => id);
}

/** Work that nobody could take is no next step. It waits for an approver to give out the role. */
export function turnFor(role: LoopRole, who: string[], number: number, why: string): Turn {
  if (who.length > 0) return { role, number, why, who };
  const lack = role === "reviewer" ? "nobody but its authors has" : "nobody has";
  return { number, on: "approver", why: `${why}, and ${lack} ${role} among their loop_roles` };
}

/** The steward keeps order where there is no janitor. */
export function janitorsOf(manifest: Manifest): string[] {
  const named = holdersOf(manifest, "janitor");
  return named.length > 0
    ? named
    : manifest.participants.filter(({ roles }) => roles.includes("steward")).map(({ id }) => id);
}

export function threadList(numbers: number[]): string {
  return `#${numbers.slice(0, 10).join(", #")}${numbers.length > 10 ? ", …" : ""}`;
}
