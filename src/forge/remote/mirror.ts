import { join } from "node:path";
import { sha256 } from "../../machine/digest.ts";
import type { Host } from "../../machine/host.ts";
import { withLock } from "../../machine/lock.ts";
import type { Thread } from "../forge.ts";
import { ThreadStore } from "../store.ts";
import type { Service } from "./service.ts";

/** How long a deletion that moves no time stamp can go unnoticed by a list. */
const THOROUGH_EVERY_MS = 3_600_000;
/** A cold start on a large repository holds the others up for this long at most. */
const PATIENCE_MS = 600_000;

interface Progress {
  cursor: unknown;
  thoroughAt: number;
}

/**
 * A disposable copy of a hosted forge's threads. Reading and storing happen under one lock, so that an
 * older read never overwrites a newer one, and the cursor is stored with the threads that it stands for.
 */
export class Mirror {
  readonly store: ThreadStore;
  private readonly lock: string;

  constructor(
    private readonly service: Service,
    private readonly host: Host,
    directory: string,
  ) {
    const file = join(directory, `mirror-${sha256(service.address).slice(0, 16)}.sqlite`);
    this.store = new ThreadStore(file, { disposable: true });
    this.lock = `${file}.reading`;
  }

  get cold(): boolean {
    return this.store.note("progress") === null;
  }

  /** As last seen, or null if it never was. */
  get public(): boolean | null {
    return this.store.note("public");
  }

  set public(seen: boolean) {
    this.store.putNote("public", seen);
  }

  refresh(): Promise<void> {
    const { service, store } = this;
    return this.inTurn(async () => {
      const last = store.note<Progress>("progress");
      const now = this.host.now().getTime();
      const thorough = last === null || Math.abs(now - last.thoroughAt) >= THOROUGH_EVERY_MS;
      const changes = await service.changes(last?.cursor ?? null, store, thorough);
      const progress: Progress = { cursor: changes.cursor, thoroughAt: thorough ? now : last.thoroughAt };
      store.write(() => {
        store.put(changes.threads);
        store.remove(changes.gone);
        if (changes.public !== null) this.public = changes.public;
        store.putNote("progress", progress);
      });
    });
  }

  /** The cursor must be there first: it is what keeps these threads, and those closed later, current. */
  async recall(since: Date): Promise<void> {
    const { service, store } = this;
    if (this.cold) await this.refresh();
    await this.inTurn(async () => {
      if ((store.note<number>("recalled") ?? Infinity) <= since.getTime()) return;
      const closed = await service.closedSince(since);
      store.write(() => {
        store.put(closed);
        store.putNote("recalled", since.getTime());
      });
    });
  }

  reread(number: number): Promise<Thread | null> {
    const { service, store } = this;
    return this.inTurn(async () => {
      const thread = await service.read(number);
      store.write(() => (thread ? store.put([thread]) : store.remove([number])));
      return thread;
    });
  }

  /** Takes in what a write's own reply said, since lists may show it only later. */
  amend(number: number, amended: (held: Thread | null) => Thread | null): Promise<void> {
    const { store } = this;
    return this.inTurn(async () =>
      store.write(() => {
        const thread = amended(store.get(number));
        if (thread) store.put([thread]);
      }),
    );
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    return withLock(this.lock, work, PATIENCE_MS);
  }
}
