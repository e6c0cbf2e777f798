import { overlap } from "../channel/globs.ts";
import { type Board, isLive, isOpen, liveLease } from "./board.ts";
import type { Task } from "./catalogue.ts";
import { describeLease, isOnTask, type Lease } from "./leases.ts";
import { holdersOf, janitorsOf, type Turn, threadList, turnFor, type Waiting } from "./turn.ts";

type Reason = Omit<Waiting, "number">;

/** Why a task cannot be claimed now, or null if it can. `reserved` are the claims that hold paths. */
export function obstacleTo(board: Board, task: Task, reserved: Lease[] = reservations(board)): Reason | null {
  const { number, hold, marked, stranger, blockedBy = [], paths = [] } = task;
  const lease = liveLease(board, number);
  if (lease) return { on: lease.pull === null ? lease.holder : `#${lease.pull}`, why: describeLease(lease) };
  if (task.stage) return { on: "pipeline", why: "it is a stage of a pipeline, and for its owner alone" };
  if (stranger && !board.admitted.has(number))
    return { on: "approver", why: `a stranger wrote it, so it needs remit task admit ${number}` };
  if (hold) return { on: "approver", why: `it has the label ${hold}` };
  if (marked && !board.mirrored.has(number))
    return {
      on: marked.assignees[0] ?? "approver",
      why: "it was assigned or marked as claimed outside Remit",
    };

  const blockers = blockedBy.filter((blocker) => isOpen(board, blocker));
  const absent = blockers.filter((blocker) => blocker > board.highest);
  if (absent.length > 0)
    return { on: "planner", why: `it is blocked by ${threadList(absent)}, which does not exist` };
  if (blockers.length > 0)
    return { on: threadList(blockers), why: `it is blocked by ${threadList(blockers)}` };

  const rival = reserved.find((it) => it.paths.some((theirs) => paths.some((ours) => overlap(ours, theirs))));
  if (rival) return { on: `#${rival.number}`, why: `the claim on #${rival.number} has reserved its paths` };
  const { pulls, settings } = board;
  return pulls.length >= settings.maxOpenPullRequests && !board.underway.has(number)
    ? { on: "capacity", why: `${pulls.length} pull requests are open, and they come first` }
    : null;
}

export function reservations(board: Board): Lease[] {
  return [...board.leases.values()].filter((it) => isOnTask(it) && it.paths.length > 0 && isLive(board, it));
}

export interface Listed {
  number: number;
  title: string;
  prio: number | null;
  ready: boolean;
  /** Both are null if it is ready. */
  on: string | null;
  why: string | null;
}

export function listTasks(board: Board): Listed[] {
  const [reserved, cycles] = [reservations(board), cyclesAmong([...board.tasks, ...board.upstream])];
  return board.tasks.map((task) => {
    const { number, title, prio = null } = task;
    const cycle = liveLease(board, number) ? undefined : cycles.get(number);
    const { on = null, why = null } = cycle
      ? { on: "planner", why: `it is in a cycle of blockers: ${threadList(cycle)}` }
      : (obstacleTo(board, task, reserved) ?? {});
    return { number, title, prio, ready: why === null, on, why };
  });
}

/** One for each task, in their order. */
export function taskTurns(board: Board): Turn[] {
  const { manifest, leases, ended } = board;
  const workers = holdersOf(manifest, "worker");
  return listTasks(board).map(({ number, on, why }) => {
    const pull = leases.get(number)?.pull;
    if (pull && ended.get(pull) === "merged")
      return turnFor(
        "janitor",
        janitorsOf(manifest),
        number,
        `#${pull} is merged, and the task is still open`,
      );
    if (on !== null && why !== null) return { number, on, why };
    return turnFor(
      "worker",
      workers,
      number,
      leases.has(number) ? "its last claim has ended" : "it is ready",
    );
  });
}

/** For each task that waits on itself, all that wait on each other with it. Kosaraju's two passes. */
export function cyclesAmong(tasks: Task[]): Map<number, number[]> {
  const blockers = new Map<number, number[]>();
  for (const { number, blockedBy } of tasks) if (blockedBy) blockers.set(number, blockedBy);
  // Most are blocked only by tasks that wait for nothing, and those can be in no cycle.
  for (const [number, all] of blockers) if (!all.some((it) => blockers.has(it))) blockers.delete(number);
  const blocked = new Map([...blockers.keys()].map((number) => [number, [] as number[]]));
  for (const [number, all] of blockers) for (const blocker of all) blocked.get(blocker)?.push(number);

  const visited = new Set<number>();
  const order = [...blockers.keys()].flatMap((number) => finishing(blockers, number, visited));
  const placed = new Set<number>();
  const cycles = new Map<number, number[]>();
  for (const start of order.reverse()) {
    const group = finishing(blocked, start, placed).sort((a, b) => a - b);
    if (group.length > 1 || blockers.get(start)?.includes(start))
      for (const number of group) cycles.set(number, group);
  }
  return cycles;
}

/** Depth first from `start`, in the order of finishing. A chain may be thousands long, so it does not recurse. */
function finishing(edges: Map<number, readonly number[]>, start: number, visited: Set<number>): number[] {
  const finished: number[] = [];
  const stack = [{ number: start, leaving: false }];
  for (let top = stack.pop(); top; top = stack.pop()) {
    const { number, leaving } = top;
    const next = edges.get(number);
    if (leaving) finished.push(number);
    if (leaving || !next || visited.has(number)) continue;
    visited.add(number);
    stack.push({ number, leaving: true }, ...next.map((number) => ({ number, leaving: false })));
  }
  return finished;
}
