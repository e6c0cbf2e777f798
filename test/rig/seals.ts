import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { git, scratch, writeFiles } from "./scratch.ts";

// Seals and slots handled with nothing but git and ssh-keygen, as an agent or an auditor would.

export const sha256 = (text) => createHash("sha256").update(text).digest("hex");

export function sshSign(key, namespace, text) {
  const args = ["-Y", "sign", "-q", "-n", namespace, "-f", key.file];
  return execFileSync("ssh-keygen", args, { input: text, encoding: "utf8", stdio: "pipe" });
}

/** The statements in the work tree, oldest first. */
export function statements(rig) {
  const folder = join(rig.dir, ".remit/seals");
  return readdirSync(folder)
    .filter((name) => name.endsWith(".json"))
    .sort()
    .map((name) => {
      const text = readFileSync(join(folder, name), "utf8");
      return { name, text, hash: sha256(text), statement: JSON.parse(text) };
    });
}

/** The files of a seal that follows `after` and changes `files`, signed with `key`. */
export function handmadeSeal(after, key, files = {}, fields = {}, namespace = "remit-seal") {
  const digests = Object.entries(files).map(([path, text]) => [path, sha256(text)]);
  const statement = {
    ...after.statement,
    sequence: after.statement.sequence + 1,
    previous: after.hash,
    files: { ...after.statement.files, ...Object.fromEntries(digests) },
    ...fields,
  };
  const text = JSON.stringify(statement);
  const hash = sha256(text);
  const name = `.remit/seals/${String(statement.sequence).padStart(6, "0")}-${hash.slice(0, 12)}`;
  const objects = Object.values(files).map((content) => [`.remit/seals/objects/${sha256(content)}`, content]);
  const signed = { [`${name}.json`]: text, [`${name}.dana.sig`]: sshSign(key, namespace, text) };
  return { hash, statement, files: { ...files, ...Object.fromEntries(objects), ...signed } };
}

/** Runs `change` in a work tree of `branch`, and commits the files that it returns. */
export function onBranch(rig, branch, change) {
  const tree = join(scratch(), "tree");
  if (rig.git("branch", "--list", branch) === "") {
    const empty = rig.git("hash-object", "-w", "-t", "tree", "/dev/null");
    rig.git("branch", branch, rig.git("commit-tree", "-m", "start", empty));
  }
  rig.git("worktree", "add", "-q", tree, branch);
  writeFiles(tree, change((...args) => git(tree, ...args)) ?? {});
  git(tree, "add", "-A");
  git(tree, "commit", "-q", "--allow-empty", "-m", "atlas: by hand");
  rig.git("worktree", "remove", "--force", tree);
  return rig.git("rev-parse", `refs/heads/${branch}`);
}

/** The same participant on a machine that has never seen the channel. */
export function elsewhere(rig, id, env = {}) {
  return rig.as(id, { env: { REMIT_HOME: scratch(), ...env } });
}
