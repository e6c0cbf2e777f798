import { join } from "node:path";
import type { Channel } from "../authority/channel.ts";
import { readCache, writeCache } from "../machine/cache.ts";
import { sha256 } from "../machine/digest.ts";
import { privateFolder } from "../machine/private-folder.ts";
import { anonymousEnvironment } from "./trees/environment.ts";

// The trees that have passed on this machine. Losing one costs a test, and a false one would let anything merge.

const MOST_KEPT = 1000;

/** Names a tree with all else that decides its test. Whoever brings a PATH of their own vouches only to themselves. */
export function testKey({ manifest, host }: Channel, tree: string): string {
  const { setup, test, testMinutes } = manifest.loop;
  const env = Object.entries(anonymousEnvironment(host.env, "")).sort();
  return sha256(JSON.stringify([tree, setup, test, testMinutes, manifest.sandbox, env]));
}

export function passedKeys(channel: Channel): string[] {
  const file = memoryOf(channel);
  return (file && readCache<string[]>(file, [])) || [];
}

/** A tree that fails is forgotten, however often it has passed. */
export function rememberTest(channel: Channel, key: string, passed: boolean): void {
  const [file, known] = [memoryOf(channel), passedKeys(channel)];
  if (!file || known.includes(key) === passed) return;
  writeCache(file, [], passed ? [...known, key].slice(-MOST_KEPT) : known.filter((it) => it !== key));
}

function memoryOf({ host, stateDirectory }: Channel): string | null {
  const folder = privateFolder(host.env, "remit-tested");
  return folder && join(folder, sha256(stateDirectory).slice(0, 16));
}
