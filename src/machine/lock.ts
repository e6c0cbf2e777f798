import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { busy, type Database, isBusy, takeLock } from "./database.ts";
import { messageOf, Unusable } from "./errors.ts";

const PATIENCE_MS = 60_000;
const LONGEST_PAUSE_MS = 500;

/**
 * Runs `work` while no other caller on this machine, in this process or another, runs under the same
 * path. It is not re-entrant. The lock is the kernel's, taken through SQLite, so it dies with its holder
 * and nobody has to guess whether it is stale.
 */
export async function withLock<T>(
  path: string,
  work: () => Promise<T>,
  patienceMs: number = PATIENCE_MS,
): Promise<T> {
  const started = Date.now();
  let unlock = tryLock(path);
  while (!unlock) {
    const waited = Date.now() - started;
    if (waited >= patienceMs) throw busy(path);
    // A long wait means a long queue, and its polling would take the processor from the holder.
    await sleep(Math.random() * Math.min(10 + waited / 4, LONGEST_PAUSE_MS));
    unlock = tryLock(path);
  }
  try {
    return await work();
  } finally {
    unlock();
  }
}

/** Takes the same kind of lock without waiting, and returns how to free it. Null if another holds it. */
export function tryLock(path: string): (() => void) | null {
  let lock: Database | undefined;
  const unlock = (): void => lock?.close();
  try {
    mkdirSync(dirname(path), { recursive: true });
    // SQLite's own waiting would block the event loop, and the holder may be in this process.
    lock = new DatabaseSync(path, { timeout: 0 });
    takeLock(lock);
    return unlock;
  } catch (error) {
    unlock();
    if (isBusy(error)) return null;
    throw new Unusable(
      "bad-lock",
      `Cannot lock ${path}: ${messageOf(error)}. It should be an empty file in a folder that can be written to.`,
    );
  }
}
