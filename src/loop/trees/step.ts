import { messageOf, NotYet, RemitError } from "../../machine/errors.ts";
import { readTail } from "../../machine/files.ts";
import type { Environment } from "../../machine/host.ts";
import type { Command, ProcessTree } from "../../machine/process-tree.ts";
import { screen } from "../../text/screen.ts";
import { withoutCredentials } from "./tool-settings.ts";

const SHOWN_BYTES = 2000;

export interface Failure {
  /** Follows "the set-up command" or "the test command". */
  how: string;
  /** The end of what it printed, screened and indented. */
  output: string;
}

export interface Step {
  command: string;
  cwd: string;
  env: Environment;
  log: string;
  minutes: number;
  stop: AbortSignal | undefined;
}

/** Runs set-up or a test. Null if it passed. Being stopped says nothing of the code, so that throws. */
export async function runStep(
  processes: ProcessTree,
  step: Step,
  confine = (it: Command): Command => it,
): Promise<Failure | null> {
  const { command, cwd, env, log, minutes, stop } = step;
  requireUnstopped(stop);
  const late = AbortSignal.timeout(Math.min(Math.ceil(minutes * 60_000), 2 ** 31 - 1));
  const over = AbortSignal.any(stop ? [late, stop] : [late]);
  const { status } = await processes.run(confine({ words: command, cwd, env, files: { out: log } }), over);
  requireUnstopped(stop);
  if (status === 0 && !late.aborted) return null;
  const how = late.aborted ? `ran for over ${minutes} minutes` : `failed (${status ?? "killed"})`;
  return { how, output: shown(readTail(log, SHOWN_BYTES)) };
}

/** Null if `fetch` got the files that a commit keeps outside the repository. */
export async function failureToFetch(fetch: () => Promise<unknown>): Promise<Failure | null> {
  try {
    await fetch();
    return null;
  } catch (error) {
    if (!(error instanceof RemitError)) throw error;
    const output = shown(withoutCredentials(messageOf(error)).slice(-SHOWN_BYTES));
    return { how: "lacks a submodule or an LFS file", output };
  }
}

export function requireUnstopped(stop: AbortSignal | undefined): void {
  if (stop?.aborted)
    throw new NotYet("interrupted", "Remit was stopped before set-up or the test had ended.");
}

/** The code under review wrote it, so it is screened, and indented so that it cannot pass for Remit's words. */
function shown(output: string): string {
  return screen(output.trim(), { quotesAsData: false }).text.replace(/^/gm, "  ");
}
