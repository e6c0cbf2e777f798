import type { Changes, Known } from "../remote/service.ts";
import type { Client } from "./client.ts";
import { readNumbered, readOpen } from "./threads.ts";
import { COMMENT_LIST, type Sighting, THREAD_LIST, type Watched, watch } from "./watch.ts";

export interface Cursor {
  threads: Sighting;
  comments: Sighting;
  /** Changes that a list showed, and that GraphQL had not caught up with. They are read again. */
  owed: Watched["changed"];
}

/** Two conditional REST lists say which threads have changed, and GraphQL reads those whole. */
export async function changesSince(
  client: Client,
  cursor: Cursor | null,
  known: Known,
  thorough: boolean,
): Promise<Changes> {
  // The lists come first, so that whatever changes during the reads shows in them next time.
  const threads = await watch(client.api, client.root, THREAD_LIST, cursor?.threads ?? null);
  const comments = await watch(client.api, client.root, COMMENT_LIST, cursor?.comments ?? null);
  const shown = [...threads.changed, ...comments.changed];
  const owed = cursor?.owed ?? [];

  const open = thorough ? await readOpen(client) : null;
  const doubted = [...shown, ...owed].map(({ number }) => number).concat(open ? known.openNumbers() : []);
  const due = [...new Set(doubted)].filter((number) => !open?.stamps.has(number));
  const read = await readNumbered(client, due);

  const stamps = new Map([...(open?.stamps ?? []), ...read.stamps]);
  const awaited = [...shown, ...(thorough ? [] : owed)];
  const behind = awaited.filter(({ number, stamp }) => (stamps.get(number) ?? "") < stamp);
  return {
    threads: [...(open?.threads ?? []), ...read.threads],
    gone: due.filter((number) => !stamps.has(number) && !behind.some((it) => it.number === number)),
    public: read.public ?? open?.public ?? null,
    cursor: {
      threads: threads.sighting,
      comments: comments.sighting,
      owed: behind.map(({ number, stamp }) => ({ number, stamp })),
    } satisfies Cursor,
  };
}
