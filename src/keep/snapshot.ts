import { setTimeout as sleep } from "node:timers/promises";
import { type Channel, SLOT_BRANCHES } from "../authority/channel.ts";
import type { Thread, ThreadIndex, Threads } from "../forge/forge.ts";
import { StoreFile } from "../forge/local/store-file.ts";
import { FORGES } from "../forge/registry.ts";
import type { StoreContents, StoredPull } from "../forge/thread-store.ts";
import { refOf } from "../git/repository.ts";
import { type GitResult, refsIn } from "../git/run.ts";
import { MERGES } from "../loop/merges.ts";
import { ForgeFailure } from "../machine/errors.ts";

/** A channel at one moment. */
export interface Snapshot {
  /** The object that each full ref name stands for. */
  refs: Map<string, string>;
  contents: StoreContents;
}

const ATTEMPTS = 40;
/** The last two hold work that Remit put aside for its author. */
const KEPT_REFS = ["refs/heads/", "refs/tags/", "refs/remit/runs/", "refs/remit/replaced/"];

const EVERY: ThreadIndex = { name: "every", version: "1", entriesOf: () => [{ indexKey: "every", rank: 0 }] };

/**
 * If no branch has moved from before the threads were read until after, both are from the same moment. That is a
 * state which a crash could have left, and every command can go on from one. So no writer has to wait.
 */
export async function snapshotOf(channel: Channel): Promise<Snapshot> {
  const take = FORGES[channel.manifest.forge].hosted ? hostedSnapshot : localSnapshot;
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    const snapshot = await take(channel);
    if (snapshot) return snapshot;
    await sleep(Math.random() * 10 * attempt);
  }
  throw new ForgeFailure("busy", "The branches kept moving while the threads were read. Try again.");
}

/** Those that the mirror holds, by number. */
export function everyThread(threads: Threads): Thread[] {
  return threads.lookup(EVERY, "every").numbers.flatMap((number) => threads.get(number) ?? []);
}

async function localSnapshot(channel: Channel): Promise<Snapshot | null> {
  await (await channel.forge()).threads();
  const store = new StoreFile(channel.repository).current();
  const list = (): GitResult =>
    channel.repository.run(["for-each-ref", "--format=%(objectname)%09%(refname)", ...KEPT_REFS]);
  const before = list();
  let isUnmoved = false;
  const contents = store.contents(() => {
    isUnmoved = list().stdout.equals(before.stdout);
  });
  return isUnmoved ? { refs: refsIn(before), contents } : null;
}

async function hostedSnapshot(channel: Channel): Promise<Snapshot | null> {
  const { repository, branches, defaultBranch } = channel;
  const forge = await channel.forge();
  await forge.recall(new Date(0));
  const labels = await forge.labels();

  const names = [...refsIn(repository.run(["ls-remote", "--heads", "origin"])).keys()].map((ref) =>
    ref.slice(refOf("").length),
  );
  await branches.read([...new Set([...names, ...SLOT_BRANCHES])]);
  const refs = new Map(
    names.flatMap((name) => (branches.head(name) ? [[refOf(name), `${branches.head(name)}`]] : [])),
  );
  const merges = new Map(MERGES.ever(channel.state.view()).map((merge) => [merge.pull, merge]));
  const threads = everyThread(await forge.threads());
  // Reading a forge takes long, so only the branches that have to agree with the threads are compared.
  const shared = [defaultBranch, ...SLOT_BRANCHES];
  await branches.read(shared);
  if (shared.some((name) => branches.head(name) !== (refs.get(refOf(name)) ?? null))) return null;

  const pulls = threads.flatMap(({ number, pull }): StoredPull[] => {
    const merge = merges.get(number);
    const tip = merge?.commit ?? (pull?.fork === false ? refs.get(refOf(pull.head)) : undefined);
    if (!pull || !tip) return [];
    return [
      { number, head: pull.head, base: pull.base, tip, mergedAs: merge?.as ?? (pull.merged ? tip : null) },
    ];
  });
  return { refs, contents: { threads, pulls, labels, notes: {} } };
}
