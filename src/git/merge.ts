import type { CommitDraft } from "./commit.ts";
import type { Repository } from "./repository.ts";

/** Makes the commit that merges `commit` into `base`, or null if they conflict. It moves nothing. */
export function makeMerge(
  repository: Repository,
  base: string,
  commit: string,
  { message, author }: Omit<CommitDraft, "changes">,
): string | null {
  const merged = repository.run(["merge-tree", "--write-tree", "--no-messages", base, commit], {
    answers: [1],
  });
  if (merged.status !== 0) return null;
  const tree = merged.stdout.toString().trim();
  const { stdout } = repository.run(["commit-tree", "--no-gpg-sign", "-p", base, "-p", commit, tree], {
    input: `${message.replaceAll("\0", "")}\n`,
    settings: [`user.name=${author.name}`, `user.email=${author.id}@remit.invalid`],
  });
  return stdout.toString().trim();
}
