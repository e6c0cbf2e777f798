import { join } from "node:path";
import { messageOf } from "../machine/errors.ts";
import type { Advance, Branches } from "./branches.ts";
import { checkoutsOf, follow } from "./checkouts.ts";
import { awaitIndex, clearRefLocks } from "./git-locks.ts";
import { type Difference, differencesBetween } from "./history.ts";
import { type Repository, refOf } from "./repository.ts";
import { gitFailed } from "./run.ts";

const ATTEMPTS = 3;

/** The branches of the repository itself, which all its work trees share. */
export class LocalBranches implements Branches {
  readonly address: string;
  readonly lockDirectory: string;
  private readonly heads = new Map<string, string | null>();

  constructor(private readonly repository: Repository) {
    this.address = repository.commonDirectory;
    this.lockDirectory = join(repository.commonDirectory, "remit", "locks");
  }

  head(branch: string): string | null {
    if (!this.heads.has(branch)) this.load([branch]);
    return this.heads.get(branch) ?? null;
  }

  async read(branches: string[]): Promise<void> {
    this.load(branches);
  }

  async advance(branch: string, from: string | null, to: string): Promise<Advance> {
    const checkouts = checkoutsOf(this.repository, branch);
    const differences = checkouts.length > 0 ? differencesBetween(this.repository, from, to) : [];
    for (const workTree of checkouts) await awaitIndex(workTree);
    if (!(await this.swap(branch, from, to))) return "lost";
    for (const workTree of checkouts) await this.bringAlong(workTree, branch, differences);
    return "moved";
  }

  /** A branch that is checked out stays, as it does under `git branch -d`. */
  async remove(branch: string): Promise<void> {
    const [workTree] = checkoutsOf(this.repository, branch);
    if (workTree) {
      this.repository.host.notice(`The branch ${branch} stays, since it is checked out in ${workTree.root}.`);
      return;
    }
    this.repository.git(["update-ref", "--no-deref", "-d", refOf(branch)]);
    this.heads.set(branch, null);
  }

  private load(branches: string[]): void {
    const found = this.repository.heads(branches);
    for (const branch of branches) this.heads.set(branch, found.get(branch) ?? null);
  }

  private async swap(branch: string, from: string | null, to: string): Promise<boolean> {
    // Without --no-deref, a branch that was made an alias would pass the write on to another.
    const args = ["update-ref", "--no-deref", "-m", "remit", refOf(branch), to, from ?? ""];
    for (let attempt = 1; ; attempt++) {
      const { status, stderr } = this.repository.run(args, { answers: [1, 128] });
      if (status === 0) {
        this.heads.set(branch, to);
        return true;
      }
      this.load([branch]);
      if (this.head(branch) !== from) return false;
      if (attempt === ATTEMPTS) throw gitFailed(args, stderr);
      await clearRefLocks(this.repository, branch);
    }
  }

  /** The branch has moved whatever happens here, so a work tree that cannot follow is only a notice. */
  private async bringAlong(workTree: Repository, branch: string, differences: Difference[]): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        follow(workTree, differences);
        return;
      } catch (error) {
        if (attempt < ATTEMPTS && (await awaitIndex(workTree))) continue;
        const paths = differences.map(({ path }) => JSON.stringify(path)).join(", ");
        this.repository.host.notice(
          `The branch ${branch} has moved, but the work tree in ${workTree.root} could not follow. ` +
            `Before you commit there, run "git restore --source=HEAD --staged --worktree" on ${paths}. ` +
            messageOf(error).split("\n")[0],
        );
        return;
      }
    }
  }
}
