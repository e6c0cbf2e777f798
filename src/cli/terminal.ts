import type { Environment } from "../machine/host.ts";

/** The process as the command line sees it. Tests pass their own. */
export interface Terminal {
  env: Environment;
  cwd: string;
  now(): Date;
  out(text: string): void;
  err(text: string): void;
  /** Standard input, in chunks. */
  input(): AsyncIterable<Uint8Array>;
  /** Asks the person at the keyboard. Absent when there is none, and then nothing may prompt. */
  prompt?: (question: string) => Promise<string>;
}
