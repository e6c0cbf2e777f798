import * as v from "valibot";
import type { Channel } from "../authority/channel.ts";
import { can, type Participant } from "../channel/participant.ts";
import { makeMerge } from "../git/merge.ts";
import { type SlotView, slotPath } from "../git/slots.ts";
import { type Desk, openDesk } from "./board.ts";
import { type Dossier, readDossier, type Setback, setbackPath } from "./dossier.ts";
import { atHead, type Fault, gateFaults, listOf } from "./gate.ts";
import { leasePath, leasesIn } from "./leases.ts";
import { markClaim } from "./marks.ts";
import { type Runner, requireRole } from "./runner.ts";
import { askAbout } from "./sanctions.ts";
import { Commit, recordsIn, slotWrite } from "./slot-file.ts";
import { passesTest } from "./test-run.ts";
import type { Standing } from "./verdicts.ts";

/** Ties a commit of the default branch to the head that was reviewed, which a squash would hide. */
const MergeFile = v.object({
  format: v.literal(1),
  pull: v.number(),
  branch: v.string(),
  commit: Commit,
  as: Commit,
});
export type MergeFile = v.InferOutput<typeof MergeFile>;

export interface Merged {
  merged: boolean;
  /** Every condition that fails. */
  reasons: Fault[];
  commit: string;
  verdicts: Pick<Standing, "by" | "colour" | "approves" | "proof">[];
  /** The thread that asks the approvers about its protected paths. */
  decision: number | null;
}

export function mergesIn(view: SlotView): MergeFile[] {
  return recordsIn(MergeFile, view.everUnder("merges"));
}

/** Merges exactly the commit that passed the gate, closes its task and frees the claim. */
export async function merge(
  opened: Channel,
  runner: Runner,
  number: number,
  dryRun: boolean,
): Promise<Merged> {
  const { participant } = runner;
  const look = async (channel: Channel): Promise<{ desk: Desk; pull: Dossier; reasons: Fault[] }> => {
    requireRole(channel, runner, "loop.merge", ["merger"]);
    const desk = await openDesk(channel, await channel.forge(participant));
    const pull = await readDossier(desk, number);
    return { desk, pull, reasons: gateFaults(desk.board, pull) };
  };
  let { desk, pull, reasons } = await look(opened);
  const result = (merged: boolean, faults: Fault[], decision: number | null = null): Merged => {
    const verdicts = atHead(pull).map(({ by, colour, approves, proof }) => ({ by, colour, approves, proof }));
    return { merged, reasons: faults, commit: pull.commit, verdicts, decision };
  };
  if (pull.state === "merged") {
    if (!dryRun) await finishMerge(desk, participant, number);
    return result(true, []);
  }

  const tested = await testFaults(desk.channel, participant, pull);
  if (tested !== null) {
    // A test takes time, in which a red, a hold or a new seal may have come.
    const { commit } = pull;
    ({ desk, pull, reasons } = await look(await desk.channel.reopen()));
    reasons.push(
      ...(pull.commit === commit
        ? tested
        : [{ condition: "checks" as const, text: "its head moved while it was tested" }]),
    );
    if (!dryRun && pull.commit === commit && tested[0])
      await recordSetback(desk, participant, pull, "test", tested[0].text);
  }
  const asks =
    !dryRun &&
    reasons.length === 1 &&
    reasons[0]?.condition === "protected" &&
    pull.permission.sanction === "unanswered";
  if (dryRun || reasons.length > 0)
    return result(false, reasons, asks ? await askPermission(desk, participant, pull) : null);

  const outcome = await desk.forge.merge(number, { commit: pull.commit, title: titleOf(number) });
  if (outcome.outcome !== "merged") {
    const text = `the forge did not merge it: ${outcome.why}`;
    if (outcome.outcome === "blocked") await recordSetback(desk, participant, pull, "forge", text);
    return result(false, [{ condition: "forge", text }]);
  }
  await finishMerge(desk, participant, number);
  return result(true, []);
}

/** What follows a merge. The claim goes last, so that until then it says that something is left to do. */
export async function finishMerge(desk: Desk, actor: Participant, number: number): Promise<void> {
  const { channel, forge, board } = desk;
  const claim = [...board.leases.values()].find(({ pull }) => pull === number);
  const pull = await forge.pull(number);
  if (pull?.state !== "merged") return;
  // Merging again merges nothing, and names the commit that the first merge made.
  const again = await forge.merge(number, { commit: pull.commit, title: titleOf(number) });
  const task = claim ? await forge.thread(claim.number) : null;
  if (task) await markClaim(desk, actor, task, null);
  if (task?.state === "open" && !can(actor, "issues.close")) return;
  if (task?.state === "open") await forge.close(task.number, "completed");

  const path = slotPath("merges", `${number}`);
  const file = {
    format: 1,
    pull: number,
    branch: pull.head,
    commit: pull.commit,
    as: again.outcome === "merged" ? again.commit : pull.commit,
  };
  await channel.state.write((view) => {
    const done = [...leasesIn(view).values()].filter(
      (lease) => lease.number === number || lease.pull === number,
    );
    const files = done.map((lease): [string, object | null] => [leasePath(lease.number), null]);
    if (view.versions(path).length === 0) files.push([path, file]);
    return {
      result: null,
      ...(files.length > 0 && { write: slotWrite(actor, `merge #${number}`, ...files) }),
    };
  });
}

function titleOf(number: number): string {
  return `Merge pull request #${number}`;
}

/** Where the forge reports no check, the test command is run on what the merge would give. Null if none ran. */
async function testFaults(channel: Channel, merger: Participant, pull: Dossier): Promise<Fault[] | null> {
  const {
    repository,
    manifest: {
      loop: { test },
    },
  } = channel;
  if (test === null || pull.checks?.length !== 0 || pull.state !== "open" || pull.fork) return null;
  const merged = makeMerge(repository, pull.target.commit, pull.commit, {
    message: "Trial merge",
    author: merger,
  });
  const passes = await passesTest(channel, test, merged ?? pull.commit);
  return passes ? [] : [{ condition: "checks", text: `the test command fails once it is merged: ${test}` }];
}

async function recordSetback(
  { channel }: Desk,
  merger: Participant,
  pull: Dossier,
  cause: Setback["cause"],
  why: string,
): Promise<void> {
  if (pull.setback?.cause === cause) return;
  const time = channel.host.now().toISOString();
  const setback: Setback = { format: 1, commit: pull.commit, base: pull.target.commit, time, cause, why };
  const write = slotWrite(merger, `could not merge #${pull.number}`, [setbackPath(pull.head), setback]);
  await channel.state.write(() => ({ result: null, write }));
}

function askPermission({ channel }: Desk, merger: Participant, pull: Dossier): Promise<number> {
  const { number, commit, protectedPaths, permission } = pull;
  const question = `Merge #${number} at ${commit.slice(0, 12)}? It passed review, and changes protected paths: ${listOf(protectedPaths)}`;
  return askAbout(channel, merger, permission, { question, re: number });
}
