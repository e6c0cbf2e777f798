import { findParticipant, stewardOf } from "../channel/manifest.ts";
import { usesFiles } from "../channel/participant.ts";
import type { Open } from "../messages/catalogue.ts";
import type { Board } from "./board.ts";
import type { Dossier } from "./dossier.ts";
import { pullTurn } from "./pull-turn.ts";
import { taskTurns } from "./task-rules.ts";
import { type Action, holdersOf, isAction, janitorsOf, type Turn, turnFor, type Waiting } from "./turn.ts";

/** Finishing comes before starting. */
const ORDER: Action["role"][] = [
  "janitor",
  "merger",
  "fixer",
  "reviewer",
  "member",
  "owner",
  "worker",
  "recipient",
  "steward",
  "planner",
];

/** The roles whose turns need no judgement. `cycle` takes them. */
export const CHORES: Action["role"][] = ["janitor", "merger", "steward"];

export interface Snapshot {
  board: Board;
  pulls: Dossier[];
  messages: Open[];
  /** Whether an open decision has put the matter of this id to the approvers. */
  isAsked(id: string): boolean;
  /** The threads that an open decision cites, with that decision. */
  parked?: Map<number, number>;
  /** The turns of committees and pipelines, whose rules are not the loop's. */
  others?: Turn[];
}

export interface Plan {
  actions: Action[];
  waiting: Waiting[];
}

/** Gives every open message, task and pull request its next actor, or the reason why it has none. */
export function plan({ board, pulls, messages, isAsked, parked, others = [] }: Snapshot): Plan {
  const { manifest } = board;
  const ofPull = (pull: Dossier): Turn =>
    pull.state === "open"
      ? pullTurn(board, pull, isAsked)
      : turnFor("janitor", janitorsOf(manifest), pull.number, `it has just been ${pull.state}`);
  const spokenFor = new Set(others.map(({ number }) => number));
  const turns = [
    ...pulls.map(ofPull),
    ...others,
    ...taskTurns(board).filter(({ number }) => !spokenFor.has(number)),
    ...messages.map((it) => messageTurn(board, it)),
  ].map((turn) => unlessParked(turn, parked));
  const actions = turns.filter(isAction);
  const planners = holdersOf(manifest, "planner");
  const room = board.pulls.length < board.settings.maxOpenPullRequests;
  if (planners.length > 0 && room && !actions.some(({ role }) => role === "worker"))
    actions.push({ role: "planner", number: null, why: "no task is ready", who: planners });
  return {
    actions: actions.sort((a, b) => ORDER.indexOf(a.role) - ORDER.indexOf(b.role)),
    waiting: turns.filter((turn): turn is Waiting => !isAction(turn)),
  };
}

/** An agent's work waits for what was asked about it. Chores do not. */
function unlessParked(turn: Turn, parked: Snapshot["parked"]): Turn {
  const { number } = turn;
  const decision = number === null ? undefined : parked?.get(number);
  if (number === null || decision === undefined || !isAction(turn) || CHORES.includes(turn.role)) return turn;
  return { number, on: "approver", why: `it is parked until #${decision} is answered` };
}

function messageTurn({ manifest }: Board, { number, type, readers, quarantined }: Open): Turn {
  if (quarantined)
    return { number, on: "approver", why: "it is quarantined, and only a person should close it" };
  if (readers.length === 0)
    return {
      role: "steward",
      number,
      why: "it has ended, and remit sweep closes it",
      who: [stewardOf(manifest).id],
    };
  const agents = readers.filter((id) => {
    const reader = findParticipant(manifest, id);
    return reader?.kind === "agent" && !usesFiles(reader);
  });
  // Nobody is woken for a report, or two agents could go on acknowledging each other.
  if (type === "report")
    return { number, on: readers.join(", "), why: "it is a report, to be read at leisure" };
  const why =
    type === "decision" && agents.length > 0
      ? `the decision waits for a reply from ${agents.join(", ")}`
      : `the ${type ?? "message"} is in the inbox of ${readers.join(", ")}`;
  return agents.length > 0
    ? { role: "recipient", number, why, who: agents }
    : { number, on: readers.join(", "), why };
}
