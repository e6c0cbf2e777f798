import { statSync } from "node:fs";
import { join } from "node:path";
import { type Repository, refOf } from "./repository.ts";

/**
 * Changes whenever one of these local branches may have moved, and starts no process. Git writes a ref by
 * renaming a new file into place, wherever it keeps refs.
 */
export function stampOf({ commonDirectory }: Repository, branches: string[]): string {
  return [...branches.map(refOf), "packed-refs", "reftable/tables.list"]
    .map((name) => {
      try {
        const { ino, ctimeNs } = statSync(join(commonDirectory, name), { bigint: true });
        return `${ino} ${ctimeNs}`;
      } catch (error) {
        return (error as NodeJS.ErrnoException).code;
      }
    })
    .join();
}
