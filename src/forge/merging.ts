import type { Merge, Pull } from "./forge.ts";

export type Method = "merge" | "squash" | "rebase";

/** A merge commit keeps the very commit that was reviewed in history, so it comes first. */
export function methodAmong(allowed: Partial<Record<Method, boolean | undefined>>): Method {
  return (["merge", "squash", "rebase"] as const).find((method) => allowed[method] !== false) ?? "merge";
}

/** What a call to merge `commit` comes to, as far as the pull request's state settles it. */
export function settledMerge(pull: Pull, mergedAs: string | null, commit: string): Merge | null {
  if (pull.commit !== commit) return { outcome: "moved", why: `its head is now ${pull.commit.slice(0, 12)}` };
  if (pull.state === "merged") return { outcome: "merged", commit: mergedAs ?? commit };
  return pull.state === "closed" ? { outcome: "blocked", why: "it is closed" } : null;
}

export function conflictWith(base: string): Merge {
  return { outcome: "conflict", why: `it conflicts with ${base}` };
}
