import { execFile, spawnSync } from "node:child_process";
import { Unusable } from "../machine/errors.ts";
import { MIB } from "../machine/files.ts";
import type { Environment } from "../machine/host.ts";

/** Lists each path that differs from HEAD, after two letters and a space. */
export const STATUS = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];

/** An empty file, as git names it on every system. Git for Windows cannot open `os.devNull`. */
export const EMPTY_FILE = "/dev/null";

/** A file, so nobody can put anything under it. On Windows, anyone could make a folder /dev/null. */
export const NO_FOLDER = process.execPath;

export interface RunOptions {
  input?: string | Uint8Array | undefined;
  /** Exit statuses besides 0 that are answers, not failures. */
  answers?: number[];
  /** The most output to take, in bytes. Past it git is stopped, and `TooMuchOutput` is thrown. */
  limit?: number;
  /** `key=value`, for this run alone. */
  settings?: string[];
}

export interface GitResult {
  status: number;
  stdout: Buffer;
  stderr: string;
}

interface Ended {
  error?: Error | undefined;
  status: number | null;
  signal: string | null;
  stdout: Buffer;
  stderr: Buffer;
}

export class TooMuchOutput extends Unusable {}

const OUTPUT_LIMIT = 256 * MIB;
const TIME_LIMIT_MS = 120_000;

/** Git's other variables choose the repository, index or objects. A hook that calls Remit inherits them. */
const HARMLESS_VARIABLE =
  /^GIT_(CONFIG_(NOSYSTEM|SYSTEM|GLOBAL|COUNT|KEY_\d+|VALUE_\d+)|(AUTHOR|COMMITTER|SSL|HTTP|PROXY)_\w+|SSH\w*|ASKPASS|TERMINAL_PROMPT|EXEC_PATH|CEILING_DIRECTORIES|DISCOVERY_ACROSS_FILESYSTEM)$/;

const SETTINGS = [
  // Anyone can push a replace ref, and before git 2.42 the configuration beats --no-replace-objects.
  "core.useReplaceRefs=false",
  // No hook runs with an approver's key at hand.
  `core.hooksPath=${NO_FOLDER}`,
  "core.fsmonitor=",
  "core.quotePath=false",
  "color.ui=false",
];

/** Runs git so that it reports the objects as they are, whatever the user's set-up. */
export function runGit(
  directory: string,
  env: Environment,
  args: string[],
  options: RunOptions = {},
): GitResult {
  const [words, how] = invocation(directory, env, args, options);
  return resultOf(spawnSync("git", words, { ...how, input: options.input ?? "" }), directory, args, options);
}

/** The same, for work that grows with the repository or waits on a server. The process goes on meanwhile. */
export async function runGitAsync(
  directory: string,
  env: Environment,
  args: string[],
  options: Omit<RunOptions, "input"> = {},
): Promise<GitResult> {
  const [words, how] = invocation(directory, env, args, options);
  const ended = await new Promise<Ended>((resolve) => {
    const git = execFile("git", words, { ...how, encoding: "buffer" }, (failure, stdout, stderr) => {
      // Node reports an exit status as an error too, with a number for its code.
      const isFault = typeof failure?.code === "string";
      const error = isFault ? failure : git.killed ? new Error("it ran out of time") : undefined;
      resolve({ error, status: git.exitCode, signal: git.signalCode, stdout, stderr });
    });
    git.stdin?.destroy();
  });
  return resultOf(ended, directory, args, options);
}

function invocation(
  directory: string,
  env: Environment,
  args: string[],
  { limit = OUTPUT_LIMIT, settings = [] }: RunOptions,
): [string[], { env: Environment; maxBuffer: number; timeout: number; windowsHide: true }] {
  const overrides = [...SETTINGS, ...settings].flatMap((setting) => ["-c", setting]);
  const inherited = Object.entries(env).filter(
    ([name]) => !name.startsWith("GIT_") || HARMLESS_VARIABLE.test(name),
  );
  return [
    ["-C", directory, "--literal-pathspecs", "--no-optional-locks", ...overrides, ...args],
    {
      env: { ...Object.fromEntries(inherited), GIT_GRAFT_FILE: "", LC_ALL: "C" },
      maxBuffer: limit,
      timeout: Math.ceil(Math.abs(Number(env.REMIT_GIT_SECONDS)) * 1000) || TIME_LIMIT_MS,
      windowsHide: true,
    },
  ];
}

function resultOf(
  { error, status, signal, stdout, stderr }: Ended,
  directory: string,
  args: string[],
  { answers = [], limit = OUTPUT_LIMIT }: RunOptions,
): GitResult {
  const code = (error as NodeJS.ErrnoException | undefined)?.code;
  if (code === "ENOENT")
    throw new Unusable("git-failed", "Cannot find git. Install git 2.38 or later, and put it on the PATH.");
  if (code === "ENOBUFS" || code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER")
    throw new TooMuchOutput(
      "too-large",
      `git ${args[0]} gave more than the limit of ${limit / MIB} MiB. Look for a huge commit in ${directory}.`,
    );
  // A git that stops before it has read its input breaks the pipe, and its own words say why.
  // A sandbox that closes the network also forbids the call that closes that pipe, although git has run.
  const ran = code === "EPIPE" ? Boolean(status) : code === "EPERM" && status !== null;
  if (error && !ran) throw gitFailed(args, error.message);
  if (status === null) throw gitFailed(args, `it was ended by ${signal}`);
  if (status !== 0 && !answers.includes(status)) throw gitFailed(args, stderr.toString());
  return { status, stdout, stderr: stderr.toString() };
}

/** Input for a command that takes `-z`. */
export function nulEnded(records: string[]): string {
  return records.map((record) => `${record}\0`).join("");
}

export function gitFailed(args: string[], cause: string): Unusable {
  return new Unusable("git-failed", `git ${args[0]} failed: ${cause.trim() || "it gave no reason"}`);
}

/** What git printed, without the final line end. */
export function printed({ stdout }: GitResult): string {
  return stdout.toString().replace(/\n$/, "");
}

/** The entries that git printed under `-z`. */
export function listed({ stdout }: GitResult): string[] {
  return stdout.toString().split("\0").filter(Boolean);
}

/** The object of each ref in a listing such as `ls-remote` prints. */
export function refsIn({ stdout }: Pick<GitResult, "stdout">): Map<string, string> {
  const lines = [...stdout.toString().matchAll(/^(\w+)\t(.+)$/gm)];
  return new Map(lines.map(([, object = "", ref = ""]) => [ref, object]));
}
