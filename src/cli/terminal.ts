import type { Environment } from "../machine/host.ts";

/** The process as the command line sees it. Tests pass their own. */
export interface Terminal {
  env: Environment;
  cwd: string;
  /** The command that starts this Remit again. */
  program: string[];
  now(): Date;
  out(text: string): void;
  err(text: string): void;
  /** Standard input, in chunks. */
  input(): AsyncIterable<Uint8Array>;
  /** Fires on Ctrl+C or SIGTERM. A command that asks for it winds itself up; a second signal ends it. */
  interrupted(): AbortSignal;
  /** Asks the person at the keyboard. Absent when there is none, and then nothing may prompt. */
  prompt?: (question: string) => Promise<string>;
}
