import * as v from "valibot";
import type { Channel } from "../authority/channel.ts";
import { can, type Participant } from "../channel/manifest/manifest.ts";
import type { Forge, Pull } from "../forge/forge.ts";
import { headOf } from "../git/landed.ts";
import { slotKind } from "../git/slot-kind.ts";
import { slotWrite } from "../git/slots.ts";
import { Commit } from "../machine/json.ts";
import type { LoopContext } from "./board.ts";
import { LEASES, leasesIn } from "./leases.ts";
import { markClaim } from "./marks.ts";
import { headsUpdatedTo, MERGE_FAILURES } from "./merge-failures.ts";
import { VERDICTS, verdictsOn } from "./verdicts.ts";

/** Ties a commit of the default branch to the head that was reviewed, which a squash would hide. */
export const MergeFile = v.object({
  format: v.literal(1),
  pull: v.number(),
  branch: v.string(),
  commit: Commit,
  as: Commit,
  /** The default branch, as the gate saw it just before. */
  onto: v.optional(Commit),
});
export type MergeFile = v.InferOutput<typeof MergeFile>;

export const MERGES = slotKind<number, MergeFile>("merges", MergeFile);

/**
 * What follows a merge, which the gate has `seen` unless it is past. The claim goes last, so that until then it says
 * that something is left to do.
 */
export async function finishMerge(
  context: LoopContext,
  actor: Participant,
  number: number,
  seen?: Pick<MergeFile, "commit" | "onto">,
): Promise<void> {
  const { channel, forge, board } = context;
  const claim = [...board.leases.values()].find(({ pull }) => pull === number);
  const told = await mergeOnForge(forge, number);
  if (!told) return;
  const pull = { ...told, ...(seen ?? { commit: await headMerged(channel, told) }) };
  if (claim?.branch === pull.head && !pull.fork)
    await (await import("./merged-branches.ts")).deleteMergedBranch(context, pull.head, pull);
  const task = claim ? await forge.thread(claim.number) : null;
  if (task) await markClaim(context, actor, task, null);
  if (task?.state === "open" && !can(actor, "issues.close")) return;
  if (task?.state === "open") await forge.close(task.number, "completed");

  const file: MergeFile = {
    format: 1,
    pull: number,
    branch: pull.head,
    commit: await headApproved(channel, pull),
    as: pull.as,
    onto: seen?.onto,
  };
  await channel.state.write((view) => {
    const done = [...leasesIn(view).values()].filter(
      (lease) => lease.number === number || lease.pull === number,
    );
    const files = done.map((lease) => LEASES.remove(lease.number));
    if (!MERGES.wasWritten(view, number)) files.push(MERGES.put(number, file));
    return { result: null, write: slotWrite(actor, `merge #${number}`, ...files) };
  });
}

/** The head that was merged, and the commit that it became. Null unless the pull request is merged. */
export async function pastMerge(
  { channel, forge }: LoopContext,
  number: number,
): Promise<Pick<MergeFile, "commit" | "as"> | null> {
  const told = await mergeOnForge(forge, number);
  return told && { commit: await headMerged(channel, told), as: told.as };
}

/** Gitea goes on following a merged pull request's branch, so git is asked whether an earlier head was the one. */
async function headMerged(channel: Channel, pull: Pull & { as: string }): Promise<string> {
  const { repository, branches, defaultBranch, state } = channel;
  await branches.read([defaultBranch]);
  await branches.obtain([pull.commit]);
  const reviewed = VERDICTS.history(state.view(), pull.head).map(({ commit }) => commit);
  return headOf(repository, pull, reviewed.reverse());
}

/** The head that was merged, or the one that was approved before the forge brought it up to date. */
async function headApproved(channel: Channel, { head, commit, as }: Pull & { as: string }): Promise<string> {
  const view = channel.state.view();
  const failures = MERGE_FAILURES.history(view, head);
  if (!failures.some(({ underWay }) => underWay)) return commit;
  await channel.branches.obtain([commit, as]);
  const passed = verdictsOn(channel, view, head).filter(({ rubric }) => rubric === "passed");
  const heads = headsUpdatedTo(channel.repository, failures, { base: as, head: commit });
  return heads.find((each) => passed.some((verdict) => verdict.commit === each)) ?? commit;
}

/** A pull request, and the commit that it became. Null unless it is merged. */
export async function mergeOnForge(forge: Forge, number: number): Promise<(Pull & { as: string }) | null> {
  const pull = await forge.pull(number);
  if (pull?.state !== "merged") return null;
  // Merging again merges nothing, and names the commit that the first merge made.
  const again = await forge.merge(number, { commit: pull.commit, title: mergeTitle(number) });
  return { ...pull, as: again.outcome === "merged" ? again.commit : pull.commit };
}

export function mergeTitle(number: number): string {
  return `Merge pull request #${number}`;
}
