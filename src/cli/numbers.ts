import { InvalidArgumentError } from "@commander-js/extra-typings";
import { parseDuration } from "../text/time.ts";

export function threadNumber(written: string): number {
  if (!/^#?\d{1,12}$/.test(written)) throw new InvalidArgumentError("Give a thread's number, such as 12.");
  return Number(written.replace("#", ""));
}

export function wholeNumber(written: string): number {
  if (!/^\d{1,12}$/.test(written)) throw new InvalidArgumentError("Give a whole number.");
  return Number(written);
}

/** Seconds, or a length of time with its unit. */
export function milliseconds(written: string): number {
  return /^\d*\.?\d+$/.test(written) ? Number(written) * 1000 : parseDuration(written);
}

export function interval(written: string): number {
  const length = milliseconds(written);
  if (length === 0) throw new InvalidArgumentError("Give more than 0 seconds.");
  return length;
}
