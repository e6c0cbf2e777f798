import { join } from "node:path";
import { messageOf } from "../machine/errors.ts";
import type { Advance, Branches } from "./branches.ts";
import { checkoutsOf, follow, notRestaged } from "./checkouts.ts";
import { awaitIndex, clearRefLocks } from "./git-locks.ts";
import { type Difference, differencesBetween } from "./history.ts";
import { type Repository, refOf } from "./repository.ts";
import { gitFailed } from "./run.ts";
import { abandonedMoves, fateOf, forgetMove, type Move, noteMove } from "./unfinished-moves.ts";

const ATTEMPTS = 3;

/** The branches of the repository itself, which all its work trees share. */
export class LocalBranches implements Branches {
  readonly remote = false;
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
    for (const move of abandonedMoves(this.repository)) await this.finish(move);
    this.load(branches);
  }

  async advance(branch: string, from: string | null, to: string): Promise<Advance> {
    const checkouts = checkoutsOf(this.repository, branch);
    const differences = checkouts.length > 0 ? differencesBetween(this.repository, from, to) : [];
    for (const workTree of checkouts) await awaitIndex(workTree);
    const move = { branch, from, to, pid: process.pid };
    if (checkouts.length > 0) noteMove(this.repository, move);
    const moved = await this.swap(branch, from, to);
    if (!moved || (await this.bringAll(checkouts, branch, () => differences)))
      forgetMove(this.repository, move);
    return moved ? "moved" : "lost";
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

  /** Brings along the work trees that an earlier run left behind their branch. */
  private async finish(move: Move): Promise<void> {
    const { repository } = this;
    const { branch, to } = move;
    const head = repository.heads([branch]).get(branch);
    if (head && repository.resolve(to) && repository.isAncestor(to, head)) {
      const { standing, undone } = fateOf(repository, move, head);
      const checkouts = checkoutsOf(repository, branch);
      if (!(await this.bringAll(checkouts, branch, (workTree) => notRestaged(workTree, standing)))) return;
      if (undone.length > 0) {
        repository.host.notice(
          `A run was cut short after it committed ${to} to ${branch}, and a later commit took that change back. ` +
            `If that was not meant, run "git restore --source=${to} --staged --worktree" on ${listed(undone)}, and commit.`,
        );
      }
    }
    forgetMove(repository, move);
  }

  private async bringAll(
    checkouts: Repository[],
    branch: string,
    differencesFor: (workTree: Repository) => Difference[],
  ): Promise<boolean> {
    const followed: boolean[] = [];
    for (const workTree of checkouts)
      followed.push(await this.bringAlong(workTree, branch, differencesFor(workTree)));
    return followed.every(Boolean);
  }

  /** The branch has moved whatever happens here, so a work tree that cannot follow is only a notice. */
  private async bringAlong(
    workTree: Repository,
    branch: string,
    differences: Difference[],
  ): Promise<boolean> {
    for (let attempt = 1; ; attempt++) {
      try {
        follow(workTree, differences);
        return true;
      } catch (error) {
        if (attempt < ATTEMPTS && (await awaitIndex(workTree))) continue;
        this.repository.host.notice(
          `The branch ${branch} has moved, but the work tree in ${workTree.root} could not follow. ` +
            `Before you commit there, run "git restore --source=HEAD --staged --worktree" on ${listed(differences)}. ` +
            messageOf(error).split("\n")[0],
        );
        return false;
      }
    }
  }
}

function listed(differences: Difference[]): string {
  return differences.map(({ path }) => JSON.stringify(path)).join(", ");
}
