import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isObeyedPath } from "../../src/channel/obeyed.ts";
import { SetupFailed } from "../../src/loop/trees/prepare.ts";
import { withoutCredentials } from "../../src/loop/trees/tool-settings.ts";
import { hasUncommittedWork } from "../../src/loop/trees/work-tree.ts";
import { RunFolder } from "../../src/runner/run-folder.ts";
import { eventually } from "../pager/night.ts";
import { makeRepository } from "../rig/repository.ts";
import { git, writeFiles } from "../rig/scratch.ts";
import { attempt, pathWithGit, read } from "./trees.ts";
import { workshop } from "./workshop.ts";

async function withSetup(shop, setup, env = {}) {
  const channel = await shop.open();
  const manifest = { ...channel.manifest, loop: { ...channel.manifest.loop, setup } };
  const host = { ...channel.host, env: { ...channel.host.env, ...env } };
  return Object.create(channel, { manifest: { value: manifest }, host: { value: host } });
}

test("the gate keeps registry settings and a cache, and gets no credential or included file", async () => {
  const rig = makeRepository();
  rig.commit({ ".gitignore": ".env\n", ".worktreeinclude": ".env\n", ".env": "SECRET" });
  writeFiles(rig.home, {
    ".npmrc":
      "\uFEFFregistry=http://u:SECRET@127.0.0.1:9/npm/\r\n@a:registry = http://127.0.0.1:9/a/\r\n//127.0.0.1:9/:_authToken=SECRET\r\n",
    ".yarnrc": 'registry "http://127.0.0.1:9/yarn1"\n',
    ".yarnrc.yml":
      "npmAuthToken: SECRET\nnpmScopes:\n  a:\n    npmRegistryServer: http://127.0.0.1:9/yarn\n    npmAuthToken: SECRET\n",
    ".config/pip/pip.conf":
      "[global]\nextra-index-url =\n  http://SECRET@127.0.0.1:9/pip\nclient-cert = SECRET\n",
    ".config/uv/uv.toml": '[[index]]\nurl = "http://u:SECRET@127.0.0.1:9/uv"\n',
    ".cargo/config.toml":
      '[registries.a]\nindex = "sparse+http://127.0.0.1:9/cargo/"\ntoken = "SECRET"\n[env]\nA = "SECRET"\n',
    ".config/go/env": "GOPROXY=http://u:SECRET@127.0.0.1:9/go,direct\n",
    ".rustup/settings.toml": "",
  });
  Object.assign(rig.host.env, {
    GITHUB_TOKEN: "SECRET",
    NPM_TOKEN: "SECRET",
    HTTPS_PROXY: "u:SECRET@127.0.0.1:9",
  });
  const seen = join(rig.home, "seen");
  await attempt(rig, { setup: 'mkdir -p "$npm_config_cache" && echo cached >"$npm_config_cache/a"' });
  await attempt(rig, {
    test: `{ env; cat .env "$npm_config_cache/a"; find ~ -type f -exec cat {} +; } >${seen}`,
  });
  expect(read(seen)).not.toContain("SECRET");
  for (const name of ["npm", "a", "yarn1", "yarn", "pip", "uv", "cargo", "go"])
    expect(read(seen)).toMatch(new RegExp(`http://127.0.0.1:9/${name}\\b`));
  for (const line of ["cached", "HTTPS_PROXY=127.0.0.1:9", `RUSTUP_HOME=${rig.home}/.rustup`])
    expect(read(seen)).toContain(line);
});

test("the process goes on while the gate's clone is made and checked out", async () => {
  const rig = makeRepository();
  rig.commit({ a: "" });
  rig.host.env.PATH = pathWithGit(`for step; do case $step in clone|checkout)
    : >${rig.home}/$step; while test -d ${rig.home} -a ! -e ${rig.home}/$step.go; do sleep 0.05; done
  esac; done`);
  const trial = attempt(rig, { test: "test -e a" });
  for (const step of ["clone", "checkout"]) {
    await eventually(() => existsSync(join(rig.home, step)) || undefined);
    writeFileSync(join(rig.home, `${step}.go`), "");
  }
  expect(await trial).toEqual({ passed: true });
});

test("the gate's clone has the tags, and no remote or other branch", async () => {
  const rig = makeRepository();
  rig.commit({ a: "" });
  rig.git("branch", "other");
  rig.git("tag", "-m", "One", "v1-é");
  const seen = join(rig.home, "seen");
  const listing = "git for-each-ref --format='%(refname)'; git config --get-regexp '^(remote|branch)'";
  await attempt(rig, { test: `{ ${listing}; git fsck; git describe; } >${seen} 2>&1` });
  expect(read(seen)).toBe("refs/heads/main\nrefs/tags/v1-é\nv1-é\n");
});

test.each([
  ["https://a:b@c@host/x?token=t", "https://host/x"],
  ["https://t@one/,https://t@two/|direct", "https://one/,https://two/|direct"],
  ["@scope:registry=https://host/@scope/", "@scope:registry=https://host/@scope/"],
])("%s is carried over as %s", (given, carried) => expect(withoutCredentials(given)).toBe(carried));

test("only what the agent did is kept: not what set-up left, nor an included file", async () => {
  const shop = await workshop();
  shop.commit({
    ".gitignore": ".env\nother\nconf/key\n",
    ".worktreeinclude": ".env\nloose\nconf/\n",
    lock: "1\n",
  });
  const keys = ["GITHUB_TOKEN", "COPILOT_GITHUB_TOKEN", "OPENAI_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"];
  const setup = `echo "[$REMIT_KEY$${keys.join("$")}]" >built; echo 2 >lock`;
  const channel = await withSetup(shop, setup, Object.fromEntries(keys.map((name) => [name, name])));
  writeFiles(channel.repository.root, { ".env": "SECRET", other: "", loose: "", "conf/key": "SECRET" });
  const [idle, busy, sly] = ["idle", "busy", "sly"].map((run) => new RunFolder(channel, run));
  await idle.open("agent/1");
  expect([".env", "conf/key", "other", "loose"].map((path) => existsSync(join(idle.tree, path)))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect([read(idle.tree, "built"), hasUncommittedWork(channel.repository, "agent/1")]).toEqual([
    "[]\n",
    false,
  ]);
  expect(idle.close()).toEqual({ ref: null, anything: false });

  await busy.open("agent/1");
  writeFiles(busy.tree, { mine: "Half done.\n", ".gitignore": "" });
  git(busy.tree, "add", "-A");
  expect(hasUncommittedWork(channel.repository, "agent/1")).toBe(true);
  expect([busy.close().anything, busy.close().anything]).toEqual([true, true]);
  expect(read(busy.folder, "uncommitted.patch").match(/(?<=^\+\+\+ b\/).*/gm)).toEqual([
    ".gitignore",
    "mine",
  ]);

  shop.work("agent/2");
  symlinkSync(shop.home, join(shop.home, "bench/conf"));
  shop.work("agent/2", { ".gitignore": "" });
  await sly.open("agent/2");
  expect([join(shop.home, "key"), join(sly.tree, ".env")].filter(existsSync)).toEqual([]);
});

test("a failed set-up is returned if the branch caused it, and otherwise thrown", async () => {
  const shop = await workshop();
  const commit = shop.work("agent/1", { broken: "" });
  const place = new RunFolder(await withSetup(shop, "! ls broken"), "one");
  expect(await place.open("agent/1")).toMatchObject({ commit, how: "failed (1)", output: "  broken" });
  expect(git(place.tree, "branch", "--show-current")).toBe("agent/1");
  const other = new RunFolder(await withSetup(shop, "false"), "two");
  await expect(other.open("agent/1")).rejects.toThrow(SetupFailed);
  expect(existsSync(other.tree)).toBe(false);
});

test("each claim has a tree of its own, which blocks nobody, loses nothing, and goes when it is safe", async () => {
  const shop = await workshop();
  const [one, two] = [await shop.add("One"), await shop.add("Two")];
  const claim = (who, number) => shop.succeed(who, "claim", number, "--worktree");
  const first = await claim("atlas", one);
  writeFiles(first.path, { draft: "Mine." });
  expect((await claim("atlas", one)).path).toBe(first.path);
  await shop.succeed("atlas", "release", one);

  shop.commit({ newer: "" });
  const second = await claim("scout", one);
  expect([read(first.path, "draft"), git(second.path, "rev-parse", "HEAD")]).toEqual([
    "Mine.",
    shop.git("rev-parse", "main"),
  ]);
  writeFiles(second.path, { done: "" });
  git(second.path, "add", "-A");
  git(second.path, "commit", "-qm", "Done");
  const { pull } = await shop.succeed("scout", "--dir", second.path, "submit", one);
  expect(git(first.path, "status", "-s")).toBe("?? draft");

  const review = await claim("ana", pull);
  expect(git(review.path, "rev-parse", "HEAD")).toBe(shop.git("rev-parse", "main"));
  await shop.review("ana", pull);
  await shop.succeed("ben", "merge", pull);
  const third = await claim("scout", two);
  expect([first, second, review, third].map(({ path }) => existsSync(path))).toEqual([
    true,
    false,
    false,
    true,
  ]);
  expect(shop.git("branch", "--list", first.branch)).toBe("");
});

test("what agents obey is protected, and a page that only shares its name is not", () => {
  const obeyed = [
    ".worktreeinclude",
    "opencode.jsonc",
    ".opencode/plugin/a.js",
    ".codex",
    "PROTOCOL.md",
    "a/AGENTS.md",
  ];
  const plain = ["docs/protocol.md", "docs/agentic_loop.md", "docs/opencode.md"];
  expect([...obeyed, ...plain].filter(isObeyedPath)).toEqual(obeyed);
});
