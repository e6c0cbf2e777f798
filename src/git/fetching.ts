import { refOf } from "./repository.ts";

/** A fetch that brings what it names, and changes nothing else. */
export const FETCH = [
  "--no-tags",
  "--no-prune",
  "--no-write-fetch-head",
  "--no-auto-maintenance",
  "--no-recurse-submodules",
  "--refmap=",
];

/** For objects that are asked for by their ids, where it would only cost a request to say what is here already. */
export const NO_NEGOTIATION = "fetch.negotiationAlgorithm=noop";

/**
 * Fetches a branch into `copy`, if origin has it. A name that is missing would be an error, so it is given as a
 * pattern that little else fits, such as `mai*n`. Origin then lists only the refs that begin like it.
 */
export function ifPresent(branch: string, copy: string): string {
  return `+${refOf(branch).replace(/.$/u, "*$&")}:${copy}*`;
}
