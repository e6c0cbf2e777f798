import { join } from "node:path";
import type { Repository } from "../../git/repository.ts";
import { Refused, Unusable } from "../../machine/errors.ts";
import { withLock } from "../../machine/lock.ts";
import type {
  Closing,
  Comment,
  Forge,
  Label,
  Post,
  Pull,
  PullDraft,
  Thread,
  ThreadDraft,
  Threads,
} from "../forge.ts";
import { requireComment, requireDraft, requireLabels } from "../limits.ts";
import { folded, type StoredPull, ThreadStore } from "../store.ts";

const PLAIN_LABEL = { colour: "ededed", description: "" };

/** A thread from elsewhere, as it was written there. */
export interface ForeignThread extends Omit<Thread, "kind" | "url" | "labels" | "comments"> {
  labels: (Pick<Label, "name"> & Partial<Label>)[];
  comments: Post[];
}

/** Threads under the repository's common git directory, where all of its worktrees find them. */
export class LocalForge implements Forge {
  readonly kind = "local";
  /** Whoever can write the file can write any name into it. */
  readonly checksAuthors = false;
  private readonly directory: string;
  private readonly store: ThreadStore;

  constructor(
    private readonly repository: Repository,
    private readonly login: string,
    private readonly now: () => Date,
  ) {
    this.directory = join(repository.commonDirectory, "remit");
    this.store = new ThreadStore(join(this.directory, "threads.sqlite"), { disposable: false });
  }

  async threads(): Promise<Threads> {
    return this.store;
  }

  async thread(number: number): Promise<Thread | null> {
    this.follow(number);
    return this.store.get(number);
  }

  async open(draft: ThreadDraft): Promise<Thread> {
    requireDraft(draft);
    return this.store.write(() => this.add("issue", draft));
  }

  async comment(number: number, body: string): Promise<Comment> {
    requireComment(body);
    return this.change(number, ({ comments }) => {
      const comment = { id: commentId(number, comments.length), ...this.post(body) };
      comments.push(comment);
      return comment;
    });
  }

  async label(
    number: number,
    { add = [], remove = [] }: { add?: string[]; remove?: string[] },
  ): Promise<void> {
    requireLabels(add);
    const unwanted = new Set(remove.map(folded));
    this.change(number, (thread) => {
      const kept = thread.labels.filter((name) => !unwanted.has(folded(name)));
      thread.labels = this.defined([...kept, ...add].map((name) => ({ name })));
    });
  }

  async close(number: number, as: Closing): Promise<void> {
    this.follow(number);
    this.change(number, (thread) => markClosed(thread, as));
  }

  async defineLabels(labels: Label[]): Promise<void> {
    requireLabels(labels.map(({ name }) => name));
    this.store.write(() => {
      for (const label of labels) this.store.putLabel(label);
    });
  }

  async labels(): Promise<Label[]> {
    return this.store.labels();
  }

  async openPull({ title, body, head, base }: PullDraft): Promise<Thread> {
    const draft = { title, body, labels: [] };
    requireDraft(draft);
    const tip = this.requireTip(head);
    if (this.repository.isAncestor(tip, this.requireTip(base))) {
      throw new Unusable("nothing-to-merge", `${head} has no commit that ${base} lacks. Commit to it first.`);
    }
    for (const number of this.store.pullsBetween(head, base)) this.follow(number);
    return this.store.write(() => {
      const pull = this.store.pullsBetween(head, base).find((number) => this.isOpen(number));
      if (pull) {
        const message = `Pull request #${pull} from ${head} is still open. Commit to that branch, or close it.`;
        throw new Refused("pull-exists", message, { pull });
      }
      const thread = this.add("pull", draft);
      this.store.putPull({ number: thread.number, head, base, tip, merged: false });
      return thread;
    });
  }

  async pull(number: number): Promise<Pull | null> {
    const pull = this.follow(number);
    if (!pull) return null;
    const state = pull.merged ? "merged" : this.isOpen(number) ? "open" : "closed";
    return { number, head: pull.head, base: pull.base, commit: this.tipOf(pull.head), state };
  }

  exclusively<T>(work: () => Promise<T>): Promise<T> {
    return withLock(join(this.directory, "threads.lock"), work);
  }

  /** Stores all of these under their own numbers, or none. They are held to no limit. */
  load(threads: ForeignThread[]): void {
    this.store.write(() => {
      const names = new Map<string, string>();
      const loaded = threads.map((thread) => ({
        ...thread,
        kind: "issue" as const,
        url: urlOf("issue", thread.number),
        labels: this.defined(thread.labels, names),
        comments: thread.comments.map((post, index) => ({ id: commentId(thread.number, index), ...post })),
      }));
      this.store.put(loaded);
    });
  }

  private post(body: string): Post {
    return { author: this.login, editors: [], body, createdAt: this.now().toISOString() };
  }

  private add(kind: Thread["kind"], { title, body, labels }: ThreadDraft): Thread {
    const number = this.store.nextNumber();
    const thread: Thread = {
      ...this.post(body),
      number,
      kind,
      title,
      state: "open",
      closedAs: null,
      labels: this.defined(labels.map((name) => ({ name }))),
      url: urlOf(kind, number),
      comments: [],
    };
    this.store.put([thread]);
    return thread;
  }

  private change<T>(number: number, edit: (thread: Thread) => T): T {
    return this.store.write(() => {
      const thread = this.store.get(number);
      if (!thread) throw new Unusable("no-such-thread", `There is no thread #${number}. Check the number.`);
      const result = edit(thread);
      this.store.put([thread]);
      return result;
    });
  }

  /** Each label once, spelled as it was defined. As on GitHub, using a new label defines it. */
  private defined(labels: ForeignThread["labels"], names = new Map<string, string>()): string[] {
    const spelled = labels.map((label) => {
      const known = names.get(folded(label.name)) ?? this.store.label(label.name)?.name;
      if (known === undefined) this.store.putLabel({ ...PLAIN_LABEL, ...label });
      names.set(folded(label.name), known ?? label.name);
      return known ?? label.name;
    });
    return [...new Set(spelled)];
  }

  /** No server sees the pushes, so an open pull request learns that it was merged when it is read. */
  private follow(number: number): StoredPull | null {
    const pull = this.store.pull(number);
    if (!pull || !this.isOpen(number)) return pull;
    const tip = this.tipOf(pull.head) ?? pull.tip;
    const base = this.tipOf(pull.base);
    const merged = base !== null && this.repository.isAncestor(tip, base);
    if (!merged && tip === pull.tip) return pull;
    this.change(number, (thread) => {
      if (thread.state !== "open" || thread.kind !== "pull") return;
      this.store.putPull({ ...pull, tip, merged });
      if (merged) markClosed(thread, "completed");
    });
    return this.store.pull(number);
  }

  private isOpen(number: number): boolean {
    return this.store.get(number)?.state === "open";
  }

  private tipOf(branch: string): string | null {
    return this.repository.resolve(`refs/heads/${branch}`);
  }

  private requireTip(branch: string): string {
    const tip = this.tipOf(branch);
    if (tip) return tip;
    throw new Unusable(
      "no-such-branch",
      `There is no branch ${branch}. Check the name, or commit to it first.`,
    );
  }
}

/** The first closing stands. */
function markClosed(thread: Thread, as: Closing): void {
  if (thread.state === "closed") return;
  thread.state = "closed";
  thread.closedAs = as;
}

function urlOf(kind: Thread["kind"], number: number): string {
  return `local:${kind}s/${number}`;
}

function commentId(thread: number, index: number): string {
  return `${thread}.${index + 1}`;
}
