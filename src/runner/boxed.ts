import { existsSync } from "node:fs";
import { basename, delimiter, isAbsolute, join } from "node:path";
import { CODING_AGENTS } from "../agents/registry.ts";
import type { Channel } from "../authority/channel.ts";
import { Box } from "../loop/box/box.ts";
import { checkOut } from "../loop/box/clone.ts";
import { keepDownloads, lendDownloads } from "../loop/box/downloads.ts";
import { tryInBox } from "../loop/box/gate-run.ts";
import { printedInside, runInside } from "../loop/box/run-inside.ts";
import type { StartBroker } from "../loop/box/seat.ts";
import type { Lease } from "../loop/leases.ts";
import type { Runner } from "../loop/roles.ts";
import { SetupFailed, startOf } from "../loop/trees/prepare.ts";
import type { Failure } from "../loop/trees/step.ts";
import { WorkTree } from "../loop/trees/work-tree.ts";
import { builtFolder } from "../machine/built.ts";
import type { Environment } from "../machine/host.ts";
import { existing, searchPath } from "../sandbox/readable.ts";
import { BoxedWorkspace } from "./boxed-workspace.ts";
import { remitIn } from "./command-line.ts";
import { namingInCommits } from "./commit-trailer.ts";
import { Connections } from "./connections.ts";
import { notePrepared } from "./keep-boxed.ts";
import { lendLogin } from "./login.ts";
import type { Program } from "./programs.ts";
import { keptCommitOf, leftoversOf, type RunFolder } from "./run-folder.ts";
import type { Workplace } from "./workplace.ts";

/** All that a program gets of the user's environment, besides its login and what the owner names. */
const HARMLESS =
  /^(USER|LOGNAME|SHELL|TERM|COLORTERM|TZ|LANG|LC_\w+|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|REMIT_AS)$/;
const INTERPRETER = /^(node|bun|deno|tsx|python[\d.]*|ruby|perl|(ba|da|z)?sh)$/;

export interface Boxing {
  runner: Runner;
  program: Program;
  /** The user's own environment, which has the program's login and the secrets of effects. */
  outside: Environment;
  lease: Lease | null;
  /** What the clone is on, if not the default branch. */
  branch: string | null;
  thread: number | null;
  startBroker: StartBroker;
  stop: AbortSignal;
}

/** Makes a run's box, runs set-up in it, and starts its broker. `channel` is open as the agent. */
export async function boxedWorkplace(
  channel: Channel,
  place: RunFolder,
  boxing: Boxing,
): Promise<Workplace & Pick<Box, "confine">> {
  const { runner, program, lease, branch, thread, stop } = boxing;
  const { host, repository, branches, defaultBranch, manifest, authority } = channel;
  await branches.read([defaultBranch, ...(lease ? [lease.branch] : [])]);
  const box = new Box(channel, place.box);
  try {
    await lendDownloads(box);
    await box.furnish();
    const login =
      program.platform &&
      lendLogin(CODING_AGENTS[program.platform], { ...host, env: boxing.outside }, box.home);
    const network = new Connections(channel, runner, login?.hosts ?? []);
    const workspace = new BoxedWorkspace(box, place, channel, runner, network.refusal, boxing.outside);
    const { base } = workspace;
    const onBranch = branch ? startOf(channel, branch, base) : base;
    const commit = (branch && lease && keptCommitOf(channel, lease.number, onBranch)) || onBranch;
    place.noteStart(onBranch);
    await workspace.catchUp(channel);
    if (commit !== base) workspace.offer([[`remit-start/${lease?.number}`, commit]]);
    let failure = await checkOut(box, { commit, base }, branch ?? (thread === null ? defaultBranch : null));
    const naming = namingInCommits(new WorkTree(repository, box.tree), runner.participant);
    const left = branch && lease ? leftoversOf(channel, lease.number) : null;
    await box.open(network, {
      programs: filesToRun(program, host.env),
      readable: left ? [left.path] : [],
      writable: existing(login?.files.map(({ copy }) => copy) ?? []),
    });

    // In a channel with no seal, any writer could choose what runs on this machine.
    const { setup, testMinutes } = manifest.loop;
    if (!failure && setup !== null && authority.root !== null) {
      failure = await runInside(box, setup, testMinutes, stop);
      if (!failure && commit === base && network.made > 0) await keepDownloads(box);
      await notePrepared(box);
    }
    const unprepared = failure && (await blameFor(channel, { commit, base }, withRefusals(failure, network)));

    const remit = [process.execPath, join(builtFolder(), "remit.cjs")];
    const REMIT_BROKER = join(box.temporary, ".remit-broker");
    // In a fresh home, filling the cache of compiled code would cost the first commands more than it saves the rest.
    const bin = remitIn(box.given, remit, { REMIT_BROKER, NODE_DISABLE_COMPILE_CACHE: "1" });
    const PATH = [bin, box.path].join(delimiter);
    const harmless = Object.fromEntries(Object.entries(host.env).filter(([name]) => HARMLESS.test(name)));
    const env = { ...login?.env, ...harmless, ...naming, PATH, REMIT_BROKER, CI: undefined };
    const stopBroker = await boxing.startBroker({ ...runner, channel, thread, workspace }, box.brokerSocket);
    const lastEvent = join(box.temporary, "usage.json");
    return {
      ...{ tree: box.tree, folder: box.given, lastEvent, env, unprepared, refused: network.refused },
      confine: box.confine,
      readLastEvent: async () =>
        (await printedInside(box, ["head", "-c", "1000000", lastEvent]).catch(() => "")).toString(),
      async close() {
        await stopBroker().finally(() => box.close());
        for (const file of login?.files ?? []) file.reconcile();
      },
    };
  } catch (error) {
    box.remove();
    throw error;
  }
}

/** A failure is the branch's to mend only if set-up passes on the default branch. Any other is thrown. */
async function blameFor(
  channel: Channel,
  { commit, base }: { commit: string; base: string },
  failure: Failure,
): Promise<SetupFailed> {
  if (commit === base) throw new SetupFailed(commit, failure);
  const control = await tryInBox(channel, { ...channel.manifest.loop, test: null }, base, {});
  if (!control.passed) throw new SetupFailed(base, control);
  return new SetupFailed(commit, failure);
}

function withRefusals({ how, output }: Failure, { refused }: Connections): Failure {
  return {
    how,
    output: [output, ...[...refused].map((action) => `  The sandbox refused ${action}.`)].join("\n"),
  };
}

/** The program, the script that an interpreter is given, and the project's files that the owner has named with `./`. */
function filesToRun({ words: [file = "", script = ""], files }: Program, env: Environment): string[] {
  const found = isAbsolute(file)
    ? [file]
    : searchPath(env)
        .split(delimiter)
        .map((folder) => join(folder, file));
  const interpreted = INTERPRETER.test(basename(file)) && isAbsolute(script) ? [script] : [];
  return [...found.filter((path) => existsSync(path)).slice(0, 1), ...interpreted, ...files];
}
