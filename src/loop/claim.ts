import type { Channel } from "../authority/channel.ts";
import { globFault } from "../channel/globs.ts";
import type { LoopRole } from "../channel/loop-roles.ts";
import type { Participant } from "../channel/participant.ts";
import type { SlotView } from "../git/slots.ts";
import { NotYet, Refused, Unusable } from "../machine/errors.ts";
import { HOUR } from "../text/time.ts";
import { wholeBacklog } from "./backlog.ts";
import { type Board, type Desk, isLive, liveLease, openDesk } from "./board.ts";
import {
  describeLease,
  historyOf,
  isOnTask,
  isRunOf,
  type Lease,
  leasePath,
  leasesIn,
  PULL_ROLES,
  TASK_ROLES,
} from "./leases.ts";
import { afterwards, markClaim, sayOnce } from "./marks.ts";
import { type Runner, requireRole } from "./runner.ts";
import { slotWrite } from "./slot-file.ts";
import { obstacleTo, reservations } from "./task-rules.ts";
import { branchFor } from "./task-text.ts";

const TTL_LIMIT = 7 * 24 * HOUR;
const PATHS_LIMIT = 50;
/** The free tasks that a claim looks at first. Racers may take some before its turn comes. */
const CANDIDATES = 100;

export interface Claiming {
  /** Without it, the first that is free. */
  number?: number | undefined;
  ttl?: number | undefined;
  paths?: string[] | undefined;
  /** The steward, if it acts on the runner's comment. It then does the telling. */
  proxy?: Participant;
}

/** What there is to hold. */
export type Offer = Pick<Lease, "number" | "branch" | "paths" | "commit">;

export type Claimed = Lease & { repeated: boolean };

/** Takes a task, or as a reviewer or fixer a pull request. Asking again gives the run the same lease. */
export async function claim(channel: Channel, runner: Runner, claiming: Claiming): Promise<Claimed> {
  const { number, paths = [], proxy } = claiming;
  const fault =
    paths.length > PATHS_LIMIT ? `there are more than ${PATHS_LIMIT}` : paths.map(globFault).find(Boolean);
  if (fault) throw new Unusable("bad-paths", `Those paths cannot be reserved: ${fault}.`);
  const actor = proxy ?? runner.participant;
  const only = number === undefined ? { each: CANDIDATES, also: [] } : { each: 0, also: [number] };
  const desk = await openDesk(channel, await channel.forge(actor), undefined, only);
  const onPull = number !== undefined && desk.board.pulls.includes(number);
  const usual: LoopRole[] = onPull ? [...PULL_ROLES] : [...TASK_ROLES, ...PULL_ROLES];
  const role = requireRole(channel, runner, "loop.claim", usual);
  const taskRole = TASK_ROLES.find((known) => known === role);
  if (!taskRole) return (await import("./claim-pull.ts")).claimPull(desk, runner, role, claiming);
  const submitted = [...desk.board.leases.values()].find(
    (it) => number !== undefined && [it.number, it.pull].includes(number),
  );
  if (submitted && isLive(desk.board, submitted) && inherits(channel, runner, submitted))
    return { ...submitted, repeated: true };

  const claimed = await takeLease(desk, { ...runner, role: taskRole }, claiming, (board, view) =>
    offerTask(desk, board, view, claiming),
  );
  // Every agent's next read needs the new head in the slot cache, and would queue to put it there.
  channel.state.unchecked().lastMerge();
  // It may have been merged and freed between the reading of the board and the taking of the slot.
  const thread = await desk.forge.thread(claimed.number);
  if (thread?.state !== "open") {
    await dropLease(desk, actor, claimed);
    return claim(await channel.reopen(), runner, claiming);
  }
  await afterwards(desk, async () => {
    await markClaim(desk, actor, thread, claimed);
    const said = ` It runs until ${claimed.expires}, on the branch \`${claimed.branch}\`.`;
    if (!proxy) await sayOnce(desk, actor, thread, `Took claim ${claimed.generation} on this task.`, said);
  });
  return claimed;
}

/** `choose` sees the newest leases, and throws if there is nothing to hold. */
export function takeLease(
  desk: Desk,
  runner: Runner & { role: Lease["role"] },
  { number, ttl }: Claiming,
  choose: (board: Board, view: SlotView) => Offer,
): Promise<Claimed> {
  const { participant, run, role } = runner;
  return desk.channel.state.write<Claimed>((view) => {
    const board = newest(desk, view);
    const held = [...board.leases.values()].filter((it) => isRunOf(it, runner) && isLive(board, it));
    const busy = held.find((it) => it.pull === null && isOnTask(it) === isOnTask(runner));
    const own = held.find((it) => it.number === number) ?? (number === undefined ? busy : undefined);
    if (own?.role === role) return { result: { ...own, repeated: true } };
    if (busy)
      throw new Refused(
        "one-claim",
        `This run holds #${busy.number}. Finish or release that, or name another --run.`,
        { holds: busy.number },
      );
    const offer = choose(board, view);
    const generation = Math.max(0, ...historyOf(view, offer.number).map((it) => it.generation)) + 1;
    const expires = expiry(board, ttl);
    const lease: Lease = {
      format: 1,
      ...offer,
      role,
      holder: participant.id,
      run,
      generation,
      expires,
      pull: null,
    };
    const write = slotWrite(participant, `claim #${offer.number}`, [leasePath(offer.number), lease]);
    return { result: { ...lease, repeated: false }, write };
  });
}

export async function renew(channel: Channel, runner: Runner, number: number, ttl?: number): Promise<Lease> {
  const desk = await openDesk(channel, await channel.forge(runner.participant));
  requireHolderRole(desk, runner, number, "loop.claim");
  return changeLease(desk, runner, number, "renew", (lease, board) => ({
    ...lease,
    expires: expiry(board, ttl),
  }));
}

/** Returns the lease that was given up. Releasing it again changes nothing. */
export async function release(
  channel: Channel,
  runner: Runner,
  number: number,
  proxy?: Participant,
): Promise<Lease> {
  const actor = proxy ?? runner.participant;
  const desk = await openDesk(channel, await channel.forge(actor));
  const lease = desk.board.leases.get(number);
  const last = lease ?? historyOf(channel.state.view(), number).at(-1);
  if (!last || !isRunOf(last, runner)) throw notHolder(desk.board, runner, number);
  requireRole(channel, runner, "loop.claim", [last.role]);
  if (lease && !(await dropLease(desk, runner.participant, lease)))
    throw notHolder(newest(desk, channel.state.view()), runner, number);
  await afterwards(desk, async () => {
    const thread = isOnTask(last) ? await desk.forge.thread(number) : null;
    if (thread) await markClaim(desk, actor, thread, null);
    if (thread && !proxy)
      await sayOnce(desk, actor, thread, `Gave up claim ${last.generation} on this task.`);
  });
  return last;
}

/** The run's own live lease on a thread, once its role is seen to allow the action. */
export function requireHolderRole(
  { channel, board }: Desk,
  runner: Runner,
  number: number,
  action: "loop.claim" | "loop.submit",
): Lease {
  const lease = liveLease(board, number);
  const own = lease && (isRunOf(lease, runner) || inherits(channel, runner, lease)) ? lease : null;
  requireRole(channel, runner, action, own ? [own.role] : [...TASK_ROLES, "fixer"]);
  if (own) return own;
  throw notHolder(board, runner, number);
}

/** The run that submitted a task may be long gone, so its holder's later runs can mend it. An ousted one cannot. */
export function inherits({ state }: Channel, runner: Runner, lease: Lease): boolean {
  if (lease.pull === null || lease.holder !== runner.participant.id) return false;
  return !historyOf(state.view(), lease.number).some(
    (it) => it.generation < lease.generation && isRunOf(it, runner),
  );
}

/** Rewrites a lease, only if the run still holds it at the moment of writing. */
export function changeLease(
  desk: Desk,
  runner: Runner,
  number: number,
  verb: string,
  change: (lease: Lease, board: Board) => Lease,
): Promise<Lease> {
  return desk.channel.state.write((view) => {
    const board = newest(desk, view);
    const lease = liveLease(board, number);
    if (!lease || !isRunOf(lease, runner)) throw notHolder(board, runner, number);
    const changed = change(lease, board);
    return {
      result: changed,
      write: slotWrite(runner.participant, `${verb} #${number}`, [leasePath(number), changed]),
    };
  });
}

/** False if the slot has changed since `lease` was read from it: a renewal or a takeover stands. */
export function dropLease(
  { channel }: Desk,
  actor: Participant,
  { number, generation, expires, pull }: Lease,
): Promise<boolean> {
  return channel.state.write((view) => {
    const now = leasesIn(view).get(number);
    if (now?.generation !== generation || now.expires !== expires || now.pull !== pull)
      return { result: now === undefined };
    return { result: true, write: slotWrite(actor, `free #${number}`, [leasePath(number), null]) };
  });
}

export function heldByAnother(lease: Lease): NotYet {
  const { number, holder, run, expires } = lease;
  return new NotYet("held", `#${number} is taken: ${describeLease(lease)}.`, {
    number,
    holder,
    run,
    expires,
  });
}

function newest({ channel, board }: Desk, view: SlotView): Board {
  return { ...board, now: channel.host.now().toISOString(), leases: leasesIn(view) };
}

function offerTask(desk: Desk, board: Board, view: SlotView, claiming: Claiming): Offer {
  const { number, paths = [] } = claiming;
  const reserved = reservations(board);
  let first: string | undefined;
  for (const card of number === undefined ? board.tasks : board.tasks.filter((it) => it.number === number)) {
    const task =
      paths.length > 0 ? { ...card, paths: [...new Set([...(card.paths ?? []), ...paths])] } : card;
    const obstacle = obstacleTo(board, task, reserved);
    first ??= obstacle ? `#${task.number} cannot be claimed: ${obstacle.why}.` : undefined;
    if (obstacle) continue;
    // One issue has one branch, whoever holds it and whatever it is called by now.
    const branch =
      historyOf(view, task.number).at(-1)?.branch ??
      branchFor(board.settings.branchPrefix, task.number, task.title);
    return { number: task.number, branch, paths: task.paths ?? [], commit: null };
  }
  if (board.unread.size > 0)
    return offerTask(desk, { ...board, ...wholeBacklog(desk.threads, desk.catalogue) }, view, claiming);
  if (number === undefined)
    throw new NotYet("nothing-to-claim", "No task is ready. remit next says what each waits for.");
  const lease = first ? liveLease(board, number) : null;
  if (lease) throw heldByAnother(lease);
  throw first
    ? new NotYet("not-ready", first)
    : new Refused("not-a-task", `#${number} is not an open task. See remit task list.`);
}

function expiry({ now, settings }: Board, ttl: number = settings.staleClaimHours * HOUR): string {
  if (ttl > 0 && ttl <= Math.max(TTL_LIMIT, settings.staleClaimHours * HOUR))
    return new Date(Date.parse(now) + ttl).toISOString();
  throw new Unusable("bad-ttl", "A lease lasts more than no time, and 7 days at most. Renew it for longer.");
}

function notHolder(board: Board, runner: Runner, number: number): Refused {
  const lease = board.leases.get(number);
  const why =
    lease && isLive(board, lease)
      ? describeLease(lease)
      : lease && isRunOf(lease, runner)
        ? "its lease has ended. Claim it again"
        : "nobody does. Claim it first";
  return new Refused(
    "not-holder",
    `This run of ${runner.participant.name} does not hold #${number}: ${why}.`,
  );
}
