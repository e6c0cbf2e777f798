import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tryCommit } from "../../src/loop/test-run.ts";
import { scratch } from "../rig/scratch.ts";

export const read = (...path) => readFileSync(join(...path), "utf8");
export const attempt = (rig, commands, commit = rig.git("rev-parse", "HEAD")) =>
  tryCommit(
    { ...rig, manifest: { sandbox: null }, stateDirectory: join(rig.home, "state") },
    { setup: null, test: null, testMinutes: 1, ...commands },
    commit,
  );

/** A PATH on which git first runs this shell code. */
export function pathWithGit(first) {
  const [folder, real] = [scratch(), `${execFileSync("which", ["git"])}`.trim()];
  writeFileSync(join(folder, "git"), `#!/bin/sh\n${first}\nexec ${real} "$@"\n`, { mode: 0o755 });
  return `${folder}:${process.env.PATH}`;
}
