import { existsSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { Unusable } from "../machine/errors.ts";
import type { Host } from "../machine/host.ts";
import { GitFiles, OBJECT_ID } from "./git-files.ts";
import { keyOf, Memo } from "./memo.ts";
import { type GitResult, gitFailed, printed, type RunOptions, runGit } from "./run.ts";

const HEADS = "refs/heads/";
const FATAL = 128;

export function refOf(branch: string): string {
  return HEADS + branch;
}

/** A git repository on this machine, seen from one of its work trees. */
export class Repository {
  readonly memo: Memo = new Memo();
  private email: string | null | undefined;

  private constructor(
    /** The top of the work tree. */
    readonly root: string,
    /** The git directory that all work trees share. */
    readonly commonDirectory: string,
    /** Deepening the clone changes it. */
    public shallow: boolean,
    readonly host: Host,
    /** Undefined if only git can read this repository's refs. */
    readonly files: GitFiles | undefined,
    /** In seconds of `process.uptime()`. Past it, origin is not waited for: see `until`. */
    readonly deadline: number | null = null,
  ) {}

  /** The repository that holds `directory`, or null if it is in none. */
  static find(directory: string, host: Host): Repository | null {
    const start = resolve(host.cwd, directory);
    const real = existsSync(start) ? realpathSync.native(start) : start;
    const plain = GitFiles.at(real);
    if (plain) {
      const shallow = existsSync(join(plain.commonDirectory, "shallow"));
      return new Repository(real, plain.commonDirectory, shallow, host, plain);
    }
    // A path may hold a line break, so only the last answer is one.
    const args = ["rev-parse", "--is-inside-work-tree", "--is-shallow-repository", "--show-cdup"];
    const ran = runGit(start, host.env, [...args, "--git-common-dir"], { answers: [FATAL] });
    if (ran.status === FATAL) {
      // Git has no status of its own for this.
      if (ran.stderr.includes("not a git repository (or any")) return null;
      throw gitFailed(args, ran.stderr);
    }
    const [inside, shallow, up = "", ...common] = ran.stdout.toString().slice(0, -1).split("\n");
    if (inside !== "true")
      throw new Unusable("no-work-tree", `${start} is in a git directory. Run Remit in a work tree.`);
    const commonDirectory = realpathSync.native(resolve(real, common.join("\n")));
    const root = resolve(real, up);
    const files = GitFiles.at(root);
    const agreed = files?.commonDirectory === commonDirectory ? files : undefined;
    return new Repository(root, commonDirectory, shallow === "true", host, agreed);
  }

  static create(directory: string, host: Host, branch = "main"): Repository {
    const root = resolve(host.cwd, directory);
    mkdirSync(root, { recursive: true });
    runGit(root, host.env, ["init", "--quiet", `--initial-branch=${branch}`]);
    const repository = Repository.find(root, host);
    if (!repository) throw gitFailed(["init"], `it left no repository in ${root}`);
    return repository;
  }

  /** The same repository, in which origin's branches may be read as last fetched. Nothing may be granted on those. */
  until(deadline: number): Repository {
    return new Repository(this.root, this.commonDirectory, this.shallow, this.host, this.files, deadline);
  }

  run(args: string[], options?: RunOptions): GitResult {
    return runGit(this.root, this.host.env, args, options);
  }

  /** What git printed, without the final line end. */
  git(args: string[], input?: string | Uint8Array): string {
    return printed(this.run(args, { input }));
  }

  /**
   * What `work` gives, or has given, for a question about these objects and nothing else. `weigh` gives its size in
   * bytes, if it may be large. A shallow clone's answers change when it is deepened.
   */
  recall<T>(question: string, ids: string[], work: () => T, weigh?: (value: T) => number): T {
    if (this.shallow || !ids.every((id) => OBJECT_ID.test(id))) return work();
    const known = this.recalled<T>(question, ids);
    if (known !== undefined) return known;
    const value = work();
    return this.memo.set(keyOf(question, ids), value, weigh?.(value));
  }

  /** What `recall` has, if it has it. */
  recalled<T>(question: string, ids: string[]): T | undefined {
    return this.memo.get<T>(keyOf(question, ids));
  }

  /** Spares git the questions about a commit that it has just made or shown. */
  noteCommit(commit: string, parents: string[]): void {
    for (const each of [commit, ...parents]) {
      this.recall("is a commit", [each], () => true);
      this.recall("is an ancestor", [each, commit], () => true);
    }
  }

  config(key: string): string | null {
    return this.ask(["config", "--get", "--", key]);
  }

  /** The address under which the user's own commits are made here. */
  userEmail(): string | null {
    if (this.email === undefined)
      this.email = this.host.env.GIT_AUTHOR_EMAIL || this.config("user.email") || null;
    return this.email;
  }

  /** The branch that is checked out, even if it has no commit yet. Null on a detached head. */
  currentBranch(): string | null {
    const plain = this.files?.branchIn();
    if (plain !== undefined) return plain;
    const ref = this.ask(["symbolic-ref", "--quiet", "HEAD"]);
    return ref?.startsWith(HEADS) ? ref.slice(HEADS.length) : null;
  }

  /** The commit of each of these branches that exists. */
  heads(branches: string[]): Map<string, string> {
    if (branches.length === 0) return new Map();
    const plain = this.files?.heads(branches);
    // A ref whose object is gone is damage, which only git can tell from an object that it has packed.
    if (plain && [...plain.values()].every((id) => this.isKnownCommit(id) || this.files?.isLoose(id)))
      return plain;
    const args = ["for-each-ref", "--format=%(objecttype) %(objectname) %(refname)", ...branches.map(refOf)];
    const ran = this.run(args);
    // Git skips a ref that it cannot read with a mere warning, which would pass for an absent branch.
    const warned = ran.stderr.split(/[ \n]/);
    if (branches.some((branch) => warned.includes(refOf(branch)))) throw gitFailed(args, ran.stderr);

    const heads = new Map<string, string>();
    for (const line of printed(ran).split("\n")) {
      const [type, commit = "", ref = ""] = line.split(" ");
      const branch = ref.slice(HEADS.length);
      if (!branches.includes(branch)) continue;
      if (type !== "commit") throw gitFailed(args, `${ref} names a ${type}, not a commit`);
      heads.set(branch, commit);
      this.noteCommit(commit, []);
    }
    return heads;
  }

  /** The commit that a revision names, or null. */
  resolve(revision: string): string | null {
    // For an absent refs/heads/x, rev-parse would settle for a tag called refs/heads/x.
    if (revision.startsWith(HEADS) && !/[~^:]|@\{/.test(revision)) {
      const branch = revision.slice(HEADS.length);
      return this.heads([branch]).get(branch) ?? null;
    }
    const known = revision === "HEAD" ? this.files?.detachedAt() : this.isKnownCommit(revision) && revision;
    if (known) return known;
    const commit = this.ask(["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`]);
    return commit?.startsWith("^") ? null : commit;
  }

  /** Those of these full ids that name a commit here. */
  commitsAmong(ids: string[]): Set<string> {
    const known = ids.filter((id) => this.isKnownCommit(id));
    const asked = ids.filter((id) => !this.isKnownCommit(id)).map((id) => `${id}^{commit}\n`);
    const answers =
      asked.length > 0 ? this.git(["cat-file", "--batch-check"], asked.join("")).split("\n") : [];
    const found = asked.filter((_, index) => /^\w+ commit /.test(answers[index] ?? ""));
    return new Set([...known, ...found.map((line) => line.slice(0, line.indexOf("^")))]);
  }

  /** A commit is its own ancestor. One that the repository lacks is nobody's. */
  isAncestor(ancestor: string, descendant: string): boolean {
    if (ancestor === descendant && this.isKnownCommit(ancestor)) return true;
    const args = ["merge-base", "--is-ancestor", "--end-of-options", ancestor, descendant];
    // Undefined is not remembered: a commit that is lacking may yet be fetched.
    const answer = this.recall("is an ancestor", [ancestor, descendant], () => {
      const { status, stderr } = this.run(args, { answers: [1, FATAL] });
      if (status === FATAL && this.resolve(ancestor) !== null) throw gitFailed(args, stderr);
      return status === FATAL ? undefined : status === 0;
    });
    return answer ?? false;
  }

  mergeBase(a: string, b: string): string | null {
    return this.recall("merge base", [a, b], () => this.ask(["merge-base", "--end-of-options", a, b]));
  }

  private isKnownCommit(id: string): boolean {
    return this.recalled("is a commit", [id]) === true;
  }

  /** For the commands that say "there is none" with status 1. */
  private ask(args: string[]): string | null {
    const ran = this.run(args, { answers: [1] });
    return ran.status === 0 ? printed(ran) : null;
  }
}

/**
 * Changes whenever one of these local branches may have moved, and starts no process. Git writes a ref by
 * renaming a new file into place, wherever it keeps refs.
 */
export function branchesStamp({ commonDirectory }: Repository, branches: string[]): string {
  return [...branches.map(refOf), "packed-refs", "reftable/tables.list"]
    .map((name) => {
      try {
        const { ino, ctimeNs } = statSync(join(commonDirectory, name), { bigint: true });
        return `${ino} ${ctimeNs}`;
      } catch (error) {
        return (error as NodeJS.ErrnoException).code;
      }
    })
    .join();
}
