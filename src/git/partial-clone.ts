import { readFileSync } from "node:fs";
import { join } from "node:path";
import { FETCH, NO_NEGOTIATION } from "./fetching.ts";
import type { Repository } from "./repository.ts";

/**
 * A clone made with `--filter` fetches each blob that it lacks when that is read, in an exchange of its own. This
 * fetches them in one. If it fails, the read that follows says why.
 */
export function fetchMissingBlobs(repository: Repository, blobs: string[]): void {
  if (blobs.length < 2 || !isPartial(repository)) return;
  const listing = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing"];
  const present = new Set(repository.git([...listing, "--stdin"], `${blobs.join("\n")}\n`).split("\n"));
  const missing = blobs.filter((blob) => !present.has(blob));
  if (missing.length === 0) return;
  repository.run(["fetch", "--quiet", ...FETCH, "--filter=blob:none", "--stdin", "origin"], {
    input: `${missing.join("\n")}\n`,
    answers: [1, 128],
    settings: [NO_NEGOTIATION],
  });
}

function isPartial({ commonDirectory }: Repository): boolean {
  const config = readFileSync(join(commonDirectory, "config"), "utf8");
  return /^\[remote "origin"\](\n\s.*)*\n\s*promisor = true$/m.test(config);
}
