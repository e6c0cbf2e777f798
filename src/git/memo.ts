import { MIB } from "../machine/files.ts";

const MOST_BYTES = 16 * MIB;
const ENTRY_BYTES = 200;
/** Git may prune an object that no ref holds, so a process that stays up asks again. */
const LIFE_MS = 600_000;

export function keyOf(question: string, ids: string[]): string {
  return [question, ...ids].join(" ");
}

/**
 * What git has said about given objects, which never changes. A key holds full ids, and no name of a ref.
 * Whoever is given a value shares it with later callers, and must not change it.
 */
export class Memo {
  private readonly values = new Map<string, unknown>();
  private bytes = 0;
  private since = Date.now();

  get<T>(key: string): T | undefined {
    if (Date.now() - this.since > LIFE_MS) this.clear();
    return this.values.get(key) as T | undefined;
  }

  set<T>(key: string, value: T, bytes = 0): T {
    if (bytes > MOST_BYTES / 2) return value;
    if (this.bytes + bytes > MOST_BYTES) this.clear();
    this.bytes += ENTRY_BYTES + bytes;
    this.values.set(key, value);
    return value;
  }

  clear(): void {
    this.values.clear();
    this.bytes = 0;
    this.since = Date.now();
  }
}
