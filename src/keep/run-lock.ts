import { join } from "node:path";
import type { Channel } from "../authority/channel.ts";
import { tryLock } from "../machine/lock.ts";

/** `remit run` and a move each hold it, so that only one of them is at work on a channel on this machine. */
export function tryRunLock({ stateDirectory }: Channel): ReturnType<typeof tryLock> {
  return tryLock(join(stateDirectory, "run.lock"));
}
