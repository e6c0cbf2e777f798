import { type Database, transaction } from "../machine/database.ts";
import type { Catalogue, Filing, Thread } from "./forge.ts";

/**
 * An edition is one version of one catalogue, and has filed every thread whose revision is at most
 * its own. Totals are kept as they change, because counting a shelf would mean walking it.
 */
export const SHELF_TABLES = `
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

const BATCH = 500;
/** Processes that opened the channel before and after a change must not undo each other's filing. */
const EDITIONS_KEPT = 3;

export interface Revised {
  number: number;
  revision: number;
  /** Null once it has been deleted. */
  thread: Thread | null;
}

type Column = "number" | "card";

interface Contents<Entry> {
  entries: Entry[];
  total: number;
}

interface Edition {
  id: number;
  revision: number;
}

interface Filed {
  number: number;
  revision: number;
  filings: Filing[];
}

/** Each catalogue's shelves, brought up to date by whoever reads them. */
export class Shelves {
  constructor(
    private readonly database: Database,
    private readonly revisedSince: (revision: number, limit: number) => Revised[],
  ) {}

  read<Entry>(catalogue: Catalogue, shelf: string, column: Column, limit?: number): Contents<Entry> {
    const current = this.inSnapshot(() => {
      const edition = this.editionOf(catalogue);
      const behind = !edition || this.revisedSince(edition.revision, 1).length > 0;
      return behind ? null : this.contents<Entry>(edition, shelf, column, limit);
    });
    if (current) return current;

    this.fileBacklog(catalogue);
    // The remainder is filed under the lock, so that the answer is true of one moment.
    return transaction(this.database, () => {
      const edition = this.editionOf(catalogue) ?? this.begin(catalogue);
      this.record(edition, fileAll(catalogue, this.revisedSince(edition.revision, -1)));
      return this.contents<Entry>(edition, shelf, column, limit);
    });
  }

  /** Files whole batches outside the lock, so that a long backlog keeps no writer waiting. */
  private fileBacklog(catalogue: Catalogue): void {
    for (;;) {
      const from = this.editionOf(catalogue)?.revision ?? 0;
      const batch = this.revisedSince(from, BATCH);
      if (batch.length < BATCH) return;
      const filed = fileAll(catalogue, batch);
      transaction(this.database, () => {
        const edition = this.editionOf(catalogue) ?? this.begin(catalogue);
        if (edition.revision === from) this.record(edition, filed);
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

  private editionOf({ name, version }: Catalogue): Edition | undefined {
    return this.database
      .prepare("SELECT id, revision FROM editions WHERE name = ? AND version = ?")
      .get(name, version);
  }

  private begin({ name, version }: Catalogue): Edition {
    const stale = this.database
      .prepare("SELECT id FROM editions WHERE name = ? ORDER BY id DESC LIMIT -1 OFFSET ?")
      .all(name, EDITIONS_KEPT - 1);
    for (const { id } of stale) {
      this.database.prepare("DELETE FROM totals WHERE edition = ?").run(id);
      this.database.prepare("DELETE FROM filings WHERE edition = ?").run(id);
      this.database.prepare("DELETE FROM editions WHERE id = ?").run(id);
    }
    const { lastInsertRowid } = this.database
      .prepare("INSERT INTO editions (name, version, revision) VALUES (?, ?, 0)")
      .run(name, version);
    return { id: Number(lastInsertRowid), revision: 0 };
  }

  private record({ id }: Edition, filed: Filed[]): void {
    const last = filed.at(-1);
    if (!last) return;
    const unfile = this.database.prepare("DELETE FROM filings WHERE edition = ? AND number = ?");
    const file = this.database.prepare(
      "INSERT INTO filings VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET rank = min(rank, excluded.rank)",
    );
    for (const { number, filings } of filed) {
      unfile.run(id, number);
      for (const { shelf, rank, card = null } of filings)
        file.run(id, number, keyOf(shelf), rank, JSON.stringify(card));
    }
    this.database.prepare("UPDATE editions SET revision = ? WHERE id = ?").run(last.revision, id);
  }

  private contents<Entry>({ id }: Edition, shelf: string, column: Column, limit = Infinity): Contents<Entry> {
    const counted = this.database
      .prepare("SELECT total FROM totals WHERE edition = ? AND shelf = ?")
      .get(id, keyOf(shelf));
    const total: number = counted?.total ?? 0;
    // One text to parse, since making an object of each of thousands of rows takes several times as long.
    const page = `SELECT ${column} FROM filings WHERE edition = ? AND shelf = ? ORDER BY rank, number LIMIT ?`;
    const { joined } = this.database
      .prepare(`SELECT group_concat(${column}) AS joined FROM (${page})`)
      .get(id, keyOf(shelf), Math.min(limit, total));
    const entries: Entry[] = JSON.parse(`[${joined ?? ""}]`);
    return { entries, total };
  }
}

/** A shelf may be named after a title, and the driver would cut that at a NUL. */
function keyOf(shelf: string): string {
  return JSON.stringify(shelf);
}

function fileAll(catalogue: Catalogue, batch: Revised[]): Filed[] {
  return batch.map(({ number, revision, thread }) => ({
    number,
    revision,
    filings: thread ? catalogue.file(thread) : [],
  }));
}
