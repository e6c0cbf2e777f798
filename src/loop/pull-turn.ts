import { can } from "../channel/participant.ts";
import { screenLine } from "../text/screen.ts";
import { type Board, liveLease } from "./board.ts";
import type { Dossier } from "./dossier.ts";
import {
  approvalsOf,
  atHead,
  type Condition,
  gateFaults,
  leaseOn,
  pendingEscalation,
  reviewersOf,
} from "./gate.ts";
import { describeLease } from "./leases.ts";
import { holdersOf, janitorsOf, type Turn, threadList, turnFor } from "./turn.ts";
import { describeVerdict } from "./verdicts.ts";

/** `isAsked` says whether an open decision has this matter. */
export function pullTurn(board: Board, pull: Dossier, isAsked: (id: string) => boolean): Turn {
  const { manifest } = board;
  const { number, closes, setback, permission } = pull;
  const faults = new Map(gateFaults(board, pull).map(({ condition, text }) => [condition, text]));
  const first = (...conditions: Condition[]): string | undefined =>
    conditions.flatMap((it) => faults.get(it) ?? [])[0];
  const wait = (on: string, why: string): Turn => ({ number, on, why });
  const claim = closes.task === null ? null : liveLease(board, closes.task);

  if (pull.draft) return wait(claim?.holder ?? "approver", "it is a draft");
  const stuck = first("open", "hold", "issue");
  if (stuck) return wait("approver", stuck);
  const unclaimed = first("claim");
  if (unclaimed) return wait(claim ? "approver" : `#${closes.task}`, unclaimed);
  if (claim?.pull !== number)
    return turnFor(
      "janitor",
      janitorsOf(manifest),
      number,
      "it was opened by hand, and its claim has yet to record it",
    );
  const stacked = first("stacked");
  if (stacked) return wait(threadList(pull.stackedOn), stacked);
  const pending = pendingEscalation(pull)?.escalation;
  if (pending) {
    const why = first("escalation") ?? "";
    return isAsked(pending.id)
      ? wait("approver", why)
      : turnFor("janitor", janitorsOf(manifest), number, `${why}, and has yet to be asked`);
  }
  const lease = leaseOn(board, pull);
  if (lease) return wait(lease.holder, `${describeLease(lease)}, as ${lease.role}`);

  const mend = mendingDue(board, pull);
  const fixers = holdersOf(manifest, "fixer");
  if (mend)
    return fixers.length > 0
      ? turnFor("fixer", fixers, number, mend)
      : turnFor(claim.role, [claim.holder], number, mend);
  const unreviewed = first("approval");
  if (unreviewed) return turnFor("reviewer", reviewersOf(board, pull), number, unreviewed);
  const unchecked = first("checks");
  if (unchecked) return wait("checks", unchecked);
  const guarded = first("protected");
  if (guarded && isAsked(permission.id)) return wait("approver", guarded);
  if (board.halt) return wait("approver", board.halt);
  if (setback) return wait("approver", setback.why);
  return turnFor(
    "merger",
    holdersOf(
      manifest,
      "merger",
      (it) => can(it, "contents.write") && (!guarded || can(it, "issues.create")),
    ),
    number,
    guarded ? `${guarded}, which merging asks for` : "it is approved",
  );
}

/** Why the branch has to change, if it does. An amber that was not passed asks for that too. */
export function mendingDue(board: Board, pull: Dossier): string | null {
  const { conflict, target, checks, setback, permission } = pull;
  const verdicts = atHead(pull);
  const red = verdicts.find(({ blocks }) => blocks);
  const amber =
    approvalsOf(board, pull).length === 0 && verdicts.findLast(({ rubric }) => rubric === "not passed");
  const failed = checks?.find(({ state }) => state === "failed");
  if (red) return `a red stands: ${describeVerdict(red)}`;
  if (conflict) return `it conflicts with ${target.branch}`;
  if (amber) return `it was not passed: ${describeVerdict(amber)}`;
  if (failed) return `the check ${screenLine(failed.name).text} has failed`;
  if (permission.sanction === "refused") return "an approver refused its change to protected paths";
  return setback?.cause === "test" ? setback.why : null;
}
