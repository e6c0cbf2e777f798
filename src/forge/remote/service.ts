import * as v from "valibot";
import type {
  Closing,
  Comment,
  Forge,
  ListChange,
  PullDraft,
  Review,
  ReviewDraft,
  Thread,
  ThreadDraft,
} from "../forge.ts";

/** The login of a deleted account. */
export const NOBODY = "ghost";

/** A forge's time stamp, as ISO 8601 in UTC. */
export const instant = v.pipe(
  v.string(),
  v.check((time) => !Number.isNaN(Date.parse(time))),
  v.transform((time) => new Date(time).toISOString()),
);

/** A REST reply's user, as its login. */
export const account = v.pipe(
  v.nullable(v.object({ login: v.string() })),
  v.transform((user) => user?.login ?? NOBODY),
);

/** What the mirror holds already. */
export interface Known {
  get(number: number): Thread | null;
  openNumbers(): number[];
}

export interface Changes {
  /** Whole, with every comment and editor. Unchanged ones do no harm. */
  threads: Thread[];
  /** Deleted or moved away, as a direct read confirmed. Absence from a list is not enough. */
  gone: number[];
  /** JSON, for the next call. Processes with other tokens share it. */
  cursor: unknown;
  /** Whether the repository is public. Null only if nothing has changed. */
  public: boolean | null;
}

type AsItStands = "kind" | "discussions" | "describe" | "protection" | "rightsOf" | "labels" | "defineLabels";
type OnPulls = "pull" | "reviews" | "checks" | "merge";

/**
 * What differs between hosted forges. `RemoteForge` adds the mirror, the limits and exactly-once writes.
 * A `create` call is sent once, and throws `Unclear` if it may have been stored. The other writes are safe
 * to repeat, and repeat themselves.
 */
export interface Service extends Pick<Forge, AsItStands | OnPulls> {
  /** The repository's address in the API. */
  readonly address: string;

  /**
   * With a null cursor, every open thread. Otherwise every thread, in any state, that has changed since.
   * A `thorough` call also finds what moves no time stamp: deleted comments and threads.
   */
  changes(cursor: unknown, known: Known, thorough: boolean): Promise<Changes>;
  /** The closed threads that changed after this time. */
  closedSince(time: Date): Promise<Thread[]>;
  read(number: number): Promise<Thread | null>;
  /** The threads that were opened last, however lists lag. Their comments, and those before `first`, may be left out. */
  newest(first: number): Promise<Thread[]>;
  /** At least the comments that were made on a thread just now, however reads lag. */
  lastComments(number: number): Promise<Comment[]>;
  openPullBetween(branches: Pick<PullDraft, "head" | "base">): Promise<number | null>;

  createIssue(draft: ThreadDraft): Promise<Thread>;
  createPull(draft: PullDraft): Promise<Thread>;
  createComment(number: number, body: string): Promise<Comment>;
  createReview(number: number, draft: ReviewDraft): Promise<Review>;

  /** Each of these is given the thread as last read, and returns what the forge says that it now has. */
  label(thread: Thread, change: ListChange): Promise<string[]>;
  assign(thread: Thread, change: ListChange): Promise<string[]>;
  close(thread: Thread, as: Closing): Promise<Closing | null>;
}
