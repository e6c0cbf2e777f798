import type { SlotView } from "../git/slots.ts";
import type { Authority } from "./authority.ts";
import type { Pin } from "./pin.ts";
import { short } from "./seal.ts";

/** The commits that a slot branch must still hold: the newest seal's, then this machine's. */
export function checkpointsOf(branch: string, { seals }: Authority, pin: Pin | null): string[] {
  const pinned = seals.findIndex(({ hash }) => hash === pin?.seal);
  const overtaken = pinned < seals.findLastIndex(({ start }) => start);
  return [seals.at(-1)?.slots[branch], overtaken ? undefined : pin?.slots[branch]].flatMap(
    (each) => each ?? [],
  );
}

/** Why this slot branch's history cannot be trusted, or null if it can. */
export function slotFault(
  branch: string,
  view: SlotView,
  authority: Authority,
  pin: Pin | null,
): string | null {
  if (authority.root === null) return null;
  const lost = checkpointsOf(branch, authority, pin).find((commit) => view.positionOf(commit) === null);
  if (lost) return `The branch ${branch} was rewound: it has lost commit ${short(lost)}.`;
  const start = authority.seals.findLast((seal) => seal.start)?.slots[branch];
  const judgedFrom = start ? (view.positionOf(start) ?? 0) : 0;
  return view.lastMerge() > judgedFrom ? `The branch ${branch} has a merge, and must be linear.` : null;
}
