export type ForgeKind = "local" | "github" | "gitea";

/** Text that someone wrote on the forge. None of it is believed until it has a proof. */
export interface Post {
  /** The forge's login for whoever first wrote it. */
  author: string;
  /** Everyone who has edited it since, or null where the forge cannot tell. */
  editors: string[] | null;
  body: string;
  /** ISO 8601, by the forge's clock. */
  createdAt: string;
}

export interface Comment extends Post {
  id: string;
}

export type Closing = "completed" | "not-planned";

/** An issue or a pull request. They share one sequence of numbers. */
export interface Thread extends Post {
  number: number;
  kind: "issue" | "pull";
  title: string;
  state: "open" | "closed";
  closedAs: Closing | null;
  labels: string[];
  url: string;
  /** Oldest first. */
  comments: Comment[];
}

export interface ThreadDraft {
  title: string;
  body: string;
  labels: string[];
}

export interface PullDraft {
  title: string;
  body: string;
  /** Branch names, without `refs/heads/`. */
  head: string;
  base: string;
}

export interface Pull {
  number: number;
  head: string;
  base: string;
  /** The commit at the tip of `head`, or null if the branch is gone. */
  commit: string | null;
  state: "open" | "closed" | "merged";
}

export interface Label {
  name: string;
  /** Six hex digits. */
  colour: string;
  description: string;
}

/** A thread's place on one shelf. A shelf is ordered by `rank`, then by thread number. */
export interface Filing {
  shelf: string;
  rank: number;
  /** What a list shows of the thread, as JSON, so that listing reads no thread. */
  card?: unknown;
}

/**
 * How a feature files threads, so that it can find them without reading them all. `file` is a pure
 * function, and `version` changes whenever it would file the same thread differently.
 */
export interface Catalogue {
  name: string;
  version: string;
  file(thread: Thread): Filing[];
}

export interface Shelf {
  numbers: number[];
  /** How many threads are on the shelf, whatever the limit. */
  total: number;
}

export interface Cards<Card> {
  cards: Card[];
  total: number;
}

/** The threads as they stood at the last read. */
export interface Threads {
  get(number: number): Thread | null;
  /** Without a limit, the whole shelf. */
  shelf(catalogue: Catalogue, shelf: string, limit?: number): Shelf;
  /** The same shelf, as the cards that were filed on it. */
  cards<Card>(catalogue: Catalogue, shelf: string, limit?: number): Cards<Card>;
}

/** Where threads live. A call that fails throws; it never answers with an empty result. */
export interface Forge {
  readonly kind: ForgeKind;
  /** Whether a post's `author` is an account that the forge checked. */
  readonly checksAuthors: boolean;

  /** Brings every open thread up to date. */
  threads(): Promise<Threads>;
  /** Reads one thread afresh. Null means that the forge says there is none. */
  thread(number: number): Promise<Thread | null>;

  open(draft: ThreadDraft): Promise<Thread>;
  comment(number: number, body: string): Promise<Comment>;
  label(number: number, change: { add?: string[]; remove?: string[] }): Promise<void>;
  close(number: number, as: Closing): Promise<void>;
  /** Creates or updates these labels, and leaves the others alone. */
  defineLabels(labels: Label[]): Promise<void>;
  labels(): Promise<Label[]>;

  openPull(draft: PullDraft): Promise<Thread>;
  pull(number: number): Promise<Pull | null>;

  /** Runs a read, a check and a write while this machine's other writers wait. Not re-entrant. */
  exclusively<T>(work: () => Promise<T>): Promise<T>;
}

/** Characters, as GitHub counts them. Every forge is held to the same limits. */
export const BODY_LIMIT = 65_536;
export const TITLE_LIMIT = 256;
export const LABEL_LIMIT = 50;
