import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { refOf } from "../../git/repository.ts";
import { printed, type RunOptions, runGit, runGitAsync } from "../../git/run.ts";
import { Unusable } from "../../machine/errors.ts";
import type { Environment } from "../../machine/host.ts";
import { checkOutIn, cloneInto, fillTree, submodulesIn } from "../trees/contents.ts";
import { anonymousEnvironment } from "../trees/environment.ts";
import { type Failure, failureToFetch } from "../trees/step.ts";
import type { Box } from "./box.ts";

// A box never sees the user's repository, with her other branches and her stashes. Its clone borrows from a
// repository of the run's own, which holds only what was offered.

/** Lets a fetch name a commit that is on no branch. */
export const BY_COMMIT = ["protocol.version=2", "protocol.file.allow=always", "maintenance.auto=false"];

function gitEnvironment({ channel, given }: Box): Environment {
  return anonymousEnvironment(channel.host.env, given);
}

/** Runs git in the box's `origin`, which nothing inside can change. */
export function inOrigin(box: Box, args: string[], options?: RunOptions): string {
  return printed(runGit(box.origin, gitEnvironment(box), args, options));
}

/** Puts these commits on branches of the box's `origin`, where `git fetch` inside finds them. */
export function offer(box: Box, heads: Map<string, string>): void {
  inOrigin(box, prepareOffer(box, heads), { settings: BY_COMMIT });
}

/** The same for a first offer, which copies all of the history. */
export async function offerAsync(box: Box, heads: Map<string, string>): Promise<void> {
  await runGitAsync(box.origin, gitEnvironment(box), prepareOffer(box, heads), { settings: BY_COMMIT });
}

/** Makes the `origin` if there is none, and returns the fetch. */
function prepareOffer(box: Box, heads: Map<string, string>): string[] {
  const { channel, origin, given } = box;
  const { repository } = channel;
  if (!existsSync(origin)) {
    const format = `--object-format=${repository.git(["rev-parse", "--show-object-format"])}`;
    runGit(given, gitEnvironment(box), ["init", "--quiet", "--bare", "--template=", format, origin]);
  }
  const refspecs = [...heads].map(([branch, commit]) => `+${commit}:${refOf(branch)}`);
  const flags = ["--quiet", "--keep", "--update-shallow", "--no-write-fetch-head"];
  return ["fetch", ...flags, "--", repository.root, ...refspecs];
}

/**
 * Makes the clone, at a commit that was offered. This is the last time that git runs there from outside. `base` is the
 * head of the default branch.
 */
export async function checkOut(
  box: Box,
  { commit, base }: { commit: string; base: string },
  branch: string | null,
): Promise<Failure | null> {
  const { channel, tree, origin } = box;
  const env = gitEnvironment(box);
  await cloneInto(tree, env, origin);
  const onto = branch ? ["--no-track", "-B", branch] : ["--detach"];
  await checkOutIn(tree, env, ...onto, commit);
  return failureToFetch(async () => {
    if (commit !== base) requireKnownSubmodules(box, commit, base);
    for (const submodule of Object.keys(await fillTree(channel.repository, tree, env)))
      await stopBorrowing(submodule, env);
  });
}

/** A submodule borrows from the user's own copy. It takes what its commit needs, and none of her branches. */
async function stopBorrowing(submodule: string, env: Environment): Promise<void> {
  const deletions = runGit(submodule, env, [
    "for-each-ref",
    "--format=delete %(refname)",
    "refs/heads",
    "refs/remotes",
  ]).stdout;
  runGit(submodule, env, ["update-ref", "--no-deref", "--stdin"], { input: deletions });
  runGit(submodule, env, ["reflog", "expire", "--expire=all", "--all"]);
  await runGitAsync(submodule, env, ["repack", "-a", "-d", "--quiet"]);
  rmSync(join(submodule, ".git/objects/info/alternates"), { force: true });
}

/** Submodules are fetched from outside the box, so an address that an agent wrote would be a way round `net.connect`. */
function requireKnownSubmodules(box: Box, commit: string, base: string): void {
  const addressesIn = (at: string): string[] =>
    submodulesIn(box.channel.repository.root, gitEnvironment(box), at).flatMap(({ url }) => url ?? []);
  const named = addressesIn(commit);
  const known = named.length > 0 ? addressesIn(base) : [];
  const unknown = named.find((address) => !known.includes(address));
  if (unknown !== undefined)
    throw new Unusable(
      "unknown-submodule",
      `The default branch has no submodule at ${unknown}, so that is not fetched for a sandbox. An approver can add it there.`,
    );
}
