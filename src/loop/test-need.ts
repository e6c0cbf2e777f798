import type { Channel } from "../authority/channel.ts";
import { treeOf } from "../git/history.ts";
import type { LoopContext } from "./board.ts";
import type { Merged } from "./merge-outcome.ts";
import type { PullSnapshot } from "./pull-snapshot.ts";

// A check has seen one head, and not what it is merged with. So with `batch`, named checks vouch only for that head's
// own tree, unless the forge itself has them run on the combination.

/** Tells which of `pulls` have to be tested, unless `isCheckedAsMerged`. `settled` is what the gate has just done. */
export async function whoNeedsTest(
  context: LoopContext,
  pulls: PullSnapshot[],
  settled: Pick<Merged, "pull" | "underWay">[],
): Promise<(pull: PullSnapshot) => boolean> {
  const { test, batch } = context.channel.manifest.loop;
  if (test === null) return () => false;
  // A forge that has just updated one branch merges none that is behind.
  const checksSuffice =
    batch === 1 ||
    settled.some(({ underWay }) => underWay === "updating") ||
    (pulls.some(({ checks }) => checks?.replacesTest) && (await hasCheckedQueue(context)));
  // While a check holds the merge up, a test would settle nothing.
  return ({ checks, empty }) =>
    checks?.unmet.length === 0 && !empty && !(checks.replacesTest && checksSuffice);
}

/** Whether its named checks have passed on the very tree that merging it gives. */
export function isCheckedAsMerged({ repository }: Channel, { checks, tree, commit }: PullSnapshot): boolean {
  return checks?.replacesTest === true && tree === treeOf(repository, commit);
}

/** A merge queue waits only for the checks that the branch's rules require. */
async function hasCheckedQueue({
  channel: { defaultBranch, manifest },
  forge,
}: LoopContext): Promise<boolean> {
  if (!(await forge.mergeQueue?.isOn(defaultBranch))) return false;
  const required = (await forge.protection(defaultBranch)).checks ?? [];
  return required.length > 0 && manifest.loop.checks.every((name) => required.includes(name));
}
