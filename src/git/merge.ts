import type { CommitDraft } from "./commit.ts";
import type { Repository } from "./repository.ts";

/** What merging `commit` into `base` would give, or null if they conflict. */
export function mergedTree(repository: Repository, base: string, commit: string): string | null {
  const args = ["merge-tree", "--write-tree", "--no-messages", "--allow-unrelated-histories", base, commit];
  const merged = repository.run(args, { answers: [1] });
  return merged.status === 0 ? merged.stdout.toString().trim() : null;
}

/** Makes the commit that merges `commit` into `base`, or null if they conflict. It moves nothing. */
export function makeMerge(
  repository: Repository,
  base: string,
  commit: string,
  { message, author }: Omit<CommitDraft, "changes">,
): string | null {
  const tree = mergedTree(repository, base, commit);
  if (tree === null) return null;
  const { stdout } = repository.run(["commit-tree", "--no-gpg-sign", "-p", base, "-p", commit, tree], {
    input: `${message.replaceAll("\0", "")}\n`,
    settings: [`user.name=${author.name}`, `user.email=${author.id}@remit.invalid`],
  });
  return stdout.toString().trim();
}
