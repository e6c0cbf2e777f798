import { Unusable } from "../machine/errors.ts";
import { type Author, emailOf, withTrailer } from "./authorship.ts";
import { isRepositoryPath, quotePath } from "./paths.ts";
import type { Repository } from "./repository.ts";
import { noteBlob } from "./trees.ts";

/** New content by path from the repository's root. Null deletes. */
export type Changes = Map<string, string | Uint8Array | null>;

export interface CommitDraft {
  changes: Changes;
  message: string;
  author: Author;
}

const MERGE_TREE = ["merge-tree", "--write-tree", "--no-messages", "--allow-unrelated-histories"];

const MERGED_TREE = "merged tree";

/** `fast-import` commits only on a ref. This one is reset before the stream ends, so it is never written. */
export const SCRATCH_REF = "refs/remit/scratch";

/**
 * Makes a commit object, and touches no ref, index or work tree. A written file replaces whatever
 * stands in its way, be that a folder at its path or a file in the place of one of its folders.
 */
export function makeCommit(
  repository: Repository,
  draft: CommitDraft & {
    parent: string | null /** A second parent, whose files are left out. */;
    merges?: string;
  },
): string {
  const { parent, changes, message, author } = draft;
  if (parent !== null && !/^[0-9a-f]{40,64}$/.test(parent))
    throw new Unusable("git-failed", `${JSON.stringify(parent)} is not the full id of a commit.`);
  const seconds = Math.floor(repository.host.now().getTime() / 1000);
  const stream: (string | Uint8Array)[] = [
    `commit ${SCRATCH_REF}\nmark :1\n`,
    `committer ${plain(author.name)} <${plain(emailOf(repository, author))}> ${seconds} +0000\n`,
    ...data(withTrailer(message, author)),
    parent === null ? "" : `from ${parent}\n`,
    draft.merges ? `merge ${draft.merges}\n` : "",
  ];
  for (const [path, content] of changes) {
    if (!isRepositoryPath(path))
      throw new Unusable("bad-path", `${JSON.stringify(path)} is not a path inside the repository.`);
    if (content === null) stream.push(`D ${quotePath(path)}\n`);
  }
  for (const [path, content] of changes)
    if (content !== null) stream.push(`M 100644 inline ${quotePath(path)}\n`, ...data(content));
  stream.push("\nget-mark :1\n");
  const commit = fastImport(repository, stream);
  repository.noteCommit(commit, [parent ?? [], draft.merges ?? []].flat());
  for (const content of changes.values())
    if (content !== null) noteBlob(repository, Buffer.from(content), commit);
  return commit;
}

/** Runs a stream that commits on `SCRATCH_REF`. Returns the commits that it asks for, one a line. */
export function fastImport(repository: Repository, stream: (string | Uint8Array)[]): string {
  const { stdout } = repository.run(["fast-import", "--quiet", "--done"], {
    input: Buffer.concat([...stream, `reset ${SCRATCH_REF}\n\ndone\n`].map((part) => Buffer.from(part))),
    // Otherwise, on macOS and Windows, writing answers/a.json would overwrite answers/A.json.
    settings: ["core.ignoreCase=false"],
  });
  return stdout.toString().trim();
}

function data(content: string | Uint8Array): (string | Uint8Array)[] {
  return [`data ${Buffer.byteLength(content)}\n`, content, "\n"];
}

function plain(text: string): string {
  return text.replace(/[<>\p{Cc}]+/gu, " ").trim();
}

/** What merging `commit` into `base` would give, or null if they conflict. */
export function mergedTree(repository: Repository, base: string, commit: string): string | null {
  return repository.recall(MERGED_TREE, [base, commit], () => {
    const merged = repository.run([...MERGE_TREE, base, commit], { answers: [1] });
    return merged.status === 0 ? merged.stdout.toString().trim() : null;
  });
}

/**
 * Tries these merges in one process, so that `mergedTree` need start none. Returns the trees, as far as it got:
 * git stops at a commit that it lacks, and before 2.39 it cannot do this at all.
 */
export function mergeAhead(
  repository: Repository,
  pairs: [base: string, commit: string][],
): (string | null)[] {
  const known = pairs.map((pair) => repository.recalled<string | null>(MERGED_TREE, pair));
  if (known.every((tree) => tree !== undefined)) return known;
  if (repository.shallow) return [];
  const input = pairs.map((pair) => `${pair.join(" ")}\n`).join("");
  const { stdout } = repository.run([...MERGE_TREE, "--name-only", "--stdin"], {
    input,
    answers: [128, 129],
  });
  // Each is 1 if it is clean, the tree, any paths that conflict, and an empty record.
  const results = stdout.toString().split("\0\0").slice(0, -1);
  return pairs.slice(0, results.length).map((pair, index) => {
    const [clean, tree = null] = results[index]?.split("\0") ?? [];
    return repository.recall(MERGED_TREE, pair, () => (clean === "1" ? tree : null));
  });
}

/** Makes the commit that merges `commit` into `base`, or null if they conflict. It moves nothing. */
export function makeMerge(
  repository: Repository,
  base: string,
  commit: string,
  draft: Omit<CommitDraft, "changes">,
): string | null {
  const tree = mergedTree(repository, base, commit);
  return tree && commitTree(repository, tree, [base, commit], draft);
}

/** The commit that merges a pull request. Asking again gives the same one, so the one that was tested can land. */
export function mergeCommit(
  repository: Repository,
  { tree, commit, title }: { tree: string; commit: string; title: string },
  onto: string,
  by: string,
): string {
  return repository.recall(`merge commit ${JSON.stringify([title, by])}`, [tree, onto, commit], () =>
    commitTree(repository, tree, [onto, commit], { message: title, author: { id: by, name: by } }),
  );
}

/** Makes a commit of a tree that exists. It moves nothing. */
export function commitTree(
  repository: Repository,
  tree: string,
  parents: string[],
  { message, author }: Omit<CommitDraft, "changes">,
): string {
  const args = ["commit-tree", "--no-gpg-sign", ...parents.flatMap((parent) => ["-p", parent]), tree];
  const { stdout } = repository.run(args, {
    input: withTrailer(message, author),
    settings: [`user.name=${author.name}`, `user.email=${emailOf(repository, author)}`],
  });
  const commit = stdout.toString().trim();
  repository.noteCommit(commit, parents);
  repository.recall("tree", [commit], () => tree);
  return commit;
}
