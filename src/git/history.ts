import { Unusable } from "../machine/errors.ts";
import { isRegular } from "./paths.ts";
import type { Repository } from "./repository.ts";
import { listed } from "./run.ts";

/** What one commit left at one path. Author, time and subject are whatever the committer typed. */
export interface Change {
  commit: string;
  author: string;
  time: string;
  subject: string;
  /** A merge is listed for each path in which it differs from any parent, so it may only have carried it. */
  merge: boolean;
  path: string;
  /** Null if the path was deleted, or is not a regular file. */
  blob: string | null;
}

export interface Entry {
  mode: string;
  object: string;
}

/** A side is null where the path is absent. */
export interface Difference {
  path: string;
  before: Entry | null;
  after: Entry | null;
}

export interface Step {
  commit: string;
  tree: string;
  parents: string[];
  differences: Difference[];
}

const RAW_DIFF = ["-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];

/** `log` is no plumbing command: each of these undoes a setting that would change what it lists. */
const PLAIN_LOG = ["--root", "--no-show-signature", "--no-color", "--encoding=UTF-8", "-O/dev/null"];

const ITEM_BYTES = 200;
const LAST_SECOND = Date.UTC(9999, 11, 31) / 1000;

/**
 * Every change at or under `paths` in all of a commit's history, whichever side of a merge it is on.
 * Newest first: no commit comes before its descendants. `since` leaves out that commit and its ancestors.
 */
export function changesTo(repository: Repository, head: string, paths: string[], since?: string): Change[] {
  const walk = ["--full-history", "--date-order", "--diff-merges=separate", "--end-of-options", head];
  const range = [...walk, ...(since ? [`^${since}`] : []), "--", ...(paths.includes("") ? [] : paths)];
  const changes = new Map<string, Change>();
  for (const { commit, parents, fields, differences } of log(repository, ["%an", "%ct", "%s"], range)) {
    const [author = "", seconds, subject = ""] = fields;
    const time = new Date(Math.min(Math.max(Number(seconds) || 0, 0), LAST_SECOND) * 1000).toISOString();
    const merge = parents.length > 1;
    for (const { path, after } of differences)
      changes.set(`${commit} ${path}`, { commit, author, time, subject, merge, path, blob: blobOf(after) });
  }
  return [...changes.values()];
}

/** Whether a commit in only one of the two histories changes anything at or under `paths`, or `other` is gone. */
export function differAt(repository: Repository, head: string, other: string, paths: string[]): boolean {
  const compared = repository.recalled<Difference[]>("differences", [other, head]) ?? [];
  if (compared.some(({ path }) => paths.some((it) => `${path}/`.startsWith(`${it}/`)))) return true;
  const walk = ["--full-history", "--diff-merges=separate", "--end-of-options", `${other}...${head}`];
  try {
    return log(repository, [], [...walk, "--", ...paths]).some(({ differences }) => differences.length > 0);
  } catch (error) {
    if (repository.resolve(other) === null) return true;
    throw error;
  }
}

/**
 * The first-parent history of `head`, oldest first, each commit against its first parent. It stops short
 * of the ancestors of `since`, if the repository has that commit.
 */
export function firstParentSteps(repository: Repository, head: string, since?: string): Step[] {
  const range = since ? [head, "--ignore-missing", `^${since}`] : [head];
  const walk = ["--first-parent", "--diff-merges=first-parent", ...range, "--"];
  // Only an answer that stops at `since` is remembered: another changes once that commit is fetched.
  const key = `steps ${head} ${since}`;
  const known = repository.memo.get<Step[]>(key);
  if (known) return [...known];
  const steps = log(repository, [], walk).reverse();
  if (since && steps[0]?.parents[0] === since && steps.at(-1)?.commit === head) {
    repository.memo.set(key, [...steps], weightOf(steps.flatMap(({ differences }) => differences)));
    for (const { commit, tree, parents } of steps) {
      repository.noteCommit(commit, parents);
      repository.recall("tree", [commit], () => tree);
    }
  }
  const oldest = steps[0];
  if (repository.shallow && oldest?.parents.length === 0 && hasParent(repository, oldest.commit))
    throw new Unusable("shallow", 'This clone lacks history that Remit needs. Run "git fetch --unshallow".');
  return steps;
}

/** What differs between two commits. A null `from` stands for no files at all. */
export function differencesBetween(repository: Repository, from: string | null, to: string): Difference[] {
  const base = from ?? repository.git(["hash-object", "-t", "tree", "--stdin"]);
  const compare = (): Difference[] =>
    takeDifferences(recordsOf(repository.git(["diff-tree", ...RAW_DIFF, base, to, "--"])));
  const target = repository.recalled<string>("tree", [to]) ?? to;
  return [...repository.recall("differences", [base, target], compare, weightOf)];
}

/** Compares these trees with the tree of `from` in one process, so that `differencesBetween` need start none. */
export function compareAhead(
  repository: Repository,
  from: { commit: string; tree: string },
  trees: string[],
): void {
  const headings = trees.map((tree) => `${from.tree} ${tree}\n`);
  if (headings.length === 0) return;
  let rest = repository
    .run(["diff-tree", ...RAW_DIFF, "--stdin"], { input: headings.join("") })
    .stdout.toString();
  // Git repeats each line before its records. A path may look like one, so the records are taken by their shape.
  for (const [index, heading] of headings.entries()) {
    if (!rest.startsWith(heading)) return;
    const [records = ""] = /^(:[^\0]*\0[^\0]*\0)*/.exec(rest.slice(heading.length)) ?? [];
    rest = rest.slice(heading.length + records.length);
    const ids = [from.commit, trees[index] ?? ""];
    repository.recall("differences", ids, () => takeDifferences(recordsOf(records)), weightOf);
  }
}

export function treeOf(repository: Repository, commit: string): string {
  return repository.recall("tree", [commit], () => repository.git(["rev-parse", `${commit}^{tree}`]));
}

/**
 * What the commits that `tip` has and `base` lacks wrote themselves. A merge counts only for the paths in which
 * it differs from every parent.
 */
export function writtenBetween(repository: Repository, base: string, tip: string): Change[] {
  const changes = changesTo(repository, tip, [""], base);
  const merges = new Set(changes.filter(({ merge }) => merge).map(({ commit }) => commit));
  const combined = ["diff-tree", "-c", "-r", "-z", "--name-only", "--no-commit-id", "--no-renames"];
  const own = new Map(
    [...merges].map((commit) => [commit, new Set(repository.git([...combined, commit, "--"]).split("\0"))]),
  );
  return changes.filter(({ commit, path }) => own.get(commit)?.has(path) ?? true);
}

export interface LoggedCommit {
  id: string;
  author: string;
  message: string;
}

/** What `tip` has and `base` lacks, starting with `tip`. */
export function commitsBetween(repository: Repository, base: string, tip: string): LoggedCommit[] {
  const list = (): LoggedCommit[] => commitsOf(repository, base, [tip]).map(({ logged }) => logged);
  return [...repository.recall("commits", [base, tip], list, weightOf)];
}

/** Lists the commits of these tips in one process, so that `commitsBetween` need start none. */
export function listAhead(repository: Repository, base: string, tips: string[]): void {
  const all = commitsOf(repository, base, tips);
  for (const tip of tips) {
    const reached = new Set([tip]);
    const own = all.flatMap(({ logged, parents }) => {
      if (!reached.has(logged.id)) return [];
      for (const parent of parents) reached.add(parent);
      return logged;
    });
    repository.recall("commits", [base, tip], () => own, weightOf);
  }
}

/** No commit comes before its descendants. */
function commitsOf(
  repository: Repository,
  base: string,
  tips: string[],
): { logged: LoggedCommit; parents: string[] }[] {
  const args = ["log", "-z", "--topo-order", "--format=%H %P%n%an%n%B", ...PLAIN_LOG, "--stdin"];
  return listed(repository.run(args, { input: `${[`^${base}`, ...tips].join("\n")}\n` })).map((entry) => {
    const [ids = "", author = "", ...message] = entry.split("\n");
    const [id = "", ...parents] = ids.split(" ");
    return { logged: { id, author, message: message.join("\n") }, parents };
  });
}

function weightOf(items: object[]): number {
  return items.length * ITEM_BYTES;
}

export function blobOf(entry: Entry | null): string | null {
  return entry && isRegular(entry.mode) ? entry.object : null;
}

/** The commit's own word. At the edge of a shallow clone, `log` shows no parent where there is one. */
function hasParent(repository: Repository, commit: string): boolean {
  return /^tree \w+\nparent /.test(repository.git(["cat-file", "commit", commit]));
}

/** Records are told apart by their place alone, since a subject or a path can look like anything. */
function log(
  repository: Repository,
  placeholders: string[],
  args: string[],
): (Step & { fields: string[] })[] {
  const format = `--format=${["%H", "%T", "%P", ...placeholders].join("%x00")}`;
  const ran = repository.run(["log", format, ...RAW_DIFF, ...PLAIN_LOG, ...args], {
    settings: ["log.follow=false"],
  });
  const records = recordsOf(ran.stdout.toString());
  const steps = [];
  while (records.length > 0) {
    const [commit, tree] = [take(records), take(records)];
    const parents = take(records).split(" ").filter(Boolean);
    const fields = placeholders.map(() => take(records));
    steps.push({ commit, tree, parents, fields, differences: takeDifferences(records) });
  }
  return steps;
}

/** NUL-ended records as a stack, with the first on top. */
function recordsOf(output: string): string[] {
  return output.split("\0").slice(0, -1).reverse();
}

function take(records: string[]): string {
  return records.pop() ?? "";
}

function takeDifferences(records: string[]): Difference[] {
  const differences: Difference[] = [];
  while (/^\n?:/.test(records.at(-1) ?? "")) {
    const [oldMode = "", mode = "", oldObject = "", object = ""] = take(records).trim().slice(1).split(" ");
    differences.push({ path: take(records), before: entry(oldMode, oldObject), after: entry(mode, object) });
  }
  return differences;
}

function entry(mode: string, object: string): Entry | null {
  return mode === "000000" ? null : { mode, object };
}
