import { existsSync, readFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Repository } from "../../git/repository.ts";
import { printed, runGitAsync } from "../../git/run.ts";
import { Unusable } from "../../machine/errors.ts";
import type { Environment } from "../../machine/host.ts";

/** For a checkout. Git's own download would go wherever the commit's `.lfsconfig` says, with the user's credentials. */
export const POINTERS_ONLY = ["filter.lfs.smudge=", "filter.lfs.process=", "filter.lfs.required=false"];

/** Replaces LFS pointers with their files. `owner` is the user's copy, which downloads what it lacks. */
export async function fillLfs(tree: string, env: Environment, owner: Repository | null): Promise<void> {
  if (!(await namesLfs(tree))) return;
  const settings = owner ? [`lfs.storage=${storageOf(owner)}`] : [];
  const git = async (args: string[], answers: number[] = []): Promise<string> =>
    printed(await runGitAsync(tree, env, args, { answers, settings }));
  if ((await git(["lfs", "version"], [1])) === "")
    throw new Unusable(
      "no-lfs",
      "This project keeps files in Git LFS. Install git-lfs, and put it on the PATH.",
    );
  if ((await git(["config", "--get", "filter.lfs.clean"], [1])) === "")
    await git(["lfs", "install", "--local", "--skip-repo"]);
  const fill = async (): Promise<string | undefined> => {
    await git(["lfs", "checkout"]);
    return /^\w+ - (.+)$/m.exec(await git(["lfs", "ls-files"]))?.[1];
  };
  if ((await fill()) === undefined) return;
  if (!owner) await git(["lfs", "fetch"]);
  else if (owner.config("remote.origin.url") ?? owner.config("lfs.url"))
    await runGitAsync(owner.root, owner.host.env, [
      "lfs",
      "fetch",
      "origin",
      await git(["rev-parse", "HEAD"]),
    ]);
  const missing = await fill();
  if (missing !== undefined)
    throw new Unusable(
      "no-lfs-file",
      `${missing} is kept in Git LFS, and its content is not to be had. Whoever committed it can run git lfs push.`,
    );
}

/** Whether any `.gitattributes` in a new checkout does. It follows no link. */
async function namesLfs(folder: string): Promise<boolean> {
  // A name that is not UTF-8 leads nowhere, once it has been read as text.
  if (!existsSync(folder)) return false;
  const entries = await readdir(folder, { withFileTypes: true });
  const own = entries.find((it) => it.name === ".gitattributes" && it.isFile());
  if (own && /^[^#\n]*\sfilter=lfs\b/m.test(readFileSync(join(folder, own.name), "utf8"))) return true;
  const below = entries.filter((it) => it.isDirectory() && it.name !== ".git");
  return (await Promise.all(below.map(({ name }) => namesLfs(join(folder, name))))).includes(true);
}

/** Remit pushes with git's hooks off, so the one by which LFS uploads a commit's files does not run. */
export function pushLfs(repository: Repository, commit: string): void {
  if (existsSync(resolve(storageOf(repository), "objects")))
    repository.git(["lfs", "push", "origin", commit]);
}

/** Where the user's repository keeps the content with this SHA-256. */
export function lfsFileOf(repository: Repository, id: string): string {
  return join(storageOf(repository), "objects", id.slice(0, 2), id.slice(2, 4), id);
}

function storageOf(repository: Repository): string {
  return resolve(repository.commonDirectory, repository.config("lfs.storage") ?? "lfs");
}
