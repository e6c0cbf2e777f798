import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseAnswer } from "../authority/answers/answer-file.ts";
import { USES } from "../authority/answers/use.ts";
import { type Channel, STATE_BRANCH } from "../authority/channel.ts";
import { signingApprover } from "../authority/keys/approver.ts";
import { openChannel } from "../authority/open.ts";
import { sealFilesIn } from "../authority/seals/archive.ts";
import { highestFileOf } from "../authority/seals/moves.ts";
import { changePin } from "../authority/seals/pin.ts";
import { BACKUP, describeRestoration, RESTORED, restorationIn } from "../authority/seals/restored.ts";
import { stewardOf } from "../channel/manifest/manifest.ts";
import { numberIn, StoreFile } from "../forge/local/store-file.ts";
import { commitToBranch } from "../git/land.ts";
import { refOf } from "../git/repository.ts";
import { slotWrite } from "../git/slots.ts";
import { sha256 } from "../machine/digest.ts";
import { messageOf, Refused, Unusable } from "../machine/errors.ts";
import type { Host } from "../machine/host.ts";
import { unpack } from "./backup-file.ts";
import { highestIn, lossMarker } from "./lost-threads.ts";

export interface Restored {
  directory: string;
  /** When the backup was made. */
  time: string;
  threads: number;
  /** Why it grants nothing yet. */
  stopped: string[];
}

/** Makes a repository from a backup, in a folder that is new or empty. If that fails, the folder is as it was. */
export async function restore(host: Host, file: string, directory: string): Promise<Restored> {
  const existed = existsSync(directory);
  if (existed && (!statSync(directory).isDirectory() || readdirSync(directory).length > 0))
    throw new Unusable(
      "not-empty",
      `${directory} is not an empty folder. Name a new one. To put back only lost threads, run remit recover --from FILE there.`,
    );
  try {
    mkdirSync(directory, { recursive: true });
  } catch (error) {
    throw new Unusable("unwritable-file", `Cannot make ${directory}: ${messageOf(error)}`);
  }
  try {
    const { repository, contents, branch, time } = unpack(host, file, directory);
    const store = new StoreFile(repository);
    store.replace(contents, "replaced");
    repository.git(["symbolic-ref", "HEAD", refOf(branch)]);
    repository.git(["reset", "--quiet", "--hard"]);
    const channel = await openChannel(host, directory);
    refuseIfMovedSince(channel, file);
    skipLaterNumbers(channel, store, highestIn(contents));
    pinUnlessPinned(channel);
    return { directory, time, threads: contents.threads.length, stopped: channel.authority.stopped };
  } catch (error) {
    for (const path of existed ? readdirSync(directory).map((name) => join(directory, name)) : [directory])
      rmSync(path, { recursive: true, force: true });
    throw error;
  }
}

/** `recover` would put the move's seal back, and then hide every hold and verdict that belongs to these threads. */
function refuseIfMovedSince({ authority, repository, branches, defaultBranch }: Channel, file: string): void {
  // The authority includes the later seals that this machine has kept.
  const move = authority.seals.findLast(({ moved }) => moved);
  const files = move ? sealFilesIn(repository, branches.head(defaultBranch)) : [];
  if (move && !files.some(({ bytes }) => sha256(bytes) === move.hash))
    throw new Refused(
      "before-move",
      `${file} is from before the channel moved at ${move.time}, and its numbers mean other threads now. Restore a later backup. ` +
        "If there is none, set REMIT_HOME to an empty folder, and go on there.",
    );
}

/** Agents and people may still cite the threads that were opened after the backup. */
function skipLaterNumbers(channel: Channel, store: StoreFile, kept: number): void {
  const { host, manifest } = channel;
  const given = numberIn(highestFileOf(channel)) ?? 0;
  if (given <= kept) return;
  const marker = lossMarker(kept + 1, given, stewardOf(manifest).id, host.now().toISOString());
  store.unchecked().put([marker]);
  store.noteNumbers();
  host.notice(`warning: ${marker.body} Their numbers are not used again.`);
}

/** A stopped channel is not pinned as a rule. Without this, rewinding one commit would lift the stop unseen. */
function pinUnlessPinned({
  authority: { root, seal },
  stateDirectory,
  defaultBranch: branch,
  branches,
}: Channel): void {
  const head = branches.head(STATE_BRANCH);
  if (root === null || seal === null || head === null) return;
  changePin(
    stateDirectory,
    (pin) => pin ?? { format: 1, branch, root, seal, slots: { [STATE_BRANCH]: head }, unchecked: true },
  );
}

/** A channel with no seal has no fresh start, so its approvals are spent one by one. False if it was not restored. */
export async function resumeUnsealed(
  channel: Channel,
  as: string | undefined,
  confirm: (text: string) => Promise<void>,
): Promise<boolean> {
  const { authority, repository, branches, host } = channel;
  const restoration = authority.root === null && restorationIn(channel.state.whole(), authority);
  if (!restoration) return false;
  const approver = signingApprover(channel, as);
  await confirm(`${describeRestoration(restoration)} Going on voids every unused approval.`);
  const use = { format: 1, by: approver.id, time: host.now().toISOString() };
  const uses = channel.answers
    .unchecked()
    .everUnder("answers")
    .flatMap(({ content }) => parseAnswer(content) ?? [])
    .filter((file) => file.action !== null && !USES.wasWritten(channel.state.whole(), file))
    .map((file) => USES.put(file, use));
  const write = slotWrite(approver, "go on from a backup", RESTORED.remove(BACKUP), ...uses);
  await commitToBranch(repository, branches, STATE_BRANCH, () => write);
  return true;
}
