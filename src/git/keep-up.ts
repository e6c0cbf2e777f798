import { checkoutsOf } from "./checkouts.ts";
import { differencesBetween } from "./history.ts";
import { LocalBranches } from "./local-branches.ts";
import type { Repository } from "./repository.ts";

/**
 * After a push from `from` to `to`, fast-forwards this clone's branch of the same name, if it has one.
 * Where that would take a merge, the branch stays, and the user is told.
 */
export async function keepUp(
  repository: Repository,
  branch: string,
  from: string | null,
  to: string,
): Promise<void> {
  const local = new LocalBranches(repository);
  const head = local.head(branch);
  if (head === null ? repository.currentBranch() !== branch : repository.isAncestor(to, head)) return;
  const follows = head === null || head === from || isCleanlyBehind(repository, branch, head, from ?? to);
  if (!follows || (await local.advance(branch, head, to)) !== "moved")
    repository.host.notice(`origin has the new commit, and your own ${branch} does not. Run git pull.`);
}

/** Whether nothing that others have changed since `head` is being edited here. */
function isCleanlyBehind(repository: Repository, branch: string, head: string, theirs: string): boolean {
  if (!repository.isAncestor(head, theirs)) return false;
  const changed = new Set(differencesBetween(repository, head, theirs).map(({ path }) => path));
  return checkoutsOf(repository, branch).every((workTree) => {
    const status = workTree.git(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]);
    return !status.split("\0").some((entry) => changed.has(entry.slice(3)));
  });
}
