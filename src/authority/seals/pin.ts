import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import { openDatabase, transaction } from "../../machine/database.ts";
import { Refused } from "../../machine/errors.ts";
import { writeWhole } from "../../machine/files.ts";
import { refuseNewer } from "../../machine/format.ts";

const Pin = v.object({
  format: v.literal(1),
  branch: v.string(),
  root: v.string(),
  seal: v.string(),
  slots: v.record(v.string(), v.string()),
  /** The slots at these heads have yet to be read and found sound. */
  unchecked: v.optional(v.literal(true)),
});

/** The newest state of a sealed channel that this machine has verified. History may not lose it. */
export type Pin = v.InferOutput<typeof Pin>;

const fileIn = (stateDirectory: string): string => join(stateDirectory, "pin.json");

export function readPin(stateDirectory: string): Pin | null {
  const file = fileIn(stateDirectory);
  if (!existsSync(file)) return null;
  const text = readFileSync(file, "utf8");
  const read = v.safeParse(v.pipe(v.string(), v.parseJson(), Pin), text);
  if (read.success) return read.output;
  refuseNewer(file, text);
  throw new Refused(
    "bad-pin",
    `${file} is damaged. Its owner can restore it from a backup, or else delete it and set REMIT_ROOT once.`,
  );
}

/** Moves the pin, unless another process has since: what that one saw may be newer. */
export function movePin(stateDirectory: string, from: Pin | null, to: Pin): void {
  if (!isSame(from, to)) changePin(stateDirectory, (pin) => (isSame(pin, from) ? to : pin));
}

/** Every command asks this, and Node takes a while to load its deep comparison. */
function isSame(one: Pin | null, other: Pin | null): boolean {
  return JSON.stringify(one) === JSON.stringify(other) || isDeepStrictEqual(one, other);
}

export function changePin(stateDirectory: string, change: (pin: Pin | null) => Pin | null): void {
  const lock = openDatabase(join(stateDirectory, "pin.lock"), { version: 1, sql: "", disposable: true });
  try {
    transaction(lock, () => {
      const pin = change(readPin(stateDirectory));
      if (pin) writeWhole(fileIn(stateDirectory), `${JSON.stringify(pin, null, 2)}\n`);
      else rmSync(fileIn(stateDirectory), { force: true });
    });
  } finally {
    lock.close();
  }
}
