import {
  type Database,
  openCache,
  openDatabase,
  type Prepare,
  statementCache,
  transaction,
} from "../machine/database.ts";
import type {
  Label,
  Matches,
  Sample,
  Selection,
  Summaries,
  Thread,
  ThreadIndex,
  ThreadState,
  Threads,
} from "./forge.ts";
import { INDEX_TABLES, IndexStore, type Revised } from "./index-store.ts";

/**
 * A thread is one JSON value, so every character survives and no write can leave part of one. Each
 * write gives its thread the next `revision`, which is how the indexes know what is new to them.
 * A thread that the forge has deleted stays as `null`, so that they learn of that too.
 */
const TABLES = `
  CREATE TABLE threads (
    number INTEGER PRIMARY KEY, revision INTEGER NOT NULL UNIQUE, open INTEGER NOT NULL, thread TEXT NOT NULL
  );
  CREATE INDEX open_threads ON threads (number) WHERE open;
  CREATE TABLE notes (name TEXT PRIMARY KEY, note TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE pulls (
    number INTEGER PRIMARY KEY, head TEXT NOT NULL, base TEXT NOT NULL, tip TEXT NOT NULL,
    mergedAs TEXT
  );
  CREATE INDEX pulls_by_head ON pulls (head);
  CREATE TABLE labels (folded TEXT PRIMARY KEY, label TEXT NOT NULL) WITHOUT ROWID;
  ${INDEX_TABLES}`;

const NEXT_REVISION = "(SELECT coalesce(max(revision), 0) + 1 FROM threads)";

/** What a pull request has beyond its thread. */
export interface StoredPull {
  number: number;
  head: string;
  base: string;
  /** The last commit seen at the tip of `head`. */
  tip: string;
  /** The commit of `base` that first held it. */
  mergedAs: string | null;
}

/** All that a store holds, but for its indexes. */
export interface StoreContents {
  threads: Thread[];
  pulls: StoredPull[];
  labels: Label[];
  notes: Record<string, unknown>;
}

/** Label names are the same whatever their case. */
export function labelKey(label: string): string {
  return label.toLowerCase();
}

/** Threads in SQLite: the local forge's only copy, or a disposable mirror of a remote forge. */
export class ThreadStore implements Threads {
  private readonly database: Database;
  private readonly prepared: Prepare;
  private readonly indexes: IndexStore;
  private readonly isMirror: boolean;

  constructor(path: string, { disposable }: { disposable: boolean }) {
    this.database = (disposable ? openCache : openDatabase)(path, { version: 1, sql: TABLES });
    this.prepared = statementCache(this.database);
    this.indexes = new IndexStore(this.database, this);
    this.isMirror = disposable;
  }

  get(number: number): Thread | null {
    return this.json("SELECT thread AS json FROM threads WHERE number = ?", number);
  }

  lookup(index: ThreadIndex, indexKey: string, limit?: number): Matches {
    const { entries, total } = this.indexes.read<number>(index, indexKey, "number", limit);
    return { numbers: entries, total };
  }

  summaries<Summary>(index: ThreadIndex, indexKey: string, limit?: number): Summaries<Summary> {
    const { entries, total } = this.indexes.read<Summary>(index, indexKey, "summary", limit);
    return { summaries: entries, total };
  }

  containing(index: ThreadIndex, indexKey: string, pieces: string[], limit?: number): Matches {
    const numbers = this.indexes.containing(index, indexKey, pieces);
    return { numbers: numbers.slice(0, limit), total: numbers.length };
  }

  sample<Summary>(index: ThreadIndex, indexKey: string, selection: Selection): Sample<Summary> {
    return this.indexes.sample(index, indexKey, selection);
  }

  stateOf(number: number): ThreadState {
    const next = this.prepared(
      "SELECT number, open FROM threads WHERE number >= ? AND (open OR thread <> 'null') ORDER BY number LIMIT 1",
    ).get(number);
    if (!next) return "ahead";
    return next.number === number && next.open ? "open" : "closed";
  }

  /** Every `put` belongs inside this. All of the work is stored, or none of it. */
  write<T>(work: () => T): T {
    return transaction(this.database, () => {
      const result = work();
      // A mirror's readers refresh it, so they write in any case.
      if (!this.isMirror) this.indexes.keepUp();
      return result;
    });
  }

  nextNumber(): number {
    return this.prepared("SELECT coalesce(max(number), 0) + 1 AS next FROM threads").get().next;
  }

  /** Adds these threads, or replaces those of the same numbers. */
  put(threads: Thread[]): void {
    const upsert = this.prepared(`
      INSERT INTO threads VALUES (?, ${NEXT_REVISION}, ?, ?) ON CONFLICT (number) DO UPDATE
      SET revision = excluded.revision, open = excluded.open, thread = excluded.thread
      WHERE thread <> excluded.thread`);
    const dropPull = this.prepared("DELETE FROM pulls WHERE number = ?");
    for (const thread of threads) {
      upsert.run(thread.number, +(thread.state === "open"), JSON.stringify(thread));
      if (thread.kind === "issue") dropPull.run(thread.number);
    }
  }

  remove(numbers: number[]): void {
    const erase = this.prepared(`
      UPDATE threads SET revision = ${NEXT_REVISION}, open = 0, thread = 'null'
      WHERE number = ? AND thread <> 'null'`);
    for (const number of numbers) erase.run(number);
  }

  openNumbers(): number[] {
    const rows = this.prepared("SELECT number FROM threads WHERE open ORDER BY number").all();
    return rows.map(({ number }) => number);
  }

  /** A JSON value that is kept with the threads, and written in the same transaction. */
  note<T>(name: string): T | null {
    return this.json("SELECT note AS json FROM notes WHERE name = ?", name);
  }

  putNote(name: string, note: unknown): void {
    this.prepared("REPLACE INTO notes VALUES (?, ?)").run(name, JSON.stringify(note));
  }

  pull(number: number): StoredPull | null {
    const row = this.prepared("SELECT * FROM pulls WHERE number = ?").get(number);
    return row ? { ...row } : null;
  }

  /** The numbers of the pull requests from one branch to another, in any state. */
  pullsBetween(head: string, base: string): number[] {
    const rows = this.prepared("SELECT number FROM pulls WHERE head = ? AND base = ?").all(head, base);
    return rows.map(({ number }) => number);
  }

  putPull({ number, head, base, tip, mergedAs }: StoredPull): void {
    this.prepared("REPLACE INTO pulls VALUES (?, ?, ?, ?, ?)").run(number, head, base, tip, mergedAs);
  }

  label(name: string): Label | null {
    return this.json("SELECT label AS json FROM labels WHERE folded = ?", labelKey(name));
  }

  labels(): Label[] {
    const rows = this.prepared("SELECT label FROM labels ORDER BY folded").all();
    return rows.map(({ label }) => JSON.parse(label));
  }

  putLabel(label: Label): void {
    this.prepared("REPLACE INTO labels VALUES (?, ?)").run(labelKey(label.name), JSON.stringify(label));
  }

  revisedSince(revision: number, limit: number): Revised[] {
    const since = "SELECT number, revision, thread FROM threads WHERE revision > ? ORDER BY revision LIMIT ?";
    const rows = this.prepared(since).all(revision, limit);
    return rows.map(({ number, revision, thread }) => ({ number, revision, thread: JSON.parse(thread) }));
  }

  /** Grows with every change to a thread. */
  revision(): number {
    return this.prepared(`SELECT ${NEXT_REVISION} - 1 AS revision`).get().revision;
  }

  /** As they were at one moment, while others go on writing. `then` is called just after that moment. */
  contents(then: () => void = () => {}): StoreContents {
    this.database.exec("BEGIN");
    try {
      const labels = this.labels();
      then();
      const threads = this.prepared(
        "SELECT thread FROM threads WHERE thread <> 'null' ORDER BY number",
      ).all();
      const notes = this.prepared("SELECT * FROM notes").all();
      return {
        threads: threads.map(({ thread }) => JSON.parse(thread)),
        pulls: this.prepared("SELECT * FROM pulls")
          .all()
          .map((row) => ({ ...row })),
        labels,
        notes: Object.fromEntries(notes.map(({ name, note }) => [name, JSON.parse(note)])),
      };
    } finally {
      this.database.exec("COMMIT");
    }
  }

  /** Adds all of these, or none. */
  fill({ threads, pulls, labels, notes }: StoreContents): void {
    this.write(() => {
      this.put(threads);
      for (const pull of pulls) this.putPull(pull);
      for (const label of labels) this.putLabel(label);
      for (const [name, note] of Object.entries(notes)) this.putNote(name, note);
    });
  }

  private json<T>(select: string, key: string | number): T | null {
    return JSON.parse(this.prepared(select).get(key)?.json ?? "null");
  }
}
