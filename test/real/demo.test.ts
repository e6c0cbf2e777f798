import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runRemit, spawnRemit } from "../rig/cli.ts";
import { git, newcomer, scratch, writeFiles } from "../rig/scratch.ts";

/** Plays the demo for a user whose settings would break it, and then pastes the commands that it ends with. */
async function playAndPaste(...args) {
  const settings = {
    REMIT_AS: "nobody",
    REMIT_KEY: "absent",
    REMIT_ROOT: "0".repeat(64),
    REMIT_HOME: "mine",
  };
  // The home is elsewhere, since the program keeps its compiled code there.
  const user = newcomer({ ...settings, HOME: scratch() });
  writeFiles(user.env.HOME, { ".gitconfig": "[commit]\ngpgsign = true\n[gpg]\nprogram = false\n" });
  const { code, stdout, stderr } = await spawnRemit(["demo", ...args], user);
  expect(code, stderr).toBe(0);
  const pasted = spawnSync("sh", ["-ec", stdout.split("as printed:\n")[1]], { ...user, encoding: "utf8" });
  expect(pasted.status, pasted.stderr).toBe(0);
  expect(readdirSync(user.cwd, { recursive: true }).filter((path) => path.endsWith("mine"))).toEqual([]);
  return { cwd: user.cwd, shown: stdout, pasted: pasted.stdout };
}

test("in a temporary folder, and in two screens, it plays the night whose report is in the README", async () => {
  const { cwd, shown, pasted } = await playAndPaste();
  expect(shown).toContain("scripted agents");
  expect(shown).toContain("  dana$ remit task add 'Write sum'\n    Filed as #1.\n");
  expect(shown.match(/.{1,100}|^$/gm).length).toBeLessThanOrEqual(66);
  const readme = readFileSync(join(import.meta.dirname, "../../README.md"), "utf8");
  const [report] = /^It ended.*?(?=```)/ms.exec(readme);
  // The two workers race.
  const settled = (text) =>
    text
      .replace(/^ +/gm, "")
      .replace(/#[45]( Write (sum|half))?/g, (_, title) => (title ? "#N TITLE" : "#N"))
      .replaceAll("birch", "atlas");
  expect(settled(shown)).toContain(settled(report));

  const [made, ...others] = readdirSync(cwd);
  expect(others).toEqual([]);
  const project = join(cwd, made, "channel");
  expect(git(project, "show", "main:sum.js")).toContain("a + b");
  expect(existsSync(join(project, "DEPLOYED.md"))).toBe(true);
  expect(pasted).toContain("Nothing needs you");
});

test("--full plays the long tour, in a folder of any name", async () => {
  const { shown, pasted } = await playAndPaste("Dana's $first try", "--full");
  expect(shown).toContain("  atlas$ remit may deploy:staging\n    Allowed (signed): deploy:staging\n");
  expect(pasted).toContain("[decision] Deploy the hotfix tonight?");
  expect(pasted).toContain("allows: [deploy:staging]");
});

test("it can be played again in the same place, even inside another repository", async () => {
  const user = newcomer();
  git(user.cwd, "init", "-q");
  expect((await runRemit(["demo", "try"], user)).code).toBe(0);
  rmSync(join(user.cwd, "try"), { recursive: true });
  expect((await runRemit(["demo", "try"], user)).code).toBe(0);
  expect(git(user.cwd, "for-each-ref")).toBe("");
});
