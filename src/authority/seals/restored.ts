import * as v from "valibot";
import { slotKind } from "../../git/slot-kind.ts";
import type { SlotVersion, SlotView } from "../../git/slots.ts";
import { Time } from "../../machine/json.ts";
import { type Authority, STATE_BRANCH } from "../channel.ts";

export const RESTORED_FOLDER = "restored";

/** The last commit of `remit-state` in every backup writes this slot, so whatever is made from the file has it. */
export const RESTORED = slotKind(RESTORED_FOLDER, v.object({ format: v.literal(1), time: Time }), {
  flat: true,
});

export const BACKUP = "backup";

/** The slot that a backup brought, unless a fresh start has come after it. With no seal, unless it is deleted. */
export function restorationIn(view: SlotView, { root, seals }: Authority): SlotVersion | null {
  const path = RESTORED.path(BACKUP);
  if (root === null) return view.current(path);
  const marks = view.versions(path);
  if (marks.length === 0) return null;
  // A fresh start that came after the backup names a commit that the backup lacks.
  const starts = seals
    .filter(({ start }) => start)
    .map(({ slots }) => view.positionOf(slots[STATE_BRANCH] ?? ""));
  const since = starts.findLast((position) => position !== null) ?? 0;
  return marks.find(({ position }) => position > since) ?? null;
}

export function describeRestoration(version: SlotVersion): string {
  const time = RESTORED.read(version)?.time ?? "an unknown date";
  return `This channel was restored from a backup of ${time}, and may lack any use, halt, hold or deny that came later.`;
}
