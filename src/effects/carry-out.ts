import { setTimeout as sleep } from "node:timers/promises";
import { exactText } from "../authority/answers/exact.ts";
import { USES, useRecord } from "../authority/answers/use.ts";
import type { Channel } from "../authority/channel.ts";
import { haltIn } from "../authority/halt.ts";
import { requireRunning } from "../authority/open.ts";
import { tellable } from "../channel/disclosure.ts";
import { type SlotView, slotWrite } from "../git/slots.ts";
import type { Runner } from "../loop/roles.ts";
import { nonce, sha256 } from "../machine/digest.ts";
import { messageOf, NotYet, Refused } from "../machine/errors.ts";
import { type Environment, machineOf } from "../machine/host.ts";
import { launchedFor } from "../messages/ask.ts";
import { type EffectCall, requireSealedHead } from "./call.ts";
import { EffectFolder } from "./effect-folder.ts";
import { type Grounds, groundsFor } from "./permission.ts";
import {
  deadlineOf,
  EFFECTS,
  type Effect,
  type EffectRecord,
  idOf,
  type Outcome,
  timesOf,
} from "./records.ts";

/** Before each try at recording an outcome. One that is lost costs an approver's time. */
const PAUSES_MS = [0, 200, 2000];
const UNTOLD = "(it holds what may not be told)";
const RECORDED_CHARACTERS = 20_000;

export interface Carried {
  /** What `why` and `settle` take. */
  id: string;
  outcome: Outcome;
  /** What it printed or returned, screened and with no secret. */
  output: string;
  /** It was carried out earlier under the same `once`, and not now. */
  repeated?: true;
}

export interface Attempt {
  outcome: Outcome;
  output: string;
}

export interface Request {
  use?: number | undefined;
  /** Names this very time, so that it is not made again if the reply is lost. */
  once?: string | undefined;
  /** Where the sealed variables come from. */
  secrets: Environment;
  /** Does all that can fail with no effect, and gives what has the effect. */
  prepare(place: EffectFolder): Promise<() => Promise<Attempt>>;
}

/** Makes a call if it is allowed. Its start is on record before it is made, so no crash can have it made twice. */
export async function carryOut(
  channel: Channel,
  runner: Runner,
  call: EffectCall,
  request: Request,
): Promise<Carried> {
  requireRunning(channel.authority);
  const head = requireSealedHead(channel);
  const key = sha256(exactText([call.actions, call.what])).slice(0, 12);
  const earlier = repeatOf(timesOf(channel, channel.state.view(), key), runner, request);
  if (earlier) return earlier;
  requireClear(channel, channel.state.view(), key);
  const grounds = await groundsFor(channel, runner, call, head, request.use);

  const place = new EffectFolder(channel, call.program, request.secrets);
  try {
    await place.checkOut(grounds.commit);
    const make = await request.prepare(place);
    const word = nonce();
    const started = await recordStart(channel, runner, { key, call, grounds, request, lock: sha256(word) });
    if (!("started" in started)) return started;
    const attempt = await make().catch(
      (error): Attempt => ({ outcome: "unknown", output: messageOf(error) }),
    );
    // Once the outcome is on record the call can be made again, so nothing of this time may still be running.
    await place.close();
    await recordOutcome(channel, runner, key, { ...started, word, outcome: attempt.outcome });
    return { id: started.id, outcome: attempt.outcome, output: place.shown(attempt.output) };
  } finally {
    await place.close();
  }
}

function repeatOf(times: Effect[], { participant }: Runner, { once }: Request): Carried | null {
  const same =
    once === undefined ? undefined : times.find((it) => it.once === sha256(once) && it.by === participant.id);
  if (!same || same.outcome === "running") return null;
  return { id: same.id, outcome: same.outcome, output: "", repeated: true };
}

function requireClear(channel: Channel, view: SlotView, key: string): void {
  const halt = haltIn(channel, view);
  if (halt) throw new Refused("halted", `Nothing is carried out, since ${halt}.`);
  const { id, outcome } =
    timesOf(channel, view, key).findLast((it) => it.outcome === "running" || it.outcome === "unknown") ?? {};
  if (outcome === "running") throw new NotYet("under-way", `The same call is under way, as ${id}.`, { id });
  if (outcome === "unknown")
    throw new Refused(
      "unknown-outcome",
      `Nobody knows whether this call took effect last time (${id}). It is not made again until an approver says what happened.`,
      { id, outcome },
    );
}

interface Start {
  key: string;
  call: EffectCall;
  grounds: Grounds;
  request: Request;
  lock: string;
}

function recordStart(
  channel: Channel,
  runner: Runner,
  { key, call, grounds, request, lock }: Start,
): Promise<EffectRecord | Carried> {
  const { host, manifest, state } = channel;
  const { participant, run } = runner;
  const { approval, commit, allowedBy } = grounds;
  const now = host.now();
  const told = tellable(manifest, JSON.stringify(call.what), UNTOLD);
  const actions = call.actions.map((action) => tellable(manifest, action, UNTOLD));
  const once = request.once === undefined ? undefined : sha256(request.once);
  return state.write<EffectRecord | Carried>((view) => {
    const times = timesOf(channel, view, key);
    const earlier = repeatOf(times, runner, request);
    if (earlier) return { result: earlier };
    requireClear(channel, view, key);
    if (approval && USES.wasWritten(view, approval))
      throw new Refused(
        "denied",
        `Decision #${approval.thread} has been used, and an approval is good once.`,
      );
    const record: EffectRecord = {
      ...{ format: 1, id: idOf(key, times.length + 1), by: participant.id, run },
      thread: Number(launchedFor(host)[0]?.slice(1)) || null,
      ...{ actions, call: told.slice(0, RECORDED_CHARACTERS), commit, allowedBy },
      ...{ decision: approval?.thread ?? null, once, started: now.toISOString() },
      ...{ machine: machineOf(host), pid: process.pid, lock, outcome: null },
      deadline: deadlineOf(now, call.program.minutes),
    };
    const spent = approval
      ? [USES.put(approval, useRecord(participant, approval, `${approval.action}`, now))]
      : [];
    return {
      result: record,
      write: slotWrite(participant, `start ${record.id}`, EFFECTS.put(key, record), ...spent),
    };
  });
}

/** The caller learns the outcome even if it cannot be recorded. Others then find it unknown. */
async function recordOutcome(
  channel: Channel,
  { participant }: Runner,
  key: string,
  record: EffectRecord,
): Promise<void> {
  let failure: unknown;
  for (const pause of PAUSES_MS) {
    await sleep(pause);
    try {
      return await channel.state.put(participant, `end ${record.id}`, EFFECTS.put(key, record));
    } catch (error) {
      failure = error;
    }
  }
  channel.host.notice(
    `warning: the outcome of ${record.id} is not on record, so an approver will be asked. ${messageOf(failure)}`,
  );
}
