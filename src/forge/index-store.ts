import { type Database, type Prepare, statementCache, transaction } from "../machine/database.ts";
import type { IndexEntry, Sample, Selection, StateOf, Thread, ThreadIndex } from "./forge.ts";
import {
  Answers,
  askersOfMentions,
  askersOfOutline,
  askersOfState,
  fingerprint,
  mentioned,
  mentionKey,
  RANKS,
} from "./neighbours.ts";

/**
 * An edition is one version of one index, and covers every thread whose revision is at most its own.
 * The stored names differ from the code's: a row of `filings` is an entry, `shelf` is its key, and `card` its
 * summary. Totals are kept as they change, because counting a key's entries would mean walking them.
 *
 * Some keys are the store's own: one for each kind under an index's key, and those of `neighbours.ts`, which
 * hold who mentions a thread, and who asked about it, ranked by the answer that they got.
 */
export const INDEX_TABLES = `
  CREATE TABLE editions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, version TEXT NOT NULL,
    revision INTEGER NOT NULL, UNIQUE (name, version)
  );
  CREATE TABLE filings (
    edition INTEGER, number INTEGER, shelf TEXT, rank REAL NOT NULL, card TEXT NOT NULL,
    PRIMARY KEY (edition, number, shelf)
  ) WITHOUT ROWID;
  CREATE INDEX filings_in_order ON filings (edition, shelf, rank, number, card);
  CREATE TABLE totals (
    edition INTEGER, shelf TEXT, total INTEGER NOT NULL, PRIMARY KEY (edition, shelf)
  ) WITHOUT ROWID;
  CREATE TRIGGER filed AFTER INSERT ON filings BEGIN
    INSERT INTO totals VALUES (new.edition, new.shelf, 1) ON CONFLICT DO UPDATE SET total = total + 1;
  END;
  CREATE TRIGGER unfiled AFTER DELETE ON filings BEGIN
    UPDATE totals SET total = total - 1 WHERE edition = old.edition AND shelf = old.shelf;
  END;`;

/** A kind's key is its index key and then a quotation mark, which `#` follows in ASCII. */
const KINDS = `
  SELECT shelf AS kind, total - (
    SELECT count(*) FROM filings
    WHERE edition = :id AND number IN (SELECT value FROM json_each(:singled)) AND +shelf = totals.shelf
  ) AS others
  FROM totals WHERE edition = :id AND shelf > :key AND shelf < :key || '#' AND total > 0`;
const FRONT = `
  SELECT number AS entry FROM filings
  WHERE edition = ? AND shelf = ? AND number NOT IN (SELECT value FROM json_each(?))
  ORDER BY rank, number LIMIT ?`;
// Without the plus signs, SQLite walks all of a key's entries to spare itself a sort.
const SUMMARIES = `
  SELECT card AS entry FROM filings
  WHERE edition = ? AND +shelf = ? AND number IN (SELECT value FROM json_each(?)) ORDER BY +rank, number LIMIT -1`;
const OUTDATED = `
  SELECT number AS entry FROM json_each(?) CROSS JOIN filings INDEXED BY filings_in_order
  WHERE edition = ? AND shelf = value ->> 0 AND rank IS NOT value ->> 1`;

const MENTIONS =
  "SELECT shelf FROM filings WHERE edition = ? AND number = ? AND shelf >= '@' AND shelf < 'A'";
const UNDER =
  "SELECT number AS entry FROM filings WHERE edition = ? AND shelf = ? ORDER BY rank, number LIMIT -1";

const BATCH = 500;
/** A writer indexes at most so many threads, since it holds the lock meanwhile. */
const FEW = 8;
/** Processes that opened the channel before and after a change must not undo each other's indexing. */
const EDITIONS_KEPT = 3;

export interface Revised {
  number: number;
  revision: number;
  /** Null once it has been deleted. */
  thread: Thread | null;
}

/** The threads that are indexed. */
export interface Source {
  get(number: number): Thread | null;
  stateOf: StateOf;
  revisedSince(revision: number, limit: number): Revised[];
}

const COLUMNS = { number: "number", summary: "card" };
type Column = keyof typeof COLUMNS;

interface Contents<Entry> {
  entries: Entry[];
  total: number;
}

interface Edition {
  id: number;
  revision: number;
}

interface Indexed {
  number: number;
  entries: IndexEntry[];
  /** The rank of each answer that it got, by the key of the question. */
  asked: Map<string, number>;
}

/** The entries of every index, brought up to date by whoever reads them. */
export class IndexStore {
  private readonly prepared: Prepare;
  /** The indexes that have been read through this store, by name. */
  private readonly inUse = new Map<string, ThreadIndex>();

  constructor(
    private readonly database: Database,
    private readonly source: Source,
  ) {
    this.prepared = statementCache(database);
  }

  read<Entry>(index: ThreadIndex, indexKey: string, column: Column, limit = Infinity): Contents<Entry> {
    return this.upToDate(index, ({ id }) => {
      const total = this.total(id, keyOf(indexKey));
      const page = `SELECT ${COLUMNS[column]} AS entry FROM filings
        WHERE edition = ? AND shelf = ? ORDER BY rank, number LIMIT ?`;
      return { entries: this.entries<Entry>(page, id, keyOf(indexKey), Math.min(limit, total)), total };
    });
  }

  containing(index: ThreadIndex, indexKey: string, pieces: string[]): number[] {
    const holding = UNDER.replace("ORDER BY", `${"AND instr(card, ?) ".repeat(pieces.length)}ORDER BY`);
    const asStored = pieces.map((piece) => JSON.stringify(piece).slice(1, -1));
    return this.upToDate(index, ({ id }) => this.entries<number>(holding, id, keyOf(indexKey), ...asStored));
  }

  sample<Summary>(index: ThreadIndex, indexKey: string, { each, also }: Selection): Sample<Summary> {
    return this.upToDate(index, ({ id }) => {
      const [key, singled] = [keyOf(indexKey), JSON.stringify(also)];
      const kinds = each === 0 ? [] : this.prepared(KINDS).all({ id, key, singled });
      const numbers = [...also];
      const unread = new Map<number, number>();
      for (const { kind, others } of kinds) {
        const front = this.entries<number>(FRONT, id, kind, singled, each);
        numbers.push(...front);
        if (others > each) unread.set(front.at(-1) as number, others - each);
      }
      return { summaries: this.entries<Summary>(SUMMARIES, id, key, JSON.stringify(numbers)), unread };
    });
  }

  /**
   * Belongs at the end of a write. A process that writes at all waits for the disk four times, so the writer indexes
   * its own change and spares the next reader that. What it leaves, or fails at, is still the reader's to do.
   */
  keepUp(): void {
    for (const index of this.inUse.values()) {
      const edition = this.editionOf(index);
      const behind = edition ? this.source.revisedSince(edition.revision, FEW + 1) : [];
      if (!edition || behind.length === 0 || behind.length > FEW) continue;
      this.database.exec("SAVEPOINT indexing");
      try {
        this.advance(index, edition, behind, this.indexAll(index, behind));
      } catch (error) {
        // After some errors, such as a full disk, SQLite has undone the write as well.
        if (!this.database.isTransaction) throw error;
        this.database.exec("ROLLBACK TO indexing");
      }
      this.database.exec("RELEASE indexing");
    }
  }

  /** What `read` sees is true of one moment. */
  private upToDate<T extends object>(index: ThreadIndex, read: (edition: Edition) => T): T {
    this.inUse.set(index.name, index);
    const current = this.inSnapshot(() => {
      const edition = this.editionOf(index);
      return edition && this.source.revisedSince(edition.revision, 1).length === 0 ? read(edition) : null;
    });
    if (current) return current;

    this.indexBacklog(index);
    return transaction(this.database, () => {
      const edition = this.editionOf(index) ?? this.begin(index);
      const rest = this.source.revisedSince(edition.revision, -1);
      this.advance(index, edition, rest, this.indexAll(index, rest));
      return read(edition);
    });
  }

  /** Indexes whole batches outside the lock, so that a long backlog keeps no writer waiting. */
  private indexBacklog(index: ThreadIndex): void {
    for (;;) {
      const from = this.editionOf(index)?.revision ?? 0;
      const batch = this.source.revisedSince(from, BATCH);
      if (batch.length < BATCH) return;
      const indexed = this.indexAll(index, batch);
      transaction(this.database, () => {
        const edition = this.editionOf(index) ?? this.begin(index);
        if (edition.revision === from) this.advance(index, edition, batch, indexed);
      });
    }
  }

  /** Under WAL this neither takes the write lock nor waits for it. */
  private inSnapshot<T>(work: () => T): T {
    this.database.exec("BEGIN");
    try {
      return work();
    } finally {
      if (this.database.isTransaction) this.database.exec("ROLLBACK");
    }
  }

  private editionOf({ name, version }: ThreadIndex): Edition | undefined {
    const found = this.prepared("SELECT id, revision FROM editions WHERE name = ? AND version = ?");
    return found.get(name, version);
  }

  private begin({ name, version }: ThreadIndex): Edition {
    const older = this.prepared("SELECT id FROM editions WHERE name = ? ORDER BY id DESC LIMIT -1 OFFSET ?");
    for (const { id } of older.all(name, EDITIONS_KEPT - 1)) {
      this.prepared("DELETE FROM totals WHERE edition = ?").run(id);
      this.prepared("DELETE FROM filings WHERE edition = ?").run(id);
      this.prepared("DELETE FROM editions WHERE id = ?").run(id);
    }
    const insert = this.prepared("INSERT INTO editions (name, version, revision) VALUES (?, ?, 0)");
    return { id: Number(insert.run(name, version).lastInsertRowid), revision: 0 };
  }

  private indexAll(index: ThreadIndex, batch: Omit<Revised, "revision">[]): Indexed[] {
    const edition = this.editionOf(index)?.id ?? 0;
    const answers = new Answers(index, this.source, (key) => this.entries<number>(UNDER, edition, key));
    return batch.map(({ number, thread }) => {
      const asked: Indexed["asked"] = new Map();
      return { number, asked, entries: thread ? index.entriesOf(thread, answers.to(number, asked)) : [] };
    });
  }

  /** Records a batch, and indexes again those who were told something else of a thread in it. */
  private advance(index: ThreadIndex, { id }: Edition, batch: Revised[], indexed: Indexed[]): void {
    const last = batch.at(-1);
    if (!last) return;
    this.record(id, indexed);
    const changed = [...new Set(batch.flatMap((revised) => this.recordMentions(index, id, revised)))];
    const answers = [
      ...batch.map(({ number, thread }) => [askersOfState(number), thread && RANKS[thread.state]]),
      ...this.leftAhead(batch).map((number) => [askersOfState(number), RANKS.ahead]),
      ...batch
        .filter(({ number }) => index.outlineOf && this.total(id, askersOfOutline(number)) > 0)
        .map(({ number, thread }) => [
          askersOfOutline(number),
          fingerprint(thread && index.outlineOf?.(thread)),
        ]),
      ...changed.map((key) => [askersOfMentions(key), null]),
    ];
    const told = this.entries<number>(OUTDATED, JSON.stringify(answers), id);
    const outdated = [...new Set([...told, ...changed.map(mentioned)])];
    for (let start = 0; start < outdated.length; start += BATCH) {
      const again = outdated
        .slice(start, start + BATCH)
        .map((number) => ({ number, thread: this.source.get(number) }));
      this.record(id, this.indexAll(index, again));
    }
    this.prepared("UPDATE editions SET revision = ? WHERE id = ?").run(last.revision, id);
  }

  /** Returns the keys that the thread has joined or left. */
  private recordMentions(index: ThreadIndex, edition: number, { number, thread }: Revised): string[] {
    if (!index.mentionsIn) return [];
    const before = new Set<string>(
      this.prepared(MENTIONS)
        .all(edition, number)
        .map(({ shelf }) => shelf),
    );
    const now = new Set((thread ? index.mentionsIn(thread) : []).map((it) => mentionKey(it.number, it.as)));
    const [joined, left] = [
      [...now].filter((it) => !before.has(it)),
      [...before].filter((it) => !now.has(it)),
    ];
    for (const key of joined)
      this.prepared("INSERT INTO filings VALUES (?, ?, ?, 0, '')").run(edition, number, key);
    for (const key of left)
      this.prepared("DELETE FROM filings WHERE edition = ? AND number = ? AND shelf = ?").run(
        edition,
        number,
        key,
      );
    return [...joined, ...left];
  }

  private total(edition: number, key: string): number {
    return (
      this.prepared("SELECT total FROM totals WHERE edition = ? AND shelf = ?").get(edition, key)?.total ?? 0
    );
  }

  /** A missing number counts as closed only while there is a thread above it, and that may have been deleted. */
  private leftAhead(batch: Revised[]): number[] {
    const deleted = batch.reduce((top, { number, thread }) => (thread ? top : Math.max(top, number)), 0);
    const numbers: number[] = [];
    for (let number = deleted - 1; number > 0 && this.source.stateOf(number) === "ahead"; number--)
      numbers.push(number);
    return numbers;
  }

  private record(edition: number, indexed: Indexed[]): void {
    const remove = this.prepared(
      "DELETE FROM filings WHERE edition = ? AND number = ? AND shelf NOT LIKE '@%'",
    );
    const insert = this.prepared(
      "INSERT INTO filings VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET rank = min(rank, excluded.rank)",
    );
    for (const { number, entries, asked } of indexed) {
      remove.run(edition, number);
      for (const { indexKey, rank, summary = null, kind } of entries) {
        insert.run(edition, number, keyOf(indexKey), rank, JSON.stringify(summary));
        if (kind !== undefined) insert.run(edition, number, keyOf(indexKey) + keyOf(kind), rank, "");
      }
      for (const [key, rank] of asked) insert.run(edition, number, key, rank, "");
    }
  }

  /** One text to parse, since making an object of each of thousands of rows takes several times as long. */
  private entries<Entry>(select: string, ...values: (string | number)[]): Entry[] {
    const { joined } = this.prepared(`SELECT group_concat(entry) AS joined FROM (${select})`).get(...values);
    return JSON.parse(`[${joined ?? ""}]`);
  }
}

/** A key may hold a title, and the driver would cut that at a NUL. */
function keyOf(indexKey: string): string {
  return JSON.stringify(indexKey);
}
