import * as v from "valibot";
import { type SlotView, slotPath } from "../git/slots.ts";
import { recordsIn } from "../loop/slot-file.ts";
import { sha256 } from "../machine/digest.ts";
import type { Duty } from "./duty.ts";

/** That the relay has dealt with something, for good. `thread` is null for a file that it could not read. */
const Receipt = v.object({ format: v.literal(1), thread: v.nullable(v.number()) });
export type Receipt = v.InferOutput<typeof Receipt>;

export function keyOf(...parts: string[]): string {
  return sha256(JSON.stringify(parts)).slice(0, 32);
}

export function receiptIn(view: SlotView, key: string): Receipt | undefined {
  const receipts = recordsIn(Receipt, view.versions(slotPath("relayed", key)));
  // A file that was refused can still be imported.
  return receipts.find(({ thread }) => thread !== null) ?? receipts[0];
}

/** Counts those that this duty has yet to write. */
export function receiptOf(
  { channel, slots }: Pick<Duty, "channel" | "slots">,
  key: string,
): Receipt | undefined {
  const own = slots.get(slotPath("relayed", key));
  return v.is(Receipt, own) ? own : receiptIn(channel.state.view(), key);
}

export function receive({ slots }: Duty, key: string, thread: number | null): void {
  slots.set(slotPath("relayed", key), { format: 1, thread } satisfies Receipt);
}
