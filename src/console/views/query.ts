import { Unusable } from "../../machine/errors.ts";
import { screenLine } from "../../text/screen.ts";

const PAGE = 50;
const MOST = 1000;

export type Query = Record<string, string | undefined>;

export const line = (text: string): string => screenLine(text).text;

export function limitIn({ limit = "" }: Query, usual: number = PAGE): number {
  return /^[1-9]\d*$/.test(limit) ? Math.min(Number(limit), MOST) : usual;
}

export function numberIn({ number = "" }: Query): number {
  if (/^\d{1,12}$/.test(number)) return Number(number);
  throw new Unusable("usage", "That is not a thread's number.");
}
