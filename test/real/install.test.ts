import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { git, scratch } from "../rig/scratch.ts";

const CHECKOUT = join(import.meta.dirname, "../..");
const LONG = { tags: ["long"], timeout: 600_000 };
/** npm asks the registry only for what its cache lacks. */
const THRIFT = { npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_fund: "false" };

/** The user's own registry and cache, but nothing that the npm run of these tests put in the environment. */
function run(cwd, file, ...args) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package_|lifecycle_|config_(local_)?prefix)|NODE_ENV$|NODE_PATH$|GIT_)/.test(name),
  );
  const path = process.env.PATH.split(":").filter((folder) => !folder.includes("node_modules"));
  const env = { ...Object.fromEntries(inherited), ...THRIFT, PATH: path.join(":"), TMPDIR: scratch() };
  return execFileSync(file, args, { cwd, env, encoding: "utf8", stdio: "pipe" });
}

/** What a clone would hold if the work tree were committed. Building there leaves this dist/ alone. */
function freshClone() {
  const clone = scratch();
  const listed = run(CHECKOUT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const path of listed.split("\0").filter((path) => path && existsSync(join(CHECKOUT, path)))) {
    cpSync(join(CHECKOUT, path), join(clone, path));
  }
  git(clone, "init", "-q");
  git(clone, "add", "-A");
  git(clone, "commit", "-q", "-m", "snapshot");
  return clone;
}

function expectDemo(remit) {
  const cwd = scratch();
  const { directory, transcript } = JSON.parse(run(cwd, remit, "demo", "try", "--json"));
  expect(directory).toBe(join(cwd, "try"));
  expect(transcript.map(({ output }) => output).join("")).toContain("an approval is good once");
}

test("on a fresh clone npm start runs the demo, and so does the tarball of npm pack", LONG, () => {
  const [clone, prefix] = [freshClone(), scratch()];
  expect(run(clone, "npm", "start")).toContain("These commands work as printed");
  expect(git(clone, "status", "--porcelain")).toBe("");

  run(clone, "npm", "pack", "--pack-destination", prefix);
  const [tarball] = readdirSync(prefix);
  run(prefix, "npm", "install", "--global", "--prefix", prefix, join(prefix, tarball));
  expectDemo(join(prefix, "bin/remit"));
});

test("a git URL, installed globally, runs the demo", LONG, () => {
  const prefix = scratch();
  // Without --install-links, npm leaves a link to a temporary clone that it has deleted.
  run(
    prefix,
    "npm",
    "install",
    "--global",
    "--install-links",
    "--prefix",
    prefix,
    `git+${pathToFileURL(freshClone())}`,
  );
  expectDemo(join(prefix, "bin/remit"));
});

test("the lockfile ties no package to a registry", () => {
  const { packages } = JSON.parse(readFileSync(join(CHECKOUT, "package-lock.json"), "utf8"));
  expect(Object.values(packages).filter(({ resolved }) => resolved)).toEqual([]);
});
