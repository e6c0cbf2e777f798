import type { Branches } from "../../git/branches.ts";
import { type Repository, refOf } from "../../git/repository.ts";
import { Unusable } from "../../machine/errors.ts";
import type { Merge, PlannedMerge, Pull, Review, ReviewDraft, Thread } from "../forge.ts";
import { conflictWith, noSuchPull, pullExists, settledMerge } from "../rules.ts";
import type { StoredPull, ThreadStore } from "../thread-store.ts";

/** The local forge's pull requests: threads that follow a branch of the repository itself. */
export class LocalPulls {
  constructor(
    private readonly repository: Repository,
    private readonly branches: Branches,
    private readonly store: ThreadStore,
    private readonly login: string,
  ) {}

  /** `add` stores the thread, in the same transaction. */
  open(head: string, base: string, add: () => Thread): Thread {
    const { repository, store } = this;
    const tip = this.requireTip(head);
    if (repository.isAncestor(tip, this.requireTip(base))) {
      throw new Unusable("nothing-to-merge", `${head} has no commit that ${base} lacks. Commit to it first.`);
    }
    for (const number of store.pullsBetween(head, base)) this.follow(number);
    return store.write(() => {
      const twin = store.pullsBetween(head, base).find((number) => this.isOpen(number));
      if (twin) throw pullExists(twin, head);
      const thread = { ...add(), pull: { head, base, fork: false, draft: false, merged: false } };
      store.put([thread]);
      store.putPull({ number: thread.number, head, base, tip, mergedAs: null });
      return thread;
    });
  }

  read(number: number): Pull | null {
    const pull = this.follow(number);
    if (!pull) return null;
    const state = pull.mergedAs ? "merged" : this.isOpen(number) ? "open" : "closed";
    return { number, head: pull.head, base: pull.base, fork: false, draft: false, commit: pull.tip, state };
  }

  review(number: number, draft: ReviewDraft): Review {
    const { store, login: author } = this;
    return store.write(() => {
      const earlier = this.reviews(number);
      const verdict = store.get(number)?.author === author ? "comment" : draft.verdict;
      const review = { ...draft, verdict, author, id: `${number}.r${earlier.length + 1}` };
      store.putNote(`reviews of ${number}`, [...earlier, review]);
      return review;
    });
  }

  reviews(number: number): Review[] {
    if (!this.store.pull(number)) throw noSuchPull(number);
    return this.store.note(`reviews of ${number}`) ?? [];
  }

  async merge(number: number, { commit, title }: { commit: string; title: string }): Promise<Merge> {
    for (;;) {
      const pull = this.require(number);
      const settled = settledMerge(pull, this.store.pull(number)?.mergedAs ?? null, commit);
      if (settled) return settled;
      const onto = this.requireTip(pull.base);
      const tree = (await import("../../git/commit.ts")).mergedTree(this.repository, onto, commit);
      if (tree === null) return conflictWith(pull.base);
      const [made] = (await this.mergeTogether([{ number, commit, title, tree }], onto)) ?? [];
      if (made) return { outcome: "merged", commit: made };
    }
  }

  /** The base moves once, so it never holds only some of them. */
  async mergeTogether(merges: PlannedMerge[], onto: string): Promise<string[] | null> {
    const { repository, branches, store, login } = this;
    const [{ land }, { mergeCommit }] = await Promise.all([
      import("../../git/land.ts"),
      import("../../git/commit.ts"),
    ]);
    const pulls = merges.map((merge) => {
      const stored = store.pull(merge.number);
      if (!stored) throw noSuchPull(merge.number);
      return { ...merge, stored };
    });
    let made: string[] = [];
    const landing = await land(repository, branches, pulls[0]?.stored.base ?? "", (head) => {
      const tips = repository.heads(pulls.map(({ stored }) => stored.head));
      const isUnchanged = pulls.every(
        ({ number, commit, stored }) =>
          this.isOpen(number) && (tips.get(stored.head) ?? stored.tip) === commit,
      );
      if (head !== onto || !isUnchanged) return null;
      made = [];
      for (const pull of pulls) made.push(mergeCommit(repository, pull, made.at(-1) ?? onto, login));
      return made.at(-1) ?? null;
    });
    if (landing.commit === null) return null;
    for (const [index, { stored, commit }] of pulls.entries())
      this.record({ ...stored, tip: commit, mergedAs: made[index] ?? null });
    return made;
  }

  /** No server sees the pushes, so an open pull request learns that it was merged when it is read. */
  follow(number: number): StoredPull | null {
    const { store } = this;
    const pull = store.pull(number);
    if (!pull || !this.isOpen(number)) return pull;
    const tip = this.repository.resolve(refOf(pull.head)) ?? pull.tip;
    const mergedAs = this.firstToHold(tip, pull.base);
    // A branch that was reset to its base has brought nothing there.
    const reset = mergedAs === tip && !this.repository.isAncestor(pull.tip, tip);
    if (reset || (mergedAs === null && tip === pull.tip)) return pull;
    this.record({ ...pull, tip, mergedAs });
    return store.pull(number);
  }

  private record(pull: StoredPull): void {
    const { store } = this;
    store.write(() => {
      const thread = store.get(pull.number);
      if (thread?.state !== "open" || !thread.pull) return;
      store.putPull(pull);
      const merged = { ...thread.pull, merged: true };
      if (pull.mergedAs) store.put([{ ...thread, state: "closed", closedAs: "completed", pull: merged }]);
    });
  }

  private firstToHold(commit: string, branch: string): string | null {
    const { repository } = this;
    const head = repository.resolve(refOf(branch));
    if (head === null || !repository.isAncestor(commit, head)) return null;
    const since = ["rev-list", "--ancestry-path", "--topo-order", "--reverse", "--parents"];
    const [first = ""] = repository.git([...since, `${commit}..${head}`]).split("\n", 1);
    const [next, , ...merged] = first.split(" ");
    return next && merged.includes(commit) ? next : commit;
  }

  private require(number: number): Pull {
    const pull = this.read(number);
    if (pull) return pull;
    throw noSuchPull(number);
  }

  private isOpen(number: number): boolean {
    return this.store.get(number)?.state === "open";
  }

  private requireTip(branch: string): string {
    const tip = this.repository.resolve(refOf(branch));
    if (tip) return tip;
    throw new Unusable(
      "no-such-branch",
      `There is no branch ${branch}. Check the name, or commit to it first.`,
    );
  }
}
