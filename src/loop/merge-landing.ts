import { haltIn } from "../authority/halt.ts";
import type { Participant } from "../channel/manifest/manifest.ts";
import type { Merge } from "../forge/forge.ts";
import { treeOf } from "../git/history.ts";
import type { LoopContext } from "./board.ts";
import { withdrawDeadQuestions } from "./dead-questions.ts";
import { afterwards } from "./marks.ts";
import type { Member } from "./merge-batch.ts";
import { leftByForge, type Merged, resultFor } from "./merge-outcome.ts";
import { isUntested, markUntested } from "./merge-untested.ts";
import { finishMerge, mergeTitle, pastMerge } from "./merges.ts";
import { closeParents } from "./parents.ts";
import type { PullSnapshot } from "./pull-snapshot.ts";

/**
 * Merges `first`, and the rest of what was `tested` with it if the forge can do that in one step. `isMidway` says that
 * the tree which passed lies beyond `first`. Returns nothing if something has just moved, and all must be read again.
 */
export async function land(
  context: LoopContext,
  merger: Participant,
  first: PullSnapshot,
  tested: Member[],
  isMidway: boolean,
): Promise<Merged[]> {
  const { channel, forge } = context;
  const members = tested.length > 0 ? tested : first.tree ? [{ pull: first, tree: first.tree }] : [];
  if (members.some(({ pull }) => pull.protectedPaths.length > 0))
    await withdrawDeadQuestions(channel, merger);
  const results =
    forge.mergeTogether && members.length > 0
      ? await landTogether(context, merger, members, first.target.commit)
      : [await landOne(context, merger, first, tested[0]?.tree, isMidway)];
  if (results.some(({ merged }) => merged)) await afterwards(context, () => closeParents(context, merger));
  return results;
}

async function landTogether(
  context: LoopContext,
  merger: Participant,
  members: Pick<Member, "pull" | "tree">[],
  onto: string,
): Promise<Merged[]> {
  const { channel, forge } = context;
  // A halt does not wait for the gate's lock, and a batch takes a while to read.
  if (members.length > 1 && haltIn(await channel.reopen())) return [];
  const merges = members.map(({ pull: { number, commit }, tree }) => ({
    number,
    commit,
    tree,
    title: mergeTitle(number),
  }));
  const made = await forge.mergeTogether?.(merges, onto);
  if (!made) return [];
  for (const [index, { number, commit }] of merges.entries())
    await finishMerge(context, merger, number, { commit, onto: made[index - 1] ?? onto });
  return members.map(({ pull }) => resultFor(pull, { merged: true }));
}

/** `tree` is what the test took the merge to give. */
async function landOne(
  context: LoopContext,
  merger: Participant,
  pull: PullSnapshot,
  tree: string | undefined,
  isMidway: boolean,
): Promise<Merged> {
  const { channel, forge } = context;
  const { number, commit, state, target, queueing } = pull;
  const begins = isMidway && !isUntested(channel);
  if (begins) await markUntested(channel, merger, true);
  const said = await forge.merge(number, {
    commit,
    title: mergeTitle(number),
    onto: target.commit,
    withdrawn: queueing?.withdrawn === true,
  });
  // On Gitea, a push just after the merge looks like one that came before it.
  const past = said.outcome === "moved" || state === "merged" ? await pastMerge(context, number) : null;
  const isMerged = past !== null && (state === "merged" || past.commit === commit);
  const outcome: Merge = isMerged ? { outcome: "merged", commit: past.as } : said;
  if (outcome.outcome !== "merged") {
    if (begins) await markUntested(channel, merger, false);
    return leftByForge(context, merger, pull, outcome);
  }
  await finishMerge(context, merger, number, state === "open" ? { commit, onto: target.commit } : undefined);
  if (tree && !isMidway) {
    // A hosted forge cannot be told which base to merge into, and another machine may have just moved it.
    const { branches, repository } = channel;
    await branches.obtain([outcome.commit]);
    const isAsTested = repository.resolve(outcome.commit) && treeOf(repository, outcome.commit) === tree;
    await markUntested(channel, merger, !isAsTested);
  }
  return resultFor({ ...pull, commit: past?.commit ?? commit }, { merged: true });
}
