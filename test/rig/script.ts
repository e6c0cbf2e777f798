import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/**
 * Starts a TypeScript file as a process of its own. The script prints a line when it is ready; one that
 * races then waits for its input to end, so that all racers start together.
 */
export function startScript(file, args) {
  const child = spawn(process.execPath, ["--import", "tsx", file, ...args.map(String)], {
    cwd: join(import.meta.dirname, "../.."),
    env: { PATH: process.env.PATH },
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  let printed = "";
  child.stdout.setEncoding("utf8").on("data", (text) => {
    printed += text;
  });
  const ended = once(child, "close").then(([code]) => ({ code, lines: printed.trim().split("\n").slice(1) }));
  return { child, ready: Promise.race([once(child.stdout, "data"), ended]), ended };
}

export async function race(file, argumentLists) {
  const racers = argumentLists.map((args) => startScript(file, args));
  await Promise.all(racers.map(({ ready }) => ready));
  for (const { child } of racers) child.stdin.end();
  return Promise.all(racers.map(({ ended }) => ended));
}
