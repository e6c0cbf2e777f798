import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, posix } from "node:path";
import { Repository } from "../../git/repository.ts";
import { listed, NO_FOLDER, runGit, runGitAsync } from "../../git/run.ts";
import { Unusable } from "../../machine/errors.ts";
import type { Environment } from "../../machine/host.ts";
import { anonymousEnvironment } from "./environment.ts";
import { fillLfs, POINTERS_ONLY } from "./lfs.ts";
import { withoutCredentials } from "./tool-settings.ts";

const NETWORK_ONLY = [
  "protocol.allow=never",
  ...["https", "http", "git"].map((name) => `protocol.${name}.allow=always`),
];

interface Submodule {
  name: string;
  path?: string;
  url?: string;
  update?: string;
}

interface Checkout {
  tree: string;
  /** For git in the tree. */
  env: Environment;
  /** The user's own checkout of the same repository. It alone says where her credentials may go. */
  owner: Repository | null;
  /** What a relative address starts from. */
  origin(): string;
}

/** The checkout that the user works in, from any work tree of it. */
export function mainCheckout(repository: Repository): Repository {
  const { commonDirectory, root, host } = repository;
  const main = basename(commonDirectory) === ".git" ? dirname(commonDirectory) : root;
  return main === root ? repository : (Repository.find(main, host) ?? repository);
}

/** Gives a new tree of `repository` its LFS files and submodules. Returns each submodule's commit, by folder. */
export function fillTree(
  repository: Repository,
  tree: string,
  env: Environment,
): Promise<Record<string, string>> {
  const owner = mainCheckout(repository);
  return fill({ tree, env, owner, origin: () => owner.config("remote.origin.url") ?? owner.root });
}

/** Clones into the empty `folder`, with borrowed objects, no hooks and nothing checked out. */
export async function cloneInto(folder: string, env: Environment, source: string): Promise<void> {
  const args = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "--", source, "."];
  await runGitAsync(folder, env, args, { settings: ["init.defaultRefFormat=files"] });
}

/** What `git remote remove` does, for a clone that `cloneInto` has just made. Git is slow at it with many branches. */
export function forgetOrigin(folder: string): void {
  const strip = (name: string, pattern: RegExp): void => {
    const file = join(folder, ".git", name);
    if (existsSync(file)) writeFileSync(file, readFileSync(file, "latin1").replace(pattern, ""), "latin1");
  };
  strip("config", /(?<=\n)\[(remote|branch) [^\n]*\n(\t[^\n]*\n)*/g);
  strip("packed-refs", /^\w+ refs\/remotes\/.*\n/gm);
  for (const name of ["refs/remotes", "logs/refs/remotes"])
    rmSync(join(folder, ".git", name), { recursive: true, force: true });
}

/** `onto` ends with the commit. LFS files are left for `fillTree`. */
export async function checkOutIn(tree: string, env: Environment, ...onto: string[]): Promise<void> {
  await runGitAsync(tree, env, ["checkout", "--quiet", ...onto], { settings: POINTERS_ONLY });
}

async function fill(checkout: Checkout): Promise<Record<string, string>> {
  const { tree, env, owner } = checkout;
  await fillLfs(tree, env, owner);
  if (!existsSync(join(tree, ".gitmodules"))) return {};
  const entries = listed(await runGitAsync(tree, env, ["ls-files", "--stage", "-z"]));
  const stages = new Map(entries.map((entry) => [entry.slice(entry.indexOf("\t") + 1), entry]));
  const commits: Record<string, string> = {};
  for (const submodule of stages.has(".gitmodules") ? submodulesIn(tree, env) : []) {
    const commit = /^160000 (\w+)/.exec(stages.get(submodule.path ?? "") ?? "")?.[1];
    const folder = join(tree, submodule.path ?? "");
    if (!commit || submodule.update === "none" || folder in commits) continue;
    Object.assign(
      commits,
      { [folder]: commit },
      await fill(await checkOut(checkout, submodule, folder, commit)),
    );
  }
  return commits;
}

/** The commit's own `.gitmodules` is untrusted, so `git submodule`, which would obey it, is not used. */
async function checkOut(
  parent: Checkout,
  { name, path, url = "" }: Submodule,
  tree: string,
  commit: string,
): Promise<Checkout> {
  const { env } = parent;
  const { owner, trusted } = knownTo(parent, name);
  const named = withoutCredentials(absolute(url, parent.origin()));
  if (owner) await cloneInto(tree, env, owner.root);
  else runGit(tree, env, ["init", "--quiet", "--template="]);
  runGit(tree, env, ["config", "remote.origin.url", trusted ? withoutCredentials(trusted) : named]);

  const lacks = (): boolean =>
    runGit(tree, env, ["cat-file", "-e", commit], { answers: [1, 128] }).status !== 0;
  const fetch = async (from: string, given: Environment, settings: string[]): Promise<string> =>
    (
      await runGitAsync(
        tree,
        { ...given, GIT_TERMINAL_PROMPT: "0" },
        ["fetch", "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--", from, commit],
        { answers: [1, 128], settings },
      )
    ).stderr;
  const anonymous = { ...anonymousEnvironment(env, NO_FOLDER), TMPDIR: env.TMPDIR, GIT_CONFIG_NOSYSTEM: "1" };
  let said = "";
  if (trusted && parent.owner && lacks()) said += await fetch(trusted, parent.owner.host.env, []);
  if (lacks()) said += await fetch(named, anonymous, NETWORK_ONLY);
  if (lacks())
    throw new Unusable(
      "no-submodule",
      `${said}Commit ${commit.slice(0, 12)} of the submodule ${path} is not to be had. If it is private, fetch it in your own checkout, with git submodule update --init --recursive.`,
    );
  await checkOutIn(tree, env, "--detach", commit);
  return { tree, env, owner, origin: () => trusted ?? named };
}

/** The user's own copy of a submodule, and the address that her checkout has for it. */
function knownTo(
  { owner, origin }: Checkout,
  name: string,
): { owner: Repository | null; trusted: string | null } {
  const known = owner && submodulesIn(owner.root, owner.host.env).find((each) => each.name === name);
  if (!owner || !known?.path) return { owner: null, trusted: null };
  const folder = join(owner.root, known.path);
  return {
    owner: existsSync(join(folder, ".git")) ? Repository.find(folder, owner.host) : null,
    trusted: owner.config(`submodule.${name}.url`) ?? (known.url ? absolute(known.url, origin()) : null),
  };
}

export function submodulesIn(tree: string, env: Environment, commit = "HEAD"): Submodule[] {
  const args = ["config", "--no-includes", "--blob", `${commit}:.gitmodules`, "-z", "--get-regexp"];
  const found = new Map<string, Submodule>();
  for (const setting of listed(runGit(tree, env, [...args, "^submodule\\."], { answers: [1] }))) {
    const [, name, key = "", value] = /^submodule\.(.+)\.(path|url|update)\n(.*)$/.exec(setting) ?? [];
    if (name) found.set(name, { ...found.get(name), name, [key]: value });
  }
  return [...found.values()];
}

function absolute(url: string, origin: string): string {
  if (!/^\.\.?\//.test(url)) return url;
  const [, server = "", path = ""] = /^(\w+:\/\/[^/]*|[^/]+:)?(.*)$/s.exec(origin) ?? [];
  return server + posix.join(path, url);
}
