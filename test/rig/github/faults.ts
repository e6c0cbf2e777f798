import { createHash } from "node:crypto";

const WAYS = ["before", "after", "dropped"];

/** For `GithubDouble.fault`: fails this share of requests, in the same order for the same seed. */
export function faultsOn(share, seed) {
  let count = 0;
  return () => {
    const drawn = createHash("sha256").update(`${seed} ${count++}`).digest().readUInt32BE() / 2 ** 32;
    return drawn < share && WAYS[Math.floor((drawn / share) * WAYS.length)];
  };
}
