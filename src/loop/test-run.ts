import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, mkdtempSync, openSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Channel } from "../authority/channel.ts";
import { runGit } from "../git/run.ts";
import { readTail } from "../machine/files.ts";
import { signalGroup } from "../machine/process-group.ts";
import { screen } from "../text/screen.ts";

const SHOWN_BYTES = 2000;

/**
 * Runs the sealed test command on a commit, in a scratch clone that has no remote. Of the environment it
 * gets only PATH and the locale: no token, key, key agent or home. That is no sandbox.
 */
export async function passesTest(channel: Channel, command: string, commit: string): Promise<boolean> {
  const { host, repository, manifest } = channel;
  const scratch = mkdtempSync(join(host.env.TMPDIR || tmpdir(), "remit-test-run-"));
  const [tree, home, log] = [join(scratch, "tree"), join(scratch, "home"), join(scratch, "log")];
  try {
    mkdirSync(home);
    const { PATH, LANG } = host.env;
    const env = { PATH, LANG, HOME: home, TMPDIR: home, CI: "true" };
    runGit(scratch, env, [
      "clone",
      "--quiet",
      "--shared",
      "--no-checkout",
      "--template=",
      "--",
      repository.root,
      tree,
    ]);
    runGit(tree, env, ["remote", "remove", "origin"]);
    runGit(tree, env, ["checkout", "--quiet", "--detach", commit]);
    const ending = await run(command, { cwd: tree, env }, log, manifest.loop.testMinutes);
    if (ending !== null) host.notice(`At ${commit.slice(0, 12)}, the test command ${ending}:\n${endOf(log)}`);
    return ending === null;
  } finally {
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** The code under review wrote it, so it is screened, and indented so that it cannot pass for Remit's words. */
function endOf(log: string): string {
  return screen(readTail(log, SHOWN_BYTES).trim(), { quotesAsData: false }).text.replace(/^/gm, "  ");
}

/** How it failed, or null. It leads a process group, so that nothing it started outlives it. */
async function run(
  command: string,
  place: { cwd: string; env: NodeJS.ProcessEnv },
  log: string,
  minutes: number,
): Promise<string | null> {
  const output = openSync(log, "w");
  const child = spawn(command, {
    ...place,
    shell: true,
    detached: true,
    stdio: ["ignore", output, output],
    timeout: minutes * 60_000,
    killSignal: "SIGKILL",
  });
  closeSync(output);
  const [status] = await once(child, "exit");
  signalGroup(child.pid, "SIGKILL");
  if (status === 0) return null;
  return child.killed ? `ran for over ${minutes} minutes` : `failed (${status ?? "killed"})`;
}
