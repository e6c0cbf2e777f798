import { spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { BIN } from "../rig/cli.ts";
import { git, isolated, scratch } from "../rig/scratch.ts";

test("an install that lacks its SQLite driver says so, however often the driver is asked for", () => {
  const [home, cwd] = [scratch(), scratch()];
  cpSync(dirname(BIN), join(home, "dist"), { recursive: true });
  git(cwd, "init", "--initial-branch=main");

  const args = [join(home, "dist/remit.cjs"), "init", "--approver", "dana", "--agent", "atlas"];
  const { status, stderr } = spawnSync(process.execPath, args, {
    cwd,
    env: isolated(home),
    encoding: "utf8",
  });

  expect([status, stderr]).toEqual([2, expect.stringContaining("sqlite is missing. Install Remit again.")]);
});
