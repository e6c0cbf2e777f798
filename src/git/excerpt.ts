import { appendFileSync, copyFileSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Environment } from "../machine/host.ts";
import { FETCH, ifPresent, NO_NEGOTIATION } from "./fetching.ts";
import { Repository, refOf } from "./repository.ts";
import { listed } from "./run.ts";

/** How many commits back to look, in turn. Past the last, the whole history is hardly more. */
const DEPTHS = [50, 1000];

/** The settings with which a clone reaches its origin. */
const TRANSPORT =
  /^(remote\.origin|http|credential|url|ssh|protocol)\.|^core\.(sshcommand|askpass|gitproxy)\b/;

/** Commits, without their trees. GitHub allows no other depth of this filter. */
const NO_TREES = "--filter=tree:0";

/** A branch of which only commits were fetched. */
export interface Outline {
  branch: string;
  /** Its first-parent history, newest first, as far as it was fetched. Empty if origin has no such branch. */
  commits: { id: string; tree: string; merge: boolean }[];
  isWhole: boolean;
}

/**
 * The newest part of origin's branches, in a scratch repository that borrows a shallow clone's objects. Fetching it
 * into the clone would cut the clone's history short, and leave it a partial one.
 */
export class Excerpt {
  private constructor(readonly repository: Repository) {}

  static read<T>(clone: Repository, work: (excerpt: Excerpt) => T): T {
    const directory = mkdtempSync(join(tmpdir(), "remit-excerpt-"));
    try {
      const repository = Repository.create(directory, { ...clone.host, env: reachingOrigin(clone) });
      const { commonDirectory } = repository;
      appendFileSync(
        join(commonDirectory, "objects/info/alternates"),
        join(clone.commonDirectory, "objects"),
      );
      copyFileSync(join(clone.commonDirectory, "shallow"), join(commonDirectory, "shallow"));
      repository.shallow = true;
      return work(new Excerpt(repository));
    } finally {
      rmSync(directory, { recursive: true, force: true });
    }
  }

  /** Fetches a branch until it has `base`, and every commit that `base` lacks. Gives its head, or null if that is too far. */
  since(branch: string, base: string): string | null {
    const { repository } = this;
    for (const depth of DEPTHS) {
      this.fetch([`--depth=${depth}`], [`+${refOf(branch)}:${copyOf(0)}`]);
      const head = repository.resolve(copyOf(0));
      if (head === null || !repository.isAncestor(base, head)) continue;
      const edge = this.edge();
      const after = repository.git(["rev-list", head, `^${base}`, "--"]).split("\n");
      if (!after.some((commit) => edge.has(commit))) return head;
    }
    return null;
  }

  /** Fetches the commits of these branches until each outline is `enough`. Null if one never is. */
  outlines(branches: string[], enough: (outline: Outline) => boolean): Outline[] | null {
    const refspecs = branches.map((branch, index) => ifPresent(branch, copyOf(index + 1)));
    for (const depth of DEPTHS) {
      // Git fails, and says nothing, if it is to deepen and no branch fits.
      this.fetch([`--depth=${depth}`, NO_TREES], [`${this.repository.resolve(copyOf(0))}`, ...refspecs]);
      const outlines = branches.map((branch, index) => this.outline(branch, copyOf(index + 1)));
      if (outlines.every(enough)) return outlines;
    }
    return null;
  }

  /** Whether any of an outline's newest `count` commits changes the top-level `name`. It fetches only their top trees. */
  changes({ commits }: Outline, count: number, name: string): boolean {
    if (count === 0) return false;
    const trees = commits.slice(0, count + 1).map(({ tree }) => tree);
    this.fetch([NO_TREES], [...new Set(trees)], [NO_NEGOTIATION]);
    const ids = commits.slice(0, count).map(({ id }) => `${id}\n`);
    return (
      this.repository.git(["diff-tree", "--stdin", "--root", "--name-only", "--", name], ids.join("")) !== ""
    );
  }

  private outline(branch: string, ref: string): Outline {
    const args = [
      "rev-list",
      "--first-parent",
      "--no-commit-header",
      "--format=%H %T %P",
      "--ignore-missing",
    ];
    const lines = this.repository.git([...args, ref, "--"]).split("\n");
    const commits = lines.filter(Boolean).map((line) => {
      const [id = "", tree = "", ...parents] = line.trim().split(" ");
      return { id, tree, merge: parents.length > 1 };
    });
    return { branch, commits, isWhole: !this.edge().has(commits.at(-1)?.id ?? "") };
  }

  /** The commits whose parents were left out. */
  private edge(): Set<string> {
    const file = join(this.repository.commonDirectory, "shallow");
    return new Set(existsSync(file) ? readFileSync(file, "utf8").match(/\w+/g) : []);
  }

  private fetch(flags: string[], refspecs: string[], settings: string[] = []): void {
    const input = `${refspecs.join("\n")}\n`;
    this.repository.run(["fetch", "--quiet", ...FETCH, ...flags, "--stdin", "origin"], { input, settings });
  }
}

function copyOf(index: number): string {
  return `refs/excerpt/${index}/head`;
}

/** The settings go in the environment, since one of them may be a token. */
function reachingOrigin(clone: Repository): Environment {
  const { env } = clone.host;
  const own = listed(clone.run(["config", "--local", "--includes", "--list", "-z"]));
  const settings = own.filter((entry) => TRANSPORT.test(entry));
  const given = Number(env.GIT_CONFIG_COUNT) || 0;
  const variables = settings.flatMap((entry, index) => {
    const [key, ...value] = entry.split("\n");
    return [
      [`GIT_CONFIG_KEY_${given + index}`, key],
      [`GIT_CONFIG_VALUE_${given + index}`, value.length > 0 ? value.join("\n") : "true"],
    ];
  });
  const count = `${given + settings.length}`;
  return { ...env, ...Object.fromEntries(variables), GIT_CONFIG_COUNT: count, GIT_TERMINAL_PROMPT: "0" };
}
