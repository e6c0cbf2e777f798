import { spawn } from "node:child_process";
import { once } from "node:events";
import { devNull } from "node:os";
import { buffer, text } from "node:stream/consumers";

/** Nothing of the developer's own set-up, and no forge but a closed port on this machine. */
export const ISOLATED = {
  PATH: process.env.PATH ?? "",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_CONFIG_GLOBAL: devNull,
  GIT_TERMINAL_PROMPT: "0",
  GITHUB_API_URL: "http://127.0.0.1:9",
  GITEA_URL: "http://127.0.0.1:9",
};

export interface Running {
  cwd: string;
  input?: string | Buffer;
  env?: Record<string, string>;
}

export class ProgramFailed extends Error {}

/** What a program printed. It throws unless that exits 0. */
export async function output(program: string, args: string[], running: Running): Promise<Buffer> {
  const child = spawn(program, args, { cwd: running.cwd, env: { ...ISOLATED, ...running.env } });
  // A program that stops before it has read its input says why by its exit code.
  child.stdin.on("error", () => {}).end(running.input ?? "");
  const [printed, complaint, [exit]] = await Promise.all([
    buffer(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  if (exit === 0) return printed;
  throw new ProgramFailed(`${program} ${args.join(" ")} gave ${exit}: ${complaint.trim()}`);
}

/** For `catch`, where a program's refusal is an answer. */
export function refused(error: unknown): null {
  if (error instanceof ProgramFailed) return null;
  throw error;
}
