import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Channel } from "../../authority/channel.ts";
import { checkoutsOf, leaveBranch } from "../../git/checkouts.ts";
import { type Repository, refOf } from "../../git/repository.ts";
import { Unusable } from "../../machine/errors.ts";
import { withLock } from "../../machine/lock.ts";
import { ProcessTree } from "../../machine/process-tree.ts";
import { fillTree } from "./contents.ts";
import { setupEnvironment } from "./environment.ts";
import { copyIncluded } from "./included.ts";
import { POINTERS_ONLY } from "./lfs.ts";
import { type Failure, failureToFetch, runStep } from "./step.ts";
import { type Preparation, WorkTree } from "./work-tree.ts";

export class SetupFailed extends Unusable {
  readonly how: string;
  readonly output: string;

  constructor(
    readonly commit: string,
    { how, output }: Failure,
  ) {
    super("setup-failed", `At ${commit.slice(0, 12)}, set-up ${how}:\n${output}`, { commit, how, output });
    this.how = how;
    this.output = output;
  }
}

/**
 * Makes a work tree at `path` that is ready to work in: on `branch`, or with none at the default branch's head.
 * If the branch's own commits break set-up, the agent is there to mend that, so the failure is returned. Any other
 * is thrown, and leaves no tree.
 */
export async function prepareTree(
  channel: Channel,
  path: string,
  branch: string | null,
  stop: AbortSignal | undefined = channel.host.stop,
): Promise<SetupFailed | null> {
  const { repository, branches, defaultBranch } = channel;
  await branches.read([defaultBranch, ...(branch ? [branch] : [])]);
  const base = `${branches.head(defaultBranch)}`;
  const commit = branch ? startOf(channel, branch, base) : base;
  const [tree, control] = [new WorkTree(repository, path), new WorkTree(repository, `${path}.base`)];
  try {
    const failure = await build(channel, tree, { branch, commit, base }, stop);
    if (!failure) return null;
    if (commit === base) throw failure;
    const anyway = await build(channel, control, { branch: null, commit: base, base }, stop).finally(() =>
      control.remove(),
    );
    if (anyway) throw anyway;
    return failure;
  } catch (error) {
    tree.remove();
    throw error;
  }
}

/** Takes `branch` from any tree that has it checked out. */
export function freeBranch({ repository, host }: Channel, branch: string): void {
  for (const checkout of checkoutsOf(repository, branch)) {
    leaveBranch(checkout);
    host.notice(
      `${checkout.root} is no longer on ${branch}, which has passed to another tree. Its files are as they were.`,
    );
  }
}

/** Git fails on another's half-made work tree. */
export function withTreesLocked({ commonDirectory }: Repository, work: () => Promise<void>): Promise<void> {
  return withLock(join(commonDirectory, "remit", "locks", "trees"), work);
}

/** An earlier holder's commits are carried on. A branch with none of its own starts afresh. */
export function startOf({ repository, branches, host }: Channel, branch: string, base: string): string {
  const [here, there] = [repository.resolve(refOf(branch)), branches.head(branch)];
  const head = here && (!there || repository.isAncestor(there, here)) ? here : there;
  if (here && head && !repository.isAncestor(here, head)) {
    const ref = `refs/remit/replaced/${here}`;
    repository.git(["update-ref", ref, here]);
    host.notice(`${branch} had other commits here than on origin. They are kept as ${ref}.`);
  }
  return head && !repository.isAncestor(head, base) ? head : base;
}

async function build(
  channel: Channel,
  tree: WorkTree,
  { branch, commit, base }: { branch: string | null; commit: string; base: string },
  stop: AbortSignal | undefined,
): Promise<SetupFailed | null> {
  const { repository, host } = channel;
  await withTreesLocked(repository, async () => {
    if (branch) {
      freeBranch(channel, branch);
      repository.git(["update-ref", "--no-deref", "-m", "remit", refOf(branch), commit]);
    }
    // The force is for a tree that was deleted by hand, or left in the middle of a rebase.
    const target = branch ? ["--", tree.path, branch] : ["--detach", "--", tree.path, commit];
    repository.run(["worktree", "add", "--quiet", "--force", ...target], { settings: POINTERS_ONLY });
  });
  const noted: Preparation = { format: 1, branch, ready: false, included: [], leftovers: {}, submodules: {} };
  tree.note(noted);
  const unfetched = await failureToFetch(async () => {
    noted.submodules = await fillTree(repository, tree.path, host.env);
  });
  noted.included = include(channel, tree, base);
  const failure = unfetched ?? (await setUp(channel, tree, stop));
  tree.note({ ...noted, ready: true, leftovers: tree.changes() });
  return failure && new SetupFailed(commit, failure);
}

/** A file that this branch does not ignore would be in the agent's next commit, so it is withheld. */
function include({ repository, host }: Channel, tree: WorkTree, base: string): string[] {
  const copied = copyIncluded(repository, base, tree.path, tree.privateFile("remit-include"));
  const seen = copied.length > 0 ? tree.changes() : {};
  for (const path of copied.filter((each) => Object.hasOwn(seen, each))) {
    rmSync(join(tree.path, path));
    host.notice(`${path} is left out of ${tree.path}, since git does not ignore it there.`);
  }
  return copied.filter((path) => !Object.hasOwn(seen, path));
}

async function setUp(
  { authority, manifest, host }: Channel,
  tree: WorkTree,
  stop: AbortSignal | undefined,
): Promise<Failure | null> {
  const { setup: command, testMinutes: minutes } = manifest.loop;
  // In a channel with no seal, any writer could choose what runs on this machine.
  if (command === null || authority.root === null) return null;
  const processes = new ProcessTree();
  const [env, log] = [setupEnvironment(host.env), tree.privateFile("remit-setup.log")];
  return runStep(processes, { command, cwd: tree.path, env, log, minutes, stop }).finally(() =>
    processes.close(),
  );
}
