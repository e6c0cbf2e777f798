import type { Channel } from "../authority/channel.ts";
import { can, isStewardOrApprover, type Participant } from "../channel/manifest/manifest.ts";
import { FORGES } from "../forge/registry.ts";
import { keepRecentBackup } from "../keep/backup.ts";
import { tryRunLock } from "../keep/run-lock.ts";
import { whyNoSandbox } from "../loop/box/box.ts";
import { isHousekeeping } from "../loop/janitor.ts";
import { repeat, Wakeup, warnerFor } from "../machine/backoff.ts";
import { Refused, Unusable } from "../machine/errors.ts";
import type { ChoreResults } from "../messages/sweep.ts";
import type { Launch } from "../oversight/launches.ts";
import { exposedKeys } from "../setup/exposed-keys.ts";
import { AgentPool, type PoolOptions } from "./agent-pool.ts";
import { cycle, tend } from "./cycle.ts";
import { readOutcome, sendSummary } from "./final-report.ts";
import { Identities } from "./identity.ts";
import { mergedIn, type Summary, summarise } from "./summary.ts";
import { type Limits, Supervisor } from "./supervisor.ts";

export const EVERY_MS = { local: 1000, hosted: 15_000 };
/** The cycle also runs whenever an agent ends. */
const LOOKS_A_CYCLE = 4;
const BACKUP_EVERY_MS = 15 * 60_000;

export interface Running extends Limits, PoolOptions {
  /** `idle` is when nothing more can be done without a person. Null is never. */
  until: Date | "idle" | null;
  every: number | undefined;
}

export interface Reporter {
  tell(event: string): void;
  show(running: Launch[]): void;
}

/** Two loops, so that a merge's long test holds up no launch: one starts agents, and one runs the cycle. */
export async function run(
  first: Channel,
  steward: Participant,
  options: Running,
  reporter: Reporter,
  stop: AbortSignal,
): Promise<Summary> {
  const { host, manifest } = first;
  const { pool, unlock } = await takeMachine(first, steward, options);
  const every = options.every ?? (FORGES[manifest.forge].hosted ? EVERY_MS.hosted : EVERY_MS.local);
  const [warn, identities, over] = [warnerFor(host), new Identities(steward), new AbortController()];
  const wakeups = { look: new Wakeup(), cycle: new Wakeup() };
  const started = host.now();
  const chores: string[] = [];
  /** How many agents had ended when a cycle that then found nothing to do began. */
  let calmAfter = -1;
  let cycles = 0;
  let nextBackup = 0;
  const ended = (): void => {
    wakeups.look.wake();
    wakeups.cycle.wake();
  };
  const supervisor = new Supervisor({
    steward,
    identities,
    pool,
    limits: options,
    tell: reporter.tell,
    ended,
  });

  const loop = (wakeup: Wakeup, pause: number, step: (channel: Channel) => Promise<void>): Promise<void> =>
    repeat({
      stop: over.signal,
      wakeup,
      async step() {
        await step(await first.reopen());
        return pause;
      },
      failed(error, backoff) {
        warn(error);
        // Running agents are still looked after at the usual pace, so that a halt reaches them.
        return Math.min(backoff, supervisor.running.size > 0 ? pause : Infinity);
      },
    });
  let afterSweep = (): void => {};
  const swept = new Promise<void>((resolve) => {
    afterSweep = resolve;
  });
  const note = ({ done, problems }: ChoreResults): void => {
    chores.push(...done);
    for (const line of done) if (!isHousekeeping(line)) reporter.tell(line);
    for (const line of problems) warn(line);
    if (done.length > 0) ended();
  };
  /** A launch may hang on a chore, such as freeing a claim. So chores go on while the gate waits for its tests. */
  const atGate = async (work: () => Promise<void>): Promise<void> => {
    const [passed, pause] = [new AbortController(), new Wakeup()];
    const meanwhile = async (): Promise<void> => {
      for (;;) {
        await pause.sleep(every * LOOKS_A_CYCLE, passed.signal);
        if (passed.signal.aborted || over.signal.aborted) return;
        await first
          .reopen()
          .then((channel) => tend(channel, steward))
          .then(note, warn);
      }
    };
    const tending = meanwhile();
    try {
      await work();
    } finally {
      passed.abort();
      await tending;
    }
  };
  const cycling = loop(wakeups.cycle, every * LOOKS_A_CYCLE, async (channel) => {
    const before = supervisor.finished.length;
    calmAfter = -1;
    const choresBefore = chores.length;
    note(await cycle(channel, steward, { identities, eagerly: cycles++ === 0, afterSweep, atGate }));
    if (chores.length === choresBefore) calmAfter = before;
    if (options.until === "idle") wakeups.look.wake();
    // One that fails may have taken long, so it is not tried again at once.
    if (Date.now() < nextBackup) return;
    nextBackup = Date.now() + BACKUP_EVERY_MS;
    await keepRecentBackup(channel, BACKUP_EVERY_MS / 2).catch(warn);
  });
  const look = async (channel: Channel): Promise<void> => {
    if (options.until === "idle" && channel.authority.stopped.length > 0)
      return over.abort("every grant is stopped");
    const calm = calmAfter === supervisor.finished.length;
    const busy = await supervisor.look(channel);
    reporter.show(supervisor.launches);
    if (options.until === "idle" && calm && !busy) over.abort("nothing more is due");
  };
  // A claim by comment may have waited for hours. It is answered before an agent is sent to the same task.
  const looking = Promise.race([swept, cycling]).then(() => loop(wakeups.look, every, look));

  const deadline = options.until instanceof Date ? options.until.getTime() : Infinity;
  const clock = new Wakeup();
  over.signal.addEventListener("abort", () => clock.wake());
  while (!over.signal.aborted && !stop.aborted && host.now().getTime() < deadline)
    await clock.sleep(Math.min(every, 1000), stop);
  over.abort(stop.aborted ? "it was interrupted" : "the time is up");
  supervisor.stopAll(over.signal.reason);
  try {
    await looking;
    await supervisor.close(first, over.signal.reason).catch(warn);
    await cycling;
    reporter.show([]);
    const outcome = await readOutcome(first, started, mergedIn(chores)).catch(
      (error) => warn(error) ?? { needs: null, mending: null, flaky: [], titles: {} },
    );
    const summary = summarise(supervisor, chores, over.signal.reason, outcome);
    if (summary.runs.length + summary.merged.length > 0)
      await sendSummary(first, steward, summary).catch(warn);
    if (summary.runs.length + chores.length > 0)
      await first
        .reopen()
        .then((last) => keepRecentBackup(last, 0))
        .catch(warn);
    return summary;
  } finally {
    unlock();
  }
}

/** Refuses whatever would keep agents from starting here, and keeps any other `run` off this machine. */
export async function takeMachine(
  channel: Channel,
  steward: Participant,
  options: PoolOptions,
): Promise<{ pool: AgentPool; unlock(): void }> {
  const { host, manifest } = channel;
  if (!isStewardOrApprover(steward) || !can(steward, "contents.write") || !can(steward, "issues.create"))
    throw new Refused(
      "not-steward",
      "This takes the steward or an approver, able to push and to open issues. Give --as.",
    );
  const pool = new AgentPool(channel, steward, options);
  const unconfinable = manifest.sandbox && (await whyNoSandbox(channel));
  if (unconfinable)
    throw new Unusable("no-sandbox", `No agent is started without the sandbox. ${unconfinable}`);
  for (const { approver, where } of manifest.sandbox ? [] : exposedKeys(host, manifest))
    host.notice(
      `warning: ${approver}'s key signs unattended from ${where}. It is not passed on, but an agent could find it.`,
    );
  const unlock = tryRunLock(channel);
  if (!unlock)
    throw new Unusable("running", "remit run is at work on this channel under this account already.");
  return { pool, unlock };
}
