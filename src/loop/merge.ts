import type { Channel } from "../authority/channel.ts";
import { requireApproverKey } from "../authority/keys/approver.ts";
import { deniesOf } from "../authority/may.ts";
import { isApprover } from "../channel/manifest/manifest.ts";
import { isOutage, NotYet, Refused, RemitError } from "../machine/errors.ts";
import { Messages } from "../messages/messages.ts";
import { pendingIn } from "../messages/pending-decisions.ts";
import { questionAbout } from "./approvals.ts";
import { type LoopContext, openLoopFor } from "./board.ts";
import { type Fault, gateFaults } from "./gate.ts";
import { withGate } from "./gate-lock.ts";
import type { GitCache } from "./git-cache.ts";
import { type Batch, batchOf, type Member } from "./merge-batch.ts";
import { land } from "./merge-landing.ts";
import { isToBeAsked, type Merged, refuse, resultFor } from "./merge-outcome.ts";
import { testUntested } from "./merge-untested.ts";
import { type PullSnapshot, readPulls } from "./pull-snapshot.ts";
import { type Runner, requireRole } from "./roles.ts";
import { testKey } from "./test-memory.ts";
import { isCheckedAsMerged, whoNeedsTest } from "./test-need.ts";
import { BatchTests, followUp, type PullTest } from "./test-pull.ts";

export type { Merged };

export interface MergedInOrder {
  /** Those that wait for the default branch or the machine to be mended have none. */
  outcomes: (Merged | { pull: number; error: RemitError })[];
  /** What was found of the default branch itself. */
  notes: string[];
}

/** For a pull request that was asked for by its number. It is tested even if it fails another condition. */
interface Named {
  dryRun: boolean;
  /** It is this commit or none. */
  shown: string | undefined;
}

type Work = () => Promise<void>;

const ATTEMPTS = 5;

/** Merges exactly the commit that passed the gate, closes its task and frees the claim. With `shown`, it is that commit or none. */
export async function merge(
  channel: Channel,
  runner: Runner,
  number: number,
  dryRun: boolean,
  shown?: string,
): Promise<Merged> {
  const { outcomes, notes } = await new Queue(channel, runner, [number], { dryRun, shown }).drain();
  for (const note of notes) channel.host.notice(note);
  const [outcome] = outcomes as [MergedInOrder["outcomes"][number]];
  if ("error" in outcome) throw outcome.error;
  return outcome;
}

/** Takes these through the gate, and tests up to `[loop] batch` of them together. */
export function mergeInOrder(channel: Channel, runner: Runner, numbers: number[]): Promise<MergedInOrder> {
  return new Queue(channel, runner, numbers, null).drain();
}

/**
 * A test takes time, in which a red, a hold, a seal or another merge may come. So each round reads everything again
 * under the gate's lock, and then either settles the first who wait, or names one test to run outside the lock.
 */
class Queue {
  private readonly outcomes: MergedInOrder["outcomes"] = [];
  private readonly tests = new BatchTests();
  private readonly known = new Map<string, unknown>();
  /** The trees on the way to one that has passed, where a forge merges one pull request at a time. */
  private onTheWay: { key: string; number: number; flaky: boolean }[] = [];
  /** What was last tested, and how often that has changed since anything was settled. */
  private attempt = { of: "", count: 0 };

  constructor(
    private channel: Channel,
    private readonly runner: Runner,
    private waiting: number[],
    private readonly named: Named | null,
  ) {}

  async drain(): Promise<MergedInOrder> {
    for (let [first] = this.waiting; first !== undefined; [first] = this.waiting) {
      try {
        await (await withGate(this.channel, () => this.round()))?.();
      } catch (error) {
        if (!(error instanceof RemitError) || isOutage(error)) throw error;
        if (this.waiting.includes(first)) this.settle([{ pull: first, error }]);
        else this.channel.host.notice(`warning: ${error.message}`);
        if (this.channel.host.stop?.aborted) return { outcomes: this.outcomes, notes: [] };
      }
    }
    const isMerger = this.outcomes.length === 0 || this.outcomes.some((it) => "merged" in it);
    const notes =
      isMerger && !this.named?.dryRun ? await testUntested(this.channel, this.runner.participant, true) : [];
    return { outcomes: this.outcomes, notes };
  }

  private async round(): Promise<Work | undefined> {
    const { runner, named } = this;
    const channel = await this.channel.reopen();
    this.channel = channel;
    requireMerger(channel, runner);
    const messages = await Messages.open(channel, runner.participant);
    const context = await openLoopFor(channel, messages.forge, [], messages.threads);
    const [first, ...others] = await this.read(context);
    const { cited } = await pendingIn(messages);
    const faultsOf = (pull: PullSnapshot): Fault[] => {
      if (pull.state === "merged") return [];
      const question = questionAbout(cited, pull.number, pull.closes.task);
      const parked: Fault = { condition: "question", text: `it waits for the answer to #${question}` };
      return [...gateFaults(context.board, pull), ...(question ? [parked] : [])];
    };

    const faults = faultsOf(first);
    const isWorthTesting = named !== null || faults.length === 0 || isToBeAsked(first, faults);
    const needsTest = await whoNeedsTest(context, [first, ...others], this.outcomes);
    if (context.board.halt || !isWorthTesting || !needsTest(first))
      return this.conclude(context, first, faults, null, []);
    if (this.onTheWay.length === 0 && isCheckedAsMerged(channel, first))
      return this.conclude(
        context,
        first,
        faults,
        null,
        batchOf(channel, runner.participant, [first]).members,
      );

    const fit = others.filter((it) => faults.length + faultsOf(it).length === 0 && needsTest(it));
    const batch = batchOf(channel, runner.participant, [first, ...fit], this.cached);
    const [expected] = this.onTheWay;
    if (expected) {
      const { tree } = batch.members[0];
      if (expected.number === first.number && expected.key === testKey(channel, tree) && faults.length === 0)
        return this.conclude(context, first, faults, passOn(batch, expected.flaky), batch.members);
      this.onTheWay = [];
      return;
    }
    const step = this.tests.next(channel, batch);
    if ("run" in step) {
      this.countAttempt(
        batch.base,
        batch.members.map(({ pull }) => pull),
      );
      return step.run;
    }
    return this.conclude(context, first, faults, step.found, step.passed);
  }

  /** The first who wait. One that cannot be read must not stop those before it. */
  private async read(context: LoopContext): Promise<[PullSnapshot, ...PullSnapshot[]]> {
    const { waiting, named, cached } = this;
    const size = waiting.length > 1 && this.onTheWay.length === 0 ? await batchSize(context) : 1;
    const pulls = await readPulls(context, waiting.slice(0, size), cached).catch((error) => {
      if (size === 1 || !(error instanceof RemitError)) throw error;
      return readPulls(context, waiting.slice(0, 1), cached);
    });
    const [{ number, state, commit }] = pulls;
    if (named?.shown && state === "open" && commit !== named.shown)
      throw new Refused(
        "moved",
        `#${number} changed after you were shown it, so it is not merged. Read it again.`,
      );
    return pulls;
  }

  /** `passed` starts with `first`, unless that failed its test, or no test or check has seen what merging it gives. */
  private async conclude(
    context: LoopContext,
    first: PullSnapshot,
    faults: Fault[],
    tested: PullTest | null,
    passed: Member[],
  ): Promise<undefined> {
    const merger = this.runner.participant;
    const flaky = tested?.outcome === "flaky";
    const reasons = tested?.why ? [...faults, { condition: "checks" as const, text: tested.why }] : faults;
    if (this.named?.dryRun)
      return this.settle([resultFor(first, { merged: first.state === "merged", reasons, flaky })]);
    if (reasons.length > 0) {
      this.onTheWay = [];
      this.settle([{ ...(await refuse(context, merger, first, reasons, tested)), flaky }]);
      // The rest need not find that out too.
      if (tested?.outcome === "inherited" || tested?.outcome === "machine") this.waiting = [];
      return;
    }

    return this.admit(context, first, tested, passed);
  }

  private async admit(
    context: LoopContext,
    first: PullSnapshot,
    tested: PullTest | null,
    passed: Member[],
  ): Promise<undefined> {
    const { channel } = context;
    const merger = this.runner.participant;
    const isResumed = this.onTheWay.length > 0 && passed.length > 0;
    const way = isResumed
      ? this.onTheWay
      : passed.map(({ pull, tree }, index) => ({
          key: testKey(channel, tree),
          number: pull.number,
          flaky: tested?.outcome === "flaky" && index === passed.length - 1,
        }));
    this.onTheWay = [];
    const results = await land(context, merger, first, passed, way.length > 1);
    if (results.length === 0) return this.countAttempt(null, [first]);
    const flaky = way.find((it) => it.flaky)?.number;
    this.settle(results.map((it) => ({ ...it, flaky: it.pull === flaky })));
    if (results.every(({ merged }) => merged)) this.onTheWay = way.slice(results.length);
    // Whoever was left out of the batch must not come between its members.
    this.waiting = [...new Set([...this.onTheWay.map(({ number }) => number), ...this.waiting])];
    const last = passed[results.length - 1]?.pull;
    if (tested && last && last.number === flaky) await followUp(channel, merger, last, tested);
  }

  private settle(outcomes: MergedInOrder["outcomes"]): undefined {
    this.outcomes.push(...outcomes);
    this.waiting = this.waiting.filter((number) => !outcomes.some(({ pull }) => pull === number));
    this.attempt = { of: "", count: 0 };
  }

  /** `base` is null if it moved in the instant before the merge. */
  private countAttempt(base: string | null, pulls: PullSnapshot[]): undefined {
    const of = [base, ...pulls.map(({ commit }) => commit)].join();
    if (base === null || of !== this.attempt.of) this.attempt = { of, count: this.attempt.count + 1 };
    if (this.attempt.count <= ATTEMPTS) return;
    const moved = `#${pulls[0]?.number} or ${this.channel.defaultBranch}`;
    throw new NotYet("busy", `${moved} moved during each of ${ATTEMPTS} test runs. Try again.`);
  }

  /** The cache on disk is within an agent's reach, so the gate keeps its own, for as long as it runs. */
  private readonly cached: GitCache = <T>(name: string, work: () => T): T => {
    const key = `${this.channel.authority.seal} ${name}`;
    if (!this.known.has(key)) this.known.set(key, work());
    return this.known.get(key) as T;
  };
}

function passOn({ base }: Batch, flaky: boolean): PullTest {
  return { outcome: flaky ? "flaky" : "passed", why: "", base };
}

/** A forge's own queue does the combining, and is given one pull request at a time. */
async function batchSize({ channel: { manifest, defaultBranch }, forge }: LoopContext): Promise<number> {
  const { batch, test } = manifest.loop;
  return batch === 1 || test === null || (await forge.mergeQueue?.isOn(defaultBranch)) ? 1 : batch;
}

/** An approver whose key is at hand needs no role, unless a rule denies it to her. The gate is the same for her. */
export function requireMerger(channel: Channel, runner: Runner): void {
  const { participant, role } = runner;
  const asApprover =
    isApprover(participant) &&
    participant.keys.length > 0 &&
    !role &&
    !participant.loopRoles.includes("merger") &&
    channel.authority.stopped.length === 0 &&
    deniesOf(channel.authority, participant, "loop.merge").length === 0;
  if (asApprover) requireApproverKey(channel, participant);
  else requireRole(channel, runner, "loop.merge", ["merger"]);
}
