import { Refused } from "../machine/errors.ts";
import type { MessageThread } from "../messages/messages.ts";
import { plainWords } from "../text/words.ts";

/** A run of this many words is a copy, and no coincidence. */
const RUN = 6;
/** A passage with fewer words than a run counts if it is there whole, unless it has fewer than this. */
const SHORTEST = 3;
const MOST_COPIED = 60;

/** Citations may come along word for word, since they have to be checked again. */
export function refuseCopy({ thread, message, remarks }: MessageThread, text: string): void {
  const prose = message.sections.filter(({ heading }) => !["Evidence", "Origin", "Once"].includes(heading));
  const copiedFrom = copyCounter(plainWords(text));
  const copied = sum(prose.map(copiedFrom));
  const isMost = copied >= RUN && copied * 2 > sum(prose.map((part) => plainWords(part.text).length));
  if (isMost || copied + sum(remarks.map(copiedFrom)) > MOST_COPIED)
    throw new Refused(
      "copy",
      `That repeats too much of #${thread.number}. Say in your own words only what the other channel needs.`,
    );
}

/** Counts the words of a passage that lie in a run which `ours` has too. */
function copyCounter(ours: string[]): (passage: { text: string }) => number {
  const byLength = new Map<number, Set<string>>();
  return ({ text }) => {
    const words = plainWords(text);
    const length = Math.min(RUN, words.length);
    if (length < SHORTEST) return 0;
    const known = byLength.get(length) ?? new Set(runsOf(ours, length));
    byLength.set(length, known);
    const starts = runsOf(words, length).flatMap((run, at) => (known.has(run) ? at : []));
    return new Set(starts.flatMap((start) => Array.from({ length }, (_, step) => start + step))).size;
  };
}

function runsOf(words: string[], length: number): string[] {
  return Array.from({ length: words.length - length + 1 }, (_, at) => words.slice(at, at + length).join(" "));
}

function sum(counts: number[]): number {
  return counts.reduce((all, count) => all + count, 0);
}
