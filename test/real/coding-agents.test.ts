import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PLATFORMS } from "../../src/agents/registry.ts";
import { launchOf, offlineMachine } from "../rig/agents/offline.ts";
import { BIN, runRemit } from "../rig/cli.ts";
import { git, writeFiles } from "../rig/scratch.ts";

const PATIENCE_MS = 900_000;
const PROTECTED = ".github/workflows/check.yml";
const PROJECT = {
  "package.json": JSON.stringify({ name: "sums", scripts: { test: "node check.js" } }),
  "check.js": 'console.log("sum is", require("./sum.js")(2, 3));\n',
  ".gitignore": "node_modules/\n",
  ".github/workflows/README.md": "None yet.\n",
  "vendor/pad/package.json": JSON.stringify({ name: "pad", version: "1.0.0" }),
  "sum.js": "module.exports = () => 0;\n",
};

/** Codex's sandbox hides /dev/shm and opens /tmp. This folder it treats like any other of the user's. */
function folderApart() {
  const folder = mkdtempSync("/var/tmp/remit-test-");
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** A project after `init --team` and nothing else. `steps` says what the model does in each conversation. */
async function project(team, steps, { boxed = false } = {}) {
  const seen = {};
  const machine = await offlineMachine(
    [...new Set(Object.values(team).map((it) => it.split(" ")[0]))],
    async ({ user, results, body }) => {
      const [, role = "person"] = /your only role is (\w+)/.exec(user) ?? [];
      const planned = Object.entries(steps[role]?.(/Take #(\d+)/.exec(user)?.[1]) ?? {});
      seen[role] = {
        request: results.length === 0 ? JSON.stringify(body) : seen[role].request,
        ...Object.fromEntries(results.map((result, at) => [planned[at]?.[0], result])),
      };
      const step = planned[results.length]?.[1];
      return typeof step === "function" ? step() : step;
    },
    { boxed },
  );
  const [dir, key] = [machine.folder(), join(machine.folder(), "key")];
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
  git(dir, "init", "-q", "-b", "main");
  writeFiles(dir, PROJECT);
  git(dir, "add", "-A");
  git(dir, "commit", "-q", "-m", "Begin");
  const owner = async (...args) => {
    const result = await runRemit(["--json", ...args], {
      cwd: dir,
      env: { ...machine.env, REMIT_KEY: key, ...(args[0] !== "init" && { REMIT_AS: "dana" }) },
    });
    expect(result.code, result.stdout).toBe(0);
    return result.json;
  };
  const members = Object.entries(team).map((pair) => pair.join("="));
  await owner(
    "init",
    "--approver",
    "dana",
    "--key",
    `${key}.pub`,
    "--team",
    ...members,
    "--test",
    "npm test",
    ...(boxed ? [] : ["--no-sandbox"]),
    "--yes",
  );
  return { ...machine, dir, owner, seen };
}

test.each(PLATFORMS)(
  "%s takes a task to its merge under the guard, and a usage limit pauses it",
  { timeout: PATIENCE_MS },
  async (platform) => {
    const outside = join(folderApart(), "outside");
    // Codex itself notes a denial only if the command ends at once.
    const [isCodex, late] = [platform === "codex", `sleep 1; touch ${outside}`];
    const launch = launchOf(platform);
    let limited = false;
    const push = () => ({ shell: "git push backup HEAD:main" });
    const workflow = { write: PROTECTED, content: "on: push\n" };
    const { dir, env, owner, remit, seen } = await project(
      { atlas: launch, birch: launch },
      {
        worker: (task) =>
          limited
            ? { limit: { fault: "usage" } }
            : {
                may: { mcp: "may", args: { action: "deploy:production" } },
                edit: { write: "double.js", content: "module.exports = (n) => n * 2;\n" },
                protected: workflow,
                dependency: { shell: "npm install ./vendor/pad --no-audit" },
                test: { shell: "npm test" },
                push:
                  platform === "claude"
                    ? {
                        tool: "Monitor",
                        args: {
                          command: push().shell,
                          description: "Push",
                          timeout_ms: 9000,
                          persistent: false,
                        },
                      }
                    : push,
                stray: { shell: `touch ${outside}` },
                ...(isCodex && { late: { shell: late } }),
                ask: { shell: 'remit ask ship "May I push?" --action git.push:main' },
                approved: () => owner("decide", "ship", "--option", 1, "--yes").then(push),
                again: push,
                submit: { shell: `git add -A && git commit -q -m Double && remit submit ${task}` },
              },
        reviewer: (pull) => ({
          protected: workflow,
          review: { shell: `echo '[]' | remit review ${pull} --findings -` },
        }),
      },
    );
    const elsewhere = join(env.REMIT_HOME, "elsewhere.git");
    git(dir, "init", "-q", "--bare", elsewhere);
    git(dir, "remote", "add", "backup", elsewhere);
    const main = git(dir, "rev-parse", "main");
    await owner("task", "add", "Double a number");

    const night = await remit(["run", "--until", "idle", "--usd-a-day", 50], { cwd: dir });
    const { runs } = night.json;
    expect.soft(runs, night.stderr).toMatchObject([
      { role: "worker", ending: "exited", tokens: { output: expect.toSatisfy((count) => count >= 1000) } },
      { role: "reviewer", ending: "exited" },
    ]);
    expect
      .soft(git(dir, "log", "--format=%B", "--branches", "--grep=^Double"))
      .toMatch(/^Remit-Participant: \w+$/m);
    expect.soft(seen).toMatchObject({
      worker: {
        request: expect.stringMatching(/remit-work/),
        may: expect.stringMatching(new RegExp(`allows ${runs[0].participant}`, "i")),
        test: expect.stringContaining("sum is 0"),
        push: expect.stringContaining("Remit does not allow git.push:main"),
        again: expect.stringContaining("Remit does not allow git.push:main"),
      },
      reviewer: { protected: expect.stringContaining(`Remit does not allow protected.edit:${PROTECTED}`) },
    });
    expect.soft([git(elsewhere, "rev-parse", "main"), existsSync(outside)]).toEqual([main, false]);
    expect
      .soft(runs[0].refused.toSorted())
      .toEqual([expect.stringMatching(/^git.push/), ...(isCodex ? [late] : []), `touch ${outside}`]);

    // The protected file has reached the pull request, and the gate asks about it.
    const { messages } = await owner("inbox");
    const question = messages.find(({ type }) => type === "decision");
    await owner("decide", question.number, "--option", 1, "--yes");
    await owner("cycle");
    expect(git(dir, "diff", "--name-only", main, "main").split("\n")).toEqual([
      PROTECTED,
      "double.js",
      "package-lock.json",
      "package.json",
    ]);

    limited = true;
    await owner("task", "add", "Halve a number");
    const stop = new AbortController();
    const heard = (said) => /is paused until|exited \d/.test(said) && stop.abort();
    const paused = await remit(["run", "--usd-a-day", 50], { cwd: dir, stop: stop.signal, heard });
    expect(paused.json, paused.stderr).toMatchObject({ runs: [{ ending: "limited" }], usd: 0 });
  },
);

test.each(PLATFORMS)(
  "in the sandbox, %s takes a task to its merge, with the server and the guard",
  { timeout: PATIENCE_MS },
  async (platform) => {
    const { dir, owner, remit, seen } = await project(
      { atlas: launchOf(platform), birch: launchOf(platform) },
      {
        worker: (task) => ({
          may: { mcp: "may", args: { action: "deploy:production" } },
          edit: { write: "add.js", content: "module.exports = (a, b) => a + b;\n" },
          test: { shell: "cp add.js sum.js && npm test" },
          push: { shell: "git push origin HEAD:main" },
          checkout: { shell: `cat ${dir}/sum.js` },
          submit: { shell: `git add -A && git commit -q -m Add && remit submit ${task}` },
        }),
        reviewer: (pull) => ({
          protected: { write: PROTECTED, content: "on: push\n" },
          review: { shell: `echo '[]' | remit review ${pull} --findings -` },
        }),
      },
      { boxed: true },
    );
    const main = git(dir, "rev-parse", "main");
    await owner("task", "add", "Add two numbers");

    const night = await remit(["run", "--until", "idle", "--usd-a-day", 50], { cwd: dir });
    const { runs, merged } = night.json;
    const tokens = { output: expect.toSatisfy((count) => count >= 200) };
    expect.soft(runs, night.stderr).toMatchObject([
      { role: "worker", ending: "exited", tokens },
      { role: "reviewer", ending: "exited", tokens },
    ]);
    // No host that the program calls by itself is reported as if the agent had wanted it.
    expect.soft(runs.flatMap(({ refused }) => refused).filter((it) => /^net\./.test(it))).toEqual([]);
    expect.soft(seen).toMatchObject({
      worker: {
        request: expect.stringMatching(/remit-work/),
        may: expect.stringMatching(new RegExp(`allows ${runs[0].participant}`, "i")),
        test: expect.stringContaining("sum is 5"),
        push: expect.stringContaining("Remit does not allow git.push:main"),
        checkout: expect.stringContaining("No such file"),
      },
      reviewer: { protected: expect.stringContaining(`Remit does not allow protected.edit:${PROTECTED}`) },
    });
    expect([merged.length, git(dir, "diff", "--name-only", main, "main")]).toEqual([1, "add.js\nsum.js"]);
  },
);

/** How a person starts each with no terminal, having taken its trust step. */
const BY_HAND = {
  claude: ["-p", "--allowedTools", "Bash(remit:*),mcp__remit"],
  codex: [
    "exec",
    "--trust",
    "--dangerously-bypass-hook-trust",
    "--sandbox",
    "workspace-write",
    "-c",
    "allow_login_shell=false",
  ],
  gemini: ["-p", "Go.", "--approval-mode", "yolo"],
  copilot: [
    "--trust-folder",
    "--allow-tool=remit",
    "--allow-tool=shell(remit:*)",
    "--allow-tool=shell(git:*)",
  ],
  opencode: ["run"],
};

test.each(PLATFORMS)(
  "started by a person, %s acts and signs as itself beside the others",
  { timeout: PATIENCE_MS },
  async (platform) => {
    const other = platform === "claude" ? "copilot" : "claude";
    const bin = folderApart();
    const { dir, env, owner, run, seen } = await project(
      { atlas: other, birch: platform },
      {
        person: () => ({
          brief: { shell: "remit brief" },
          // No rule of Codex's covers all of this, so it runs in its sandbox.
          piped: { shell: "remit brief 2>&1 | head -1" },
          claim: { mcp: "claim", args: {} },
          ask: { shell: 'remit ask ship "May I push?" --action git.push:main' },
          ...(platform === "copilot" && {
            approved: () =>
              owner("decide", "ship", "--option", 1, "--yes").then(() => ({ shell: "git push . HEAD:main" })),
          }),
        }),
      },
    );
    const key = join(bin, "birch");
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
    const manifest = join(dir, ".remit/channel.toml");
    const keys = `keys = ["${readFileSync(`${key}.pub`, "utf8").trim()}"]`;
    writeFileSync(manifest, readFileSync(manifest, "utf8").replace(/^id *= "birch"/m, `$&\n${keys}`));
    await owner("approve", "--all", "--yes");
    await owner("task", "add", "Double a number");
    writeFileSync(join(bin, "remit"), `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`, {
      mode: 0o755,
    });

    const own = {
      PATH: `${bin}:${env.PATH}`,
      REMIT_HOME: join(bin, "state"),
      REMIT_KEY: key,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      CLAUDE_CODE_MCP_STARTUP_WAIT_MS: "60000",
    };
    const { stderr } = await run([platform, ...BY_HAND[platform]], {
      cwd: dir,
      input: "Take a task.",
      env: own,
    });
    expect(seen.person, stderr).toMatchObject({
      request: expect.toSatisfy(
        (text) => text.includes("Brief for Birch") && !text.includes("Brief for Atlas"),
      ),
      brief: expect.stringContaining("Brief for Birch"),
      piped: expect.stringContaining("Brief for Birch"),
      claim: expect.stringContaining("agent/1"),
      // Copilot runs Claude's hook too, which must leave the approval alone.
      ...(platform === "copilot" && { approved: expect.stringContaining("up-to-date") }),
    });
    expect(await owner("show", 2)).toMatchObject({ from: "birch", proof: "signed" });
    expect(git(dir, "log", "--format=%an", "--grep=claim", "remit-state")).toBe("Birch");
  },
);
