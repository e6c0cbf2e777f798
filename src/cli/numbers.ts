import { InvalidArgumentError } from "@commander-js/extra-typings";

export function threadNumber(written: string): number {
  if (!/^#?\d{1,12}$/.test(written)) throw new InvalidArgumentError("Give a thread's number, such as 12.");
  return Number(written.replace("#", ""));
}

export function wholeNumber(written: string): number {
  if (!/^\d{1,12}$/.test(written)) throw new InvalidArgumentError("Give a whole number.");
  return Number(written);
}
