import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Repository } from "../../src/git/repository.ts";
import { git, isolated, scratch, writeFiles } from "./scratch.ts";

export const AUTHOR = { id: "atlas", name: "Atlas" };

export const AWKWARD_PATHS = [
  "with space/a b.md",
  '"quoted".md',
  "line\nbreak.md",
  "tab\tand\\slash.md",
  "naïve/日本語 🙂.md",
  ":(glob)*.md",
  "-dash.md",
  ":100644 100644 a b M",
];

export function hostAt(home, env = {}) {
  const notices = [];
  return {
    env: { ...isolated(home), ...env },
    cwd: home,
    now: () => new Date("2026-03-04T05:06:07Z"),
    notice: (text) => notices.push(text),
    notices,
  };
}

/** An empty repository on `main`, and plain git to act on it as any agent can. */
export function makeRepository({ folder = "repository", init = [] } = {}) {
  const home = scratch();
  const dir = join(home, folder);
  git(home, "init", "-q", "-b", "main", ...init, dir);
  const host = hostAt(home);
  const rig = {
    home,
    dir,
    host,
    repository: Repository.find(dir, host),
    git: (...args) => git(dir, ...args),
    feed: (input, ...args) =>
      execFileSync("git", args, { cwd: dir, env: host.env, input, encoding: "utf8" }).trim(),
    read: (path) => readFileSync(join(dir, path), "utf8"),
    write: (files) => writeFiles(dir, files),
    commit(files = {}, subject = "change") {
      rig.write(files);
      rig.git("add", "-A");
      rig.git("commit", "-q", "--allow-empty", "-m", subject);
      return rig.git("rev-parse", "HEAD");
    },
    /** One commit on `branch` from fast-import's file commands, which can write what a work tree cannot. */
    push(branch, commands, parents = [rig.repository.resolve(`refs/heads/${branch}`)]) {
      const [from, ...merged] = parents.filter(Boolean);
      const header = `commit refs/heads/${branch}\ncommitter A <a@example.test> 1 +0000\ndata 0\n`;
      const links = [from && `from ${from}`, ...merged.map((parent) => `merge ${parent}`)].filter(Boolean);
      rig.feed(`${header}${[...links, ...commands].join("\n")}\n`, "fast-import", "--quiet", "--force");
      return rig.git("rev-parse", `refs/heads/${branch}`);
    },
  };
  return rig;
}

export function put(path, content, mode = "100644") {
  return `M ${mode} inline ${path}\ndata ${Buffer.byteLength(content)}\n${content}`;
}
