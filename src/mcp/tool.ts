import * as v from "valibot";
import type { Channel } from "../authority/channel.ts";
import type { LoopAction } from "../channel/loop-roles.ts";
import type { Operation } from "../channel/participant.ts";
import type { Runner } from "../loop/runner.ts";

/** Whoever the server was started for, as the manifest has them now. */
export interface Seat extends Runner {
  channel: Channel;
}

export interface Tool {
  name: string;
  description: string;
  input: v.GenericSchema<Record<string, unknown>, Record<string, unknown>>;
  /** It changes nothing, so a reply that is too long can be read a page at a time. */
  reads: boolean;
  /** It is offered only to a seat that has all of these. */
  needs: { operation?: Operation[]; action?: LoopAction; loop?: true; steward?: true; trusted?: true };
  run(seat: Seat, input: Record<string, unknown>): Promise<object>;
}

export const Count = v.pipe(v.number(), v.integer());
export const Flag = v.optional(v.boolean());
export const Text = v.optional(v.string());
export const Texts = v.optional(v.array(v.string()));

/** An unknown key is refused, so that a mistyped `action` cannot turn into a question that allows nothing. */
export function tool<Entries extends v.ObjectEntries>(
  name: string,
  description: string,
  { reads = false, ...needs }: Tool["needs"] & { reads?: boolean },
  entries: Entries,
  run: (seat: Seat, input: v.InferOutput<v.ObjectSchema<Entries, undefined>>) => Promise<object>,
): Tool {
  const input = v.strictObject({ ...entries, ...(reads && { page: v.optional(Count) }) });
  return { name, description, reads, needs, input, run } as Tool;
}
