import { type Channel, SLOT_BRANCHES } from "../../authority/channel.ts";
import { requireApproverKey, signAsApprover, signingApprover } from "../../authority/keys/approver.ts";
import type { CopyKey } from "../../authority/keys/copy.ts";
import { signerOf } from "../../authority/keys/sshsig.ts";
import { requireRunning } from "../../authority/open.ts";
import type { Approval } from "../../authority/seals/approval.ts";
import { isQuorum } from "../../authority/seals/quorum.ts";
import { type Sealing, seal } from "../../authority/seals/sealing.ts";
import { labelsOf } from "../../channel/generated/labels.ts";
import { MOVED_TO, StoreFile } from "../../forge/local/store-file.ts";
import { FORGES, type ForgeKind } from "../../forge/registry.ts";
import { labelKey, type StoreContents, type ThreadStore } from "../../forge/thread-store.ts";
import { OriginBranches } from "../../git/origin-branches.ts";
import { Repository } from "../../git/repository.ts";
import { ForgeFailure, Refused, RemitError, Unusable } from "../../machine/errors.ts";
import type { Host } from "../../machine/host.ts";
import { tryRunLock } from "../run-lock.ts";
import { Copier, labelFor } from "./copies.ts";
import { formerOf, keepThreads, type Moved, THREADS_BRANCH } from "./former.ts";
import { generateAgain } from "./generated.ts";
import { holdAgain } from "./holds.ts";
import { linkAgain } from "./links.ts";
import { originalsOf } from "./originals.ts";
import { begunIn, copyKeyOf, dropCopyKey, moveApproval, unsealed } from "./statement.ts";
import { push, type Target, targetOf } from "./target.ts";
import { refuseUnfinished } from "./unfinished.ts";

export interface MoveRequest {
  as: string | undefined;
  to: ForgeKind;
  /** `owner/name`, if origin's address does not say it. */
  repository: string | undefined;
  /** Becomes the manifest's `task_label`, and the copy of every task gets it. */
  taskLabel?: string | undefined;
  confirm(channel: Channel, approval: Approval, effects: string[]): Promise<void>;
}

export interface Move {
  /** `pending` waits for other approvers, and nothing has been copied. */
  state: "moved" | "pending";
  repository: string;
  waitingFor: string[];
  moved: Moved[];
}

const PASSES = 5;

/**
 * Takes a local channel to a hosted forge. The channel stays local, and works, until the seal is committed, which
 * comes after everything has been copied. So a move that is cut short has lost nothing, and is simply run again.
 */
export async function move(
  host: Host,
  start: string,
  open: () => Promise<Channel>,
  request: MoveRequest,
): Promise<Move> {
  const channel = await open().catch(async (error) => {
    if (!(error instanceof RemitError) || error.code !== "unpublished" || !(await pushSeal(host, start)))
      throw error;
    return open();
  });
  if (FORGES[channel.manifest.forge].hosted) return arrived(channel, request);

  const unlock = tryRunLock(channel);
  if (!unlock)
    throw new Refused("running", "remit run, or another move, is at work on this channel. Stop it first.");
  try {
    const sealing = await signAndCopy(channel, request);
    if (sealing.state !== "sealed")
      return { state: "pending", repository: sealing.name, waitingFor: sealing.waitingFor, moved: [] };
  } finally {
    unlock();
  }
  await pushSeal(host, start);
  return arrived(await open(), request);
}

async function signAndCopy(channel: Channel, request: MoveRequest): Promise<Sealing & { name: string }> {
  const { authority, manifest, repository, defaultBranch } = channel;
  if (authority.root === null) throw unsealed();
  const approver = signingApprover(channel, request.as);
  requireApproverKey(channel, approver);
  const file = new StoreFile(repository);
  // An earlier move may have ended between closing the store and sealing.
  if (begunIn(repository)) file.readable()?.putNote(MOVED_TO, null);
  requireRunning(authority);
  await refuseUnfinished(channel);
  const target = await targetOf(channel, request.to, request.repository, approver);
  const { name, origin } = target;

  const key = copyKeyOf(channel);
  const approval = moveApproval(
    channel,
    approver,
    { kind: request.to, name, taskLabel: request.taskLabel },
    key,
  );
  const { signedBy, statement, text } = approval;
  if (!signedBy.includes(approver.id))
    await request.confirm(channel, approval, effectsOf(channel, request, target));
  if (!isQuorum(manifest, [...new Set([...signedBy, approver.id])]))
    return { ...(await seal(channel, approval)), name };
  // Nothing leaves this machine without the signatures. The last is held back until all has arrived.
  const signature = await signAsApprover(channel, "remit-seal", text);
  const signer = signerOf(signature, "remit-seal", text) ?? "";
  if (!approver.keys.includes(signer))
    throw new Refused(
      "wrong-key",
      `The signature that REMIT_KEY gave does not verify as ${approver.name}'s.`,
    );

  await push(origin, repository.heads([defaultBranch]));
  const store = file.current();
  const { contents, moved } = await copyAndClose(channel, store, target, key, request);
  try {
    await keepThreads(channel, approver, key.x, contents, moved);
    await push(origin, repository.heads([THREADS_BRANCH, ...SLOT_BRANCHES]));
    const heads = repository.heads(SLOT_BRANCHES);
    if (SLOT_BRANCHES.some((branch) => heads.get(branch) !== statement.slots[branch])) throw overtaken();
    const signed = { ...channel, remoteKey: { key: signer, sign: async () => signature } };
    return { ...(await seal(signed, approval)), name };
  } catch (error) {
    store.putNote(MOVED_TO, null);
    throw error;
  }
}

/** Copies until nothing has changed meanwhile, and in that same moment closes the store to every writer. */
async function copyAndClose(
  channel: Channel,
  store: ThreadStore,
  { forge }: Target,
  key: CopyKey,
  { to, taskLabel }: MoveRequest,
): Promise<{ contents: StoreContents; moved: Moved[] }> {
  const defined = new Set((await forge.labels()).map(({ name }) => labelKey(name)));
  const labels = [...store.labels(), ...labelsOf(channel.manifest)]
    .flatMap((label) => labelFor(label.name).map((name) => ({ ...label, name })))
    .filter(({ name }) => !defined.has(labelKey(name)));
  await forge.defineLabels([...new Map(labels.map((label) => [labelKey(label.name), label])).values()]);

  for (let pass = 0; pass < PASSES; pass++) {
    const revision = store.revision();
    const contents = store.contents();
    const now = await channel.reopen();
    if (pass > 0) await refuseUnfinished(now);
    const numbers = await new Copier(forge, key, (line) => channel.host.notice(line)).copy(
      await originalsOf(now, contents.threads, to, taskLabel),
    );
    const closed = store.write(() => {
      if (store.revision() === revision) store.putNote(MOVED_TO, to);
      return store.revision() === revision;
    });
    if (closed) return { contents, moved: [...numbers].map(([from, to]) => ({ from, to })) };
  }
  throw overtaken();
}

/** The last step, which a crash can leave undone. False if no move has begun here. */
async function pushSeal(host: Host, start: string): Promise<boolean> {
  const repository = Repository.find(start, host);
  const [begun, origin] = repository ? [begunIn(repository), OriginBranches.of(repository)] : [];
  if (!repository || !begun || !origin) return false;
  await push(origin, repository.heads([begun.branch]));
  return true;
}

async function arrived(channel: Channel, { as, to }: MoveRequest): Promise<Move> {
  const { manifest, repository, defaultBranch } = channel;
  const former = manifest.forge === to && (await formerOf(channel));
  if (!former)
    throw new Unusable(
      "not-local",
      `This channel is on ${FORGES[manifest.forge].title}, and only a local one moves. A restored backup is local: see remit backup.`,
    );
  if (begunIn(repository)) {
    const approver = signingApprover(channel, as);
    await holdAgain(channel, approver, former);
    await linkAgain(channel, approver, former.moved);
    await generateAgain(channel, approver);
    // So that git pull follows the merges, which now happen on the forge.
    repository.git(["config", `branch.${defaultBranch}.remote`, "origin"]);
    repository.git(["config", `branch.${defaultBranch}.merge`, `refs/heads/${defaultBranch}`]);
    dropCopyKey(repository);
  }
  return { state: "moved", repository: manifest.repository, waitingFor: [], moved: former.moved };
}

function effectsOf(
  { manifest }: Channel,
  { to, taskLabel }: MoveRequest,
  { name, issues, public: isPublic }: Target,
): string[] {
  const readers = isPublic ? "is public, so everyone can read them" : "is private";
  return [
    `This pushes the channel to origin, and copies every thread to ${name} on ${FORGES[to].title}, which ${readers}.`,
    "The threads get new numbers, and open decisions are asked again there. Each hold is signed again, as yours.",
    ...(issues > 0 && (taskLabel ?? manifest.loop.taskLabel) === null
      ? [
          `Its own open issues (${issues}) become tasks. To keep them from the agents, run this with: --task-label agent`,
        ]
      : []),
  ];
}

function overtaken(): ForgeFailure {
  return new ForgeFailure(
    "busy",
    "The channel was in use while it was copied, so it has not moved. Stop the agents, and run this again.",
  );
}
