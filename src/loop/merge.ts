import { join } from "node:path";
import type { Channel } from "../authority/channel.ts";
import type { Participant } from "../channel/participant.ts";
import { makeMerge } from "../git/merge.ts";
import { NotYet } from "../machine/errors.ts";
import { withLock } from "../machine/lock.ts";
import { type Desk, openDesk } from "./board.ts";
import { type Dossier, readDossier, type Setback, setbackPath } from "./dossier.ts";
import { atHead, type Fault, gateFaults, listOf } from "./gate.ts";
import { finishMerge, mergeTitle } from "./merges.ts";
import { type Runner, requireRole } from "./runner.ts";
import { askAbout } from "./sanctions.ts";
import { slotWrite } from "./slot-file.ts";
import { passesTest } from "./test-run.ts";
import type { Standing } from "./verdicts.ts";

export interface Merged {
  merged: boolean;
  /** Every condition that fails. */
  reasons: Fault[];
  commit: string;
  verdicts: Pick<Standing, "by" | "colour" | "approves" | "proof">[];
  /** The thread that asks the approvers about its protected paths. */
  decision: number | null;
}

interface Sight {
  desk: Desk;
  pull: Dossier;
}

type Failure = Pick<Setback, "cause" | "why">;

const ATTEMPTS = 5;

/** Merges exactly the commit that passed the gate, closes its task and frees the claim. */
export async function merge(
  channel: Channel,
  runner: Runner,
  number: number,
  dryRun: boolean,
): Promise<Merged> {
  const { participant } = runner;
  let seen = await look(channel, runner, number);
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const trial = seen.pull;
    const halted = seen.desk.board.halt !== null;
    const failure = halted ? null : await failureOfTest(seen.desk.channel, participant, trial);
    // A test takes time, in which a red, a hold, a seal or another merge may have come.
    const outcome = await withLock(join(channel.branches.lockDirectory, "gate"), async () => {
      seen = await look(await channel.reopen(), runner, number);
      const { pull } = seen;
      const moved = pull.commit !== trial.commit || pull.target.commit !== trial.target.commit;
      const untried = !isTested(channel, trial) || (halted && !seen.desk.board.halt);
      if ((moved || untried) && isTested(seen.desk.channel, pull)) return null;
      return pass(seen, participant, failure, dryRun);
    });
    if (outcome) return outcome;
  }
  throw new NotYet(
    "busy",
    `#${number} or ${channel.defaultBranch} moved during each of ${ATTEMPTS} test runs. Try again.`,
  );
}

async function look(channel: Channel, runner: Runner, number: number): Promise<Sight> {
  requireRole(channel, runner, "loop.merge", ["merger"]);
  const desk = await openDesk(channel, await channel.forge(runner.participant));
  return { desk, pull: await readDossier(desk, number) };
}

async function pass(
  { desk, pull }: Sight,
  merger: Participant,
  failure: Failure | null,
  dryRun: boolean,
): Promise<Merged> {
  const { number, commit, state, permission } = pull;
  const verdicts = atHead(pull).map(({ by, colour, approves, proof }) => ({ by, colour, approves, proof }));
  const refused: Merged = { merged: false, reasons: [], commit, verdicts, decision: null };
  const reasons = state === "merged" ? [] : gateFaults(desk.board, pull);
  if (failure && state !== "merged") reasons.push({ condition: "checks", text: failure.why });
  if (dryRun) return { ...refused, merged: state === "merged", reasons };
  if (failure && state === "open") await recordSetback(desk, merger, pull, failure);
  const asks =
    reasons.length === 1 && reasons[0]?.condition === "protected" && permission.sanction === "unanswered";
  if (reasons.length > 0)
    return { ...refused, reasons, decision: asks ? await askPermission(desk, merger, pull) : null };

  const outcome = await desk.forge.merge(number, { commit, title: mergeTitle(number) });
  if (outcome.outcome === "merged") {
    await finishMerge(desk, merger, number);
    return { ...refused, merged: true };
  }
  const why = `the forge did not merge it: ${outcome.why}`;
  if (outcome.outcome === "blocked") await recordSetback(desk, merger, pull, { cause: "forge", why });
  return { ...refused, reasons: [{ condition: "forge", text: why }] };
}

/** Where the forge reports no check, the test command stands in. */
function isTested({ manifest }: Channel, { checks, empty }: Dossier): boolean {
  return manifest.loop.test !== null && checks?.length === 0 && !empty;
}

/** It is run on what the merge would give. */
async function failureOfTest(channel: Channel, merger: Participant, pull: Dossier): Promise<Failure | null> {
  const { test } = channel.manifest.loop;
  const { target, commit } = pull;
  if (test === null || !isTested(channel, pull)) return null;
  const merged = makeMerge(channel.repository, target.commit, commit, {
    message: "Trial merge",
    author: merger,
  });
  if (await passesTest(channel, test, merged ?? commit)) return null;
  return (await passesTest(channel, test, target.commit))
    ? { cause: "test", why: `the test command fails once it is merged: ${test}` }
    : { cause: "inherited", why: `the test command fails, as it does on ${target.branch}: ${test}` };
}

async function recordSetback(
  { channel }: Desk,
  merger: Participant,
  pull: Dossier,
  failure: Failure,
): Promise<void> {
  if (pull.setback?.cause === failure.cause) return;
  const time = channel.host.now().toISOString();
  const setback: Setback = { format: 1, commit: pull.commit, base: pull.target.commit, time, ...failure };
  const write = slotWrite(merger, `could not merge #${pull.number}`, [setbackPath(pull.head), setback]);
  await channel.state.write(() => ({ result: null, write }));
}

function askPermission({ channel }: Desk, merger: Participant, pull: Dossier): Promise<number> {
  const { number, commit, protectedPaths, permission } = pull;
  const question = `Merge #${number} at ${commit.slice(0, 12)}? It passed review, and changes protected paths: ${listOf(protectedPaths)}`;
  return askAbout(channel, merger, permission, { question, re: number });
}
