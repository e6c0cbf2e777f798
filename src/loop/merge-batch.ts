import type { Channel } from "../authority/channel.ts";
import type { Participant } from "../channel/manifest/manifest.ts";
import { mergeCommit, mergedTree } from "../git/commit.ts";
import { differencesBetween, treeOf } from "../git/history.ts";
import type { GitCache } from "./git-cache.ts";
import { mergeTitle } from "./merges.ts";
import { protectedChanges } from "./protection/changes.ts";
import type { PullSnapshot } from "./pull-snapshot.ts";

/** What can be tested. Its commit is made only if it is wanted. */
export interface Candidate {
  tree: string;
  commit(): string;
}

/** A pull request, and what the default branch would hold after it and those before it. */
export interface Member extends Candidate {
  pull: PullSnapshot;
}

export interface Batch {
  /** The commit without any of them. */
  base: string;
  members: [Member, ...Member[]];
}

/**
 * Merges `first` and then the `others` into the default branch, and moves nothing. One that does not fit after those
 * before it is left for a later batch, where it is judged against what they have become.
 */
export function batchOf(
  channel: Channel,
  author: Participant,
  [first, ...others]: [PullSnapshot, ...PullSnapshot[]],
  cached: GitCache = (_, work) => work(),
): Batch {
  const { repository } = channel;
  const base = first.target.commit;
  if (first.tree === null) {
    const alone = { ...candidateAt(channel, first.commit), pull: first };
    return { base: repository.mergeBase(base, first.commit) ?? base, members: [alone] };
  }
  const memberOn = (onto: string, pull: PullSnapshot, tree: string): Member => ({
    pull,
    tree,
    commit: () =>
      cached(`trial of ${pull.commit} on ${onto}`, () =>
        mergeCommit(
          repository,
          { tree, commit: pull.commit, title: mergeTitle(pull.number) },
          onto,
          author.id,
        ),
      ),
  });
  let last = memberOn(base, first, first.tree);
  const members: Batch["members"] = [last];
  for (const pull of others) {
    // A protected change may alter the very conditions that the next one has to pass.
    if (last.pull.protectedPaths.length > 0) break;
    const onto = last.commit();
    const { tree, guarded } = cached(`adding ${pull.commit} to ${onto}`, () => {
      const tree = mergedTree(repository, onto, pull.commit);
      const changes = tree ? differencesBetween(repository, onto, tree) : [];
      return { tree, guarded: protectedChanges(channel, onto, changes) };
    });
    if (tree === null || guarded.some((path) => !pull.protectedPaths.includes(path))) continue;
    last = memberOn(onto, pull, tree);
    members.push(last);
  }
  return { base, members };
}

export function candidateAt({ repository }: Channel, commit: string): Candidate {
  return { tree: treeOf(repository, commit), commit: () => commit };
}
