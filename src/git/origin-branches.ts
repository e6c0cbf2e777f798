import { spawn } from "node:child_process";
import { join, resolve } from "node:path";
import { sha256 } from "../machine/digest.ts";
import { ForgeFailure, messageOf } from "../machine/errors.ts";
import { homeOf, ON_WINDOWS } from "../machine/host.ts";
import { withLock } from "../machine/lock.ts";
import { screenLine } from "../text/screen.ts";
import { type Advance, type Branches, type Drafts, keptRef } from "./branches.ts";
import { FETCH, ifPresent } from "./fetching.ts";
import { clearRefLock } from "./git-locks.ts";
import { LocalBranches } from "./local-branches.ts";
import { type Repository, refOf } from "./repository.ts";
import { type GitResult, NO_FOLDER, refsIn } from "./run.ts";
import { updateLocalBranch } from "./update-local-branch.ts";

/** Apart from the user's remote-tracking refs, which `push --force-with-lease` relies on. */
const FETCHED = "refs/remit/origin/";
/** What `--unshallow` asks for, without its error where another process has just done it. */
const WHOLE_HISTORY = "--depth=2147483647";
const PUSH = ["--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
const SETTINGS = [
  "remote.origin.mirror=false",
  "maintenance.auto=false",
  "fetch.output=full",
  // A reflog keeps what a rewind has dropped, for `recover`.
  "core.logAllRefUpdates=always",
];
const LONGEST_REFUSAL = 600;
/** Git passes on a server's reason as words alone. */
const BY_RULE = /hook declined|protected|rule violation|permission denied/i;

/** The branches of the remote `origin`, whatever this clone has checked out or fetched. */
export class OriginBranches implements Branches {
  readonly remote = true;
  readonly lockDirectory: string;
  private readonly heads = new Map<string, string | null>();
  private readonly refusals = new Map<string, string>();

  private constructor(
    private readonly repository: Repository,
    readonly address: string,
  ) {
    this.lockDirectory = join(homeOf(repository.host), "locks", sha256(address).slice(0, 16));
  }

  /** Null if the clone has no such remote. */
  static of(repository: Repository): OriginBranches | null {
    const url = repository.config("remote.origin.url");
    return url ? new OriginBranches(repository, addressOf(url, repository.root)) : null;
  }

  head(branch: string): string | null {
    const head = this.heads.get(branch);
    if (head === undefined) throw new Error(`The head of ${branch} was asked for before it was read.`);
    return head;
  }

  /** The branch that a new clone would check out. */
  async defaultBranch(): Promise<string | null> {
    const { deadline } = this.repository;
    const args = ["ls-remote", "--symref", "origin", "HEAD"];
    const ran = deadline === null ? this.run(args) : await runUntil(this.repository, args, deadline);
    return /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(ran?.stdout.toString() ?? "")?.[1] ?? null;
  }

  async possibleDefaults(): Promise<string[]> {
    const branch = await this.defaultBranch();
    return branch === null ? [] : [branch];
  }

  async read(branches: string[]): Promise<void> {
    const { repository } = this;
    if (repository.deadline !== null) return this.glance(branches, repository.deadline);
    await new LocalBranches(repository).finishAbandoned();
    const isCurrent = this.probe(branches) ?? this.list(branches);
    const present = [...isCurrent.keys()];
    const due = present.filter((branch) => repository.shallow || !isCurrent.get(branch));
    let fetched: Map<string, string>;
    if (due.length > 0) {
      const lock = join(repository.commonDirectory, "remit", "locks", "fetch");
      fetched = await withLock(lock, () => this.fetch(due));
    } else fetched = this.fetched();
    for (const branch of branches)
      this.heads.set(branch, present.includes(branch) ? (fetched.get(copyOf(branch)) ?? null) : null);
  }

  async advance(branch: string, from: string | null, to: string, drafts?: Drafts): Promise<Advance> {
    const { accepted, reason, ran } = this.push(`${to}:${refOf(branch)}`);
    if (accepted) this.heads.set(branch, to);
    else await this.read([branch]);
    const head = this.head(branch);
    // The push may have been stored, and only its reply lost.
    if (accepted || (head !== null && this.repository.isAncestor(to, head))) {
      await updateLocalBranch(this.repository, branch, from, to, drafts);
      return "moved";
    }
    if (head !== from || /lock|failed to update ref/.test(reason)) return "lost";
    if (!BY_RULE.test(reason)) throw failure("push", `${reason}\n${ran.stderr}`);
    const said = [...`${ran.stderr}`.matchAll(/^remote: *(\S.*?)\s*$/gm)].map(([, line]) => line);
    this.refusals.set(branch, screenLine(said.join(" ").slice(0, LONGEST_REFUSAL) || reason).text);
    return "protected";
  }

  refusalOf(branch: string): string | undefined {
    return this.refusals.get(branch);
  }

  async rewrite(branch: string, from: string, to: string): Promise<Advance> {
    this.push(`${to}:${refOf(branch)}`, [`--force-with-lease=${refOf(branch)}:${from}`]);
    await this.read([branch]);
    const head = this.head(branch);
    return head === to ? "moved" : head === from ? "protected" : "lost";
  }

  /** Hosted agents may be refused this, and a branch that stays does no harm. */
  async remove(branch: string, at?: string): Promise<void> {
    await this.read([branch]);
    const head = this.head(branch);
    if (head !== null && head !== (at ?? head)) return;
    const lease = at ? [`--force-with-lease=${refOf(branch)}:${at}`] : [];
    if (head !== null && !this.push(`:${refOf(branch)}`, lease).accepted) {
      await this.read([branch]);
      if (this.head(branch) !== null)
        return this.repository.host.notice(`The branch ${branch} stays, since origin would not delete it.`);
    }
    this.heads.set(branch, null);
    this.repository.run(["update-ref", "-d", copyOf(branch)], { answers: [1, 128] });
  }

  /** GitHub and Gitea keep the head of every pull request, and give it to whoever names it. */
  async obtain(commits: string[]): Promise<void> {
    const ids = commits.filter((commit) => /^[0-9a-f]{40,64}$/.test(commit));
    const checked = ids.length > 0 ? this.repository.git(["cat-file", "--batch-check"], ids.join("\n")) : "";
    const missing = [...checked.matchAll(/^(\w+) missing$/gm)].map(([, commit = ""]) => commit);
    const fetch = (some: string[]): boolean => {
      const refspecs = some.map((commit) => `${commit}:${keptRef(commit)}\n`).join("");
      return this.run(["fetch", "--quiet", ...FETCH, "--stdin", "origin"], [1, 128], refspecs).status === 0;
    };
    if (missing.length === 0 || fetch(missing)) return;
    // This throws if origin cannot be reached. If it can, one commit that it lacks has failed them all.
    this.run(["ls-remote", "origin", "HEAD"]);
    if (missing.length > 1) for (const commit of missing) fetch([commit]);
  }

  /**
   * Which of these branches origin has, and whether the copy of each is current. `ls-remote` has origin send all of
   * its branches, while `fetch` names those that it wants. Null unless git's report is understood.
   */
  private probe(branches: string[]): Map<string, boolean> | null {
    // It would download what the deepening is about to.
    if (this.repository.shallow) return null;
    const patterns = branches.map((branch) => ifPresent(branch, copyOf(branch)));
    const args = ["fetch", "--dry-run", "--verbose", "--no-show-forced-updates", ...FETCH];
    const { status, stderr } = this.run([...args, "origin", ...patterns], [1, 128]);
    // Whatever origin itself says begins with "remote:", and no name of a ref holds a space.
    const lines = [...stderr.matchAll(/^ (.) .* -> (refs\/\S+)/gm)];
    if (status !== 0 || lines.length === 0) return null;
    const marks = new Map(lines.map(([, mark, copy]) => [copy, mark]));
    const present = branches.filter((branch) => marks.has(copyOf(branch)));
    return new Map(present.map((branch) => [branch, marks.get(copyOf(branch)) === "="]));
  }

  /** The same, from the list of all of origin's branches. */
  private list(branches: string[]): Map<string, boolean> {
    const listed = refsIn(this.run(listingOf(branches)));
    const fetched = this.fetched();
    const present = branches.filter((branch) => listed.has(refOf(branch)));
    return new Map(present.map((it) => [it, fetched.get(copyOf(it)) === listed.get(refOf(it))]));
  }

  /** Origin's heads if it gives them in time, or else those last fetched. It writes no ref, so it waits for no lock. */
  private async glance(branches: string[], deadline: number): Promise<void> {
    const { repository } = this;
    const listing = await runUntil(repository, listingOf(branches), deadline);
    const listed = listing && refsIn(listing);
    const due = [...(listed ?? [])].filter(([, commit]) => !repository.resolve(commit)).map(([ref]) => ref);
    const fetch = ["fetch", "--quiet", ...FETCH, "origin", ...due];
    const current = due.length === 0 || (await runUntil(repository, fetch, deadline)) ? listed : null;
    const fetched = current ?? this.fetched();
    for (const branch of branches) {
      const head = current
        ? current.get(refOf(branch))
        : (fetched.get(copyOf(branch)) ?? repository.resolve(`refs/remotes/origin/${branch}`));
      this.heads.set(branch, head ?? null);
    }
  }

  /** A seal may be anywhere in history, so a shallow clone is given all of it. */
  private async fetch(branches: string[]): Promise<Map<string, string>> {
    const { repository } = this;
    // A fetch that was killed can leave one, which would fail every later fetch of that branch.
    for (const branch of branches)
      await clearRefLock(join(repository.commonDirectory, `${copyOf(branch)}.lock`));
    const refspecs = branches.map((branch) => `+${refOf(branch)}:${copyOf(branch)}`);
    const depth = repository.shallow ? [WHOLE_HISTORY] : [];
    this.run(["fetch", "--quiet", ...FETCH, ...depth, "origin", ...refspecs]);
    if (repository.shallow)
      repository.shallow = repository.git(["rev-parse", "--is-shallow-repository"]) === "true";
    return this.fetched();
  }

  private fetched(): Map<string, string> {
    return refsIn(this.repository.run(["for-each-ref", "--format=%(objectname)%09%(refname)", FETCHED]));
  }

  private push(refspec: string, flags: string[] = []): { accepted: boolean; reason: string; ran: GitResult } {
    const ran = this.run(["push", ...PUSH, ...flags, "origin", refspec], [1, 128]);
    const reason = /^!\t.*\t(.*)$/m.exec(ran.stdout.toString())?.[1] ?? "";
    return { accepted: ran.status === 0, reason, ran };
  }

  private run(args: string[], answers: number[] = [], input?: string): GitResult {
    try {
      return this.repository.run(args, { answers, input, settings: SETTINGS });
    } catch (error) {
      throw failure(args[0] ?? "", messageOf(error).replace(/^git \S+ failed: /, ""));
    }
  }
}

/** One repository has one address, with or without credentials, and by SSH or by HTTP. */
export function addressOf(url: string, root: string): string {
  const parts =
    /^\w[\w+.-]*:\/\/(?:[^/]*@)?([^/]+)\/(.*)$/.exec(url) ??
    /^(?:[^/]*@)?([^/:]{2,}):(?!\/\/)(.*)$/.exec(url);
  const address = parts
    ? `${parts[1]}/${parts[2]}`.toLowerCase()
    : resolve(root, url.replace(/^file:\/\//, ""));
  return `origin ${address.replace(/\/+$/, "").replace(/\.git$/, "")}`;
}

function listingOf(branches: string[]): string[] {
  return ["ls-remote", "--heads", "origin", ...branches.map(refOf)];
}

/** By hash, so that `a` and `a/b` never clash. */
function copyOf(branch: string): string {
  return FETCHED + sha256(branch).slice(0, 16);
}

function failure(command: string, said: string): ForgeFailure {
  const cause = said.trim().replace(/\/\/[^/\s]*@/g, "//");
  return new ForgeFailure("origin-failed", `git ${command} to origin failed: ${cause}`);
}

/**
 * Runs a git command that uses the network. Null if it fails, or has not ended by the deadline. It has a process
 * group of its own, since git's transports outlive a git that is ended alone.
 */
async function runUntil(
  { root, commonDirectory, host }: Repository,
  args: string[],
  deadline: number,
): Promise<Pick<GitResult, "stdout"> | null> {
  const left = (deadline - process.uptime()) * 1000;
  if (left <= 0) return null;
  const git = spawn("git", [`--git-dir=${commonDirectory}`, "-c", `core.hooksPath=${NO_FOLDER}`, ...args], {
    cwd: root,
    env: { ...host.env, GIT_TERMINAL_PROMPT: "0" },
    stdio: ["ignore", "pipe", "ignore"],
    detached: !ON_WINDOWS,
    windowsHide: true,
  });
  const chunks: Buffer[] = [];
  git.stdout.on("data", (chunk: Buffer) => chunks.push(chunk));
  const timer = setTimeout(() => {
    git.stdout.destroy();
    if (git.pid) void endGroup(git.pid);
  }, left);
  const status = await new Promise<number | null>((resolve) => {
    git.on("close", resolve).on("error", () => resolve(null));
  });
  clearTimeout(timer);
  return status === 0 ? { stdout: Buffer.concat(chunks) } : null;
}

async function endGroup(leader: number): Promise<void> {
  if (ON_WINDOWS) return (await import("../machine/windows.ts")).endWithChildren(leader);
  try {
    process.kill(-leader, "SIGKILL");
  } catch {
    // It has just ended.
  }
}
