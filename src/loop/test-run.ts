import { mkdirSync, mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Channel } from "../authority/channel.ts";
import type { LoopTable } from "../channel/manifest/read-loop.ts";
import { treeOf } from "../git/history.ts";
import { ProcessTree } from "../machine/process-tree.ts";
import type { Network } from "./box/box.ts";
import { passedKeys, rememberTest, testKey } from "./test-memory.ts";
import { checkOutIn, cloneInto, fillTree, forgetOrigin } from "./trees/contents.ts";
import { gateEnvironment } from "./trees/environment.ts";
import { type Failure, failureToFetch, requireUnstopped, runStep } from "./trees/step.ts";

export type Trial = { passed: true } | ({ passed: false; step: "setup" | "test" } & Failure);

export type Progress = (step: "checkout" | "setup" | "test", command: string) => void;

/**
 * One attempt at set-up and test on a commit, in a scratch clone. They get no token, key, key agent or home, and
 * are confined if the channel has a sandbox. If Remit is told to stop meanwhile, it throws `NotYet`.
 */
export async function tryCommit(
  channel: Channel,
  commands: Pick<LoopTable, "setup" | "test" | "testMinutes">,
  commit: string,
  options: { progress?: Progress; network?: Network | undefined } = {},
): Promise<Trial> {
  const { host, repository, stateDirectory, manifest } = channel;
  if (manifest.sandbox)
    return (await import("./box/gate-run.ts")).tryInBox(channel, commands, commit, options);
  const { progress } = options;
  const { stop } = host;
  const { testMinutes: minutes } = commands;
  requireUnstopped(stop);
  const scratch = mkdtempSync(join(host.env.TMPDIR || tmpdir(), "remit-test-run-"));
  const [tree, home, log] = [join(scratch, "tree"), join(scratch, "home"), join(scratch, "log")];
  const processes = new ProcessTree(scratch);
  try {
    mkdirSync(home);
    const env = await gateEnvironment(host.env, home, join(stateDirectory, "gate-cache"));
    progress?.("checkout", `git checkout ${commit.slice(0, 12)}`);
    mkdirSync(tree);
    await cloneInto(tree, env, repository.root);
    forgetOrigin(tree);
    await checkOutIn(tree, env, "--detach", commit);
    const unfetched = await failureToFetch(() => fillTree(repository, tree, env));
    if (unfetched) return { passed: false, step: "setup", ...unfetched };
    for (const step of ["setup", "test"] as const) {
      const command = commands[step];
      if (command === null) continue;
      progress?.(step, command);
      const failure = await runStep(processes, { command, cwd: tree, env, log, minutes, stop });
      if (failure) return { passed: false, step, ...failure };
    }
    return { passed: true };
  } finally {
    await processes.close();
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Whether a notice is one in which `tryAndRemember` passes on what a test printed. */
export function isTestNotice(text: string): boolean {
  return /^At [\da-f]{12}, the /.test(text);
}

/** Runs the sealed commands. If they failed `earlier` on the same tree, the user is shown what they printed. */
export async function tryAndRemember(
  channel: Channel,
  commit: string,
  key: string,
  earlier?: Trial,
): Promise<Trial> {
  const trial = await tryCommit(channel, channel.manifest.loop, commit);
  rememberTest(channel, key, trial.passed);
  if (earlier?.passed !== false) return trial;
  const { step, how, output } = trial.passed ? earlier : trial;
  const what = `the ${step === "setup" ? "set-up" : "test command"} ${how}${trial.passed ? ", and then passed" : ""}`;
  channel.host.notice(`At ${commit.slice(0, 12)}, ${what}:\n${output}`);
  return trial;
}

/** A failure counts only if it happens again. `afresh` is for asking whether the machine works, which no memory tells. */
export async function tryTwice(channel: Channel, commit: string, afresh = false): Promise<Trial> {
  const key = testKey(channel, treeOf(channel.repository, commit));
  if (!afresh && passedKeys(channel).includes(key)) return { passed: true };
  const first = await tryAndRemember(channel, commit, key);
  return first.passed ? first : tryAndRemember(channel, commit, key, first);
}
