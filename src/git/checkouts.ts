import { existsSync, lstatSync, readdirSync, readlinkSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { blobOf, type Difference } from "./history.ts";
import { isRepositoryPath, quotePath } from "./paths.ts";
import { Repository, refOf } from "./repository.ts";

const SYMBOLIC_LINK = "120000";
const SUBMODULE = "160000";

/** The work trees that have `branch` checked out, even if it has no commit yet. */
export function checkoutsOf(repository: Repository, branch: string): Repository[] {
  // A path may hold a line break, so it runs up to the HEAD line.
  const listing = `\n\n${repository.git(["worktree", "list", "--porcelain"])}`;
  const roots = listing.split("\n\nworktree ").flatMap((record) => {
    const head = /\nHEAD [0-9a-f]+\nbranch (.+)/.exec(record);
    if (head?.[1] !== refOf(branch)) return [];
    const root = resolve(record.slice(0, head.index));
    // Where the git directory is kept apart, as a submodule's is, git lists it in place of the work tree.
    return [root === repository.commonDirectory ? repository.root : root];
  });
  return [...new Set(roots)]
    .filter((root) => existsSync(join(root, ".git")))
    .flatMap((root) =>
      root === repository.root ? repository : (Repository.find(root, repository.host) ?? []),
    )
    .filter(
      (found) => found.commonDirectory === repository.commonDirectory && found.currentBranch() === branch,
    );
}

/**
 * Brings a work tree along after its branch has moved. The index takes each changed path. A file does so
 * only if the user has not touched it. Nothing else is looked at.
 */
export function follow(workTree: Repository, differences: Difference[]): void {
  // The index comes first and in one step: until it follows, a commit there would undo the move.
  const entries = differences.map(({ path, before, after }) =>
    after ? `${after.mode} ${after.object}\t${path}` : `0 ${before?.object}\t${path}`,
  );
  workTree.git(["update-index", "-z", "--index-info"], nulEnded(entries));

  const files = differences.filter(({ path }) => isRepositoryPath(path));
  const untouched = untouchedAmong(workTree, files);
  for (const { path, after } of untouched) if (!after) removeFile(workTree.root, path);
  const added = files.filter(({ path, before }) => !before && standingAt(workTree.root, path) === "nothing");
  const written = [...untouched, ...added].filter(({ after }) => after && after.mode !== SUBMODULE);
  if (written.length > 0)
    workTree.git(["checkout-index", "-f", "-u", "-z", "--stdin"], nulEnded(written.map(({ path }) => path)));
}

/** Those that the index holds as they were before or after, and not as something that the user has staged. */
export function notRestaged(workTree: Repository, differences: Difference[]): Difference[] {
  const entries = workTree.git(["ls-files", "--stage", "-z"]).split("\0");
  const staged = new Map(entries.map((entry) => [entry.slice(entry.indexOf("\t") + 1), entry.split(" ")[1]]));
  return differences.filter(({ path, before, after }) =>
    [before?.object, after?.object].includes(staged.get(path)),
  );
}

/** Those whose file still has the old content. Git does the hashing, so line-end conversion is no edit. */
function untouchedAmong(workTree: Repository, differences: Difference[]): Difference[] {
  const { root } = workTree;
  const files = differences.filter(({ path, before }) => blobOf(before) && standingAt(root, path) === "file");
  const paths = files.map(({ path }) => `${quotePath(path)}\n`).join("");
  const blobs = paths === "" ? [] : workTree.git(["hash-object", "--stdin-paths"], paths).split("\n");
  const links = differences.filter(
    ({ path, before }) =>
      before?.mode === SYMBOLIC_LINK &&
      standingAt(root, path) === "link" &&
      workTree.git(["hash-object", "--stdin"], readlinkSync(join(root, path))) === before.object,
  );
  return [...files.filter(({ before }, index) => before?.object === blobs[index]), ...links];
}

/** Never looks through a link: a path behind one, or behind a file, is `other`. */
function standingAt(root: string, path: string): "nothing" | "file" | "link" | "other" {
  const folder = dirname(path);
  let at = root;
  for (const part of folder === "." ? [] : folder.split("/")) {
    at = join(at, part);
    const stats = lstatSync(at, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return stats ? "other" : "nothing";
  }
  const stats = lstatSync(join(root, path), { throwIfNoEntry: false });
  if (!stats) return "nothing";
  if (stats.isSymbolicLink()) return "link";
  return stats.isFile() ? "file" : "other";
}

function removeFile(root: string, path: string): void {
  rmSync(join(root, path), { force: true });
  for (let folder = dirname(path); folder !== "."; folder = dirname(folder)) {
    if (readdirSync(join(root, folder)).length > 0) return;
    rmdirSync(join(root, folder));
  }
}

function nulEnded(records: string[]): string {
  return records.map((record) => `${record}\0`).join("");
}
