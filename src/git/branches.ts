/** `lost`: the branch was not at `from`. `protected`: its keeper takes no direct writes to it. */
export type Advance = "moved" | "lost" | "protected";

/** Where a channel's branches live. Names are without `refs/heads/`. */
export interface Branches {
  /** Whether other machines see these branches. */
  readonly remote: boolean;
  /** Identifies the place, for pins. */
  readonly address: string;
  /** Where this machine's writers queue. */
  readonly lockDirectory: string;

  /** As of the last `read` or `advance`. Null if the branch does not exist. */
  head(branch: string): string | null;
  /** Reads these heads again, in one go. Their commits are then in the repository. */
  read(branches: string[]): Promise<void>;
  /** Compare-and-swap. A null `from` creates the branch. If it throws, the branch may still have moved. */
  advance(branch: string, from: string | null, to: string): Promise<Advance>;
  remove(branch: string): Promise<void>;
}
