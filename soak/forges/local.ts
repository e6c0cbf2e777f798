import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { git } from "../git.ts";
import type { RawForge } from "./forge.ts";

type Database = InstanceType<typeof DatabaseSync>;

interface Stored {
  number: number;
  title: string;
  body: string;
  state: "open" | "closed";
  comments: { id: string; body: string }[];
}

const SQLITE_BUSY = 5;
const PUT = "REPLACE INTO threads VALUES (?, (SELECT coalesce(max(revision), 0) + 1 FROM threads), ?, ?)";

/** Runs `work` under the write lock of the threads' database. SQLite's own waiting would stop the whole soak. */
export async function holdingThreads<T>(
  origin: string,
  work: (database: Database) => T,
): Promise<Awaited<T>> {
  for (; ; await sleep(20)) {
    const database = new DatabaseSync(join(origin, ".git/remit/threads.sqlite"), { timeout: 0 });
    try {
      database.exec("BEGIN IMMEDIATE");
      const result = await work(database);
      database.exec("COMMIT");
      return result;
    } catch (error) {
      if (((error as { errcode?: number }).errcode ?? 0) % 256 !== SQLITE_BUSY) throw error;
    } finally {
      database.close();
    }
  }
}

/** Here the token is the right to write the repository, and the database in it. */
export async function localForge(scratch: string): Promise<RawForge> {
  const origin = join(scratch, "repository");
  await git(scratch, "init", "-q", "-b", "main", origin);
  await git(origin, "config", "receive.denyCurrentBranch", "ignore");

  const put = (database: Database, number: number, thread: Stored | null): void => {
    database.prepare(PUT).run(number, +(thread?.state === "open"), JSON.stringify(thread));
  };
  const get = (database: Database, number: number): Stored =>
    JSON.parse(database.prepare("SELECT thread FROM threads WHERE number = ?").get(number).thread);
  const change = (number: number, changed: (thread: Stored) => Stored | null): Promise<void> =>
    holdingThreads(origin, (database) => put(database, number, changed(get(database, number))));
  const posted = (body: string) => ({
    author: "dana",
    editors: null,
    body,
    createdAt: new Date().toISOString(),
  });

  return {
    name: "dana/channel",
    origin,
    hosted: null,
    threads: () =>
      holdingThreads(origin, (database) =>
        database
          .prepare("SELECT thread FROM threads WHERE thread <> 'null'")
          .all()
          .map(({ thread }): Stored => JSON.parse(thread))
          .map((it) => ({ ...it, open: it.state === "open", comments: it.comments.map(({ body }) => body) })),
      ),
    post: (number) => holdingThreads(origin, (database) => get(database, number)),
    open: (title, body) =>
      holdingThreads(origin, (database): number => {
        const { number } = database.prepare("SELECT max(number) + 1 AS number FROM threads").get();
        const blank = { kind: "issue", closedAs: null, labels: [], assignees: [], url: `#${number}` };
        put(database, number, { ...blank, ...posted(body), number, title, state: "open", comments: [] });
        return number;
      }),
    comment: (number, body) =>
      change(number, (thread) => ({
        ...thread,
        comments: [...thread.comments, { ...posted(body), id: `${number}.x${thread.comments.length}` }],
      })),
    edit: (number, body) => change(number, (thread) => ({ ...thread, body })),
    close: (number) => change(number, (thread) => ({ ...thread, state: "closed" })),
    remove: (number) => change(number, () => null),
    stop: async () => [],
  };
}
