import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { summaryText } from "../../src/runner/summary.ts";
import { withTeam } from "../../src/setup/team-manifest.ts";
import { team } from "../agents/team.ts";
import { scratch } from "../rig/scratch.ts";
import { PAIR, pair, workshop } from "./workshop.ts";

const needs = async (shop) => (await shop.succeed("", "needs")).items;

/** Runs the commands that end a piece of advice, as they are written. */
async function follow(shop, advice) {
  const [give, approve] = advice.split(": remit ").at(-1).split(" && remit ");
  const installed = await shop.succeed("", ...give.split(" "));
  await shop.succeed("dana", ...approve.split(" "), "--yes");
  return installed;
}

test("the advice for a missing role works as typed, and takes nothing away", async () => {
  const shop = await workshop({ cast: { ...PAIR, atlas: PAIR.scout } });
  shop.commit({ "AGENTS.md": "Mine.\n@AGENTIC_LOOP.md\n" });
  const { pull } = await shop.propose();
  await shop.review("scout", pull);
  const { notes } = await follow(shop, (await needs(shop))[0].text);
  expect([notes.join(), existsSync(join(shop.dir, "roles/planner.md"))]).toEqual([
    expect.not.stringContaining("AGENTS.md"),
    false,
  ]);
  expect((await shop.open()).manifest.participants.find(({ id }) => id === "atlas")).toMatchObject({
    loopRoles: PAIR.atlas.loop_roles,
  });
  expect((await shop.succeed("", "cycle")).done).toContain(`Merged #${pull}.`);
  const again = withTeam(shop.read("channel.toml"), { members: [{ id: "scout", program: "codex" }] });
  expect(again.match(/"merger"/g)).toHaveLength(2);
});

test("the owner is told how to work a task, and her role keeps no agent from the others", async () => {
  const shop = await workshop({ cast: { ...PAIR, scout: { loop_roles: [] } } });
  const [task, other] = [await shop.add(), await shop.add("Other")];
  await follow(shop, (await shop.as("dana")("claim")).json.error.message);
  const { path, branch } = await shop.succeed("dana", "claim", task, "--worktree");
  expect((await shop.turn(other)).who).toContain("atlas");
  shop.work(branch, {});
  writeFileSync(join(path, "forgotten.txt"), "");
  const { json, stderr } = await shop.as("dana")("submit", task);
  expect(stderr).toContain("not submitted: forgotten.txt");
  await shop.review("dana", json.pull);
  expect(JSON.stringify(await shop.succeed("", "why", json.pull))).toContain("who may always review");
});

test("a merge that conflicts with the owner's edits is on needs until she has dealt with it", async () => {
  const shop = await pair();
  shop.commit({ text: "old\n", binary: "\0old" });
  const { pull } = await shop.propose({ text: "theirs\n", binary: "\0theirs" });
  shop.write({ text: "hers\n", binary: "\0hers" });
  await shop.review("scout", pull);
  await shop.succeed("", "cycle");
  expect(await needs(shop)).toMatchObject([
    { kind: "checkout", text: expect.stringContaining("text. Resolve") },
    { kind: "checkout", text: expect.stringContaining("binary.yours") },
  ]);
  shop.git("add", "text", "binary");
  rmSync(join(shop.dir, "binary.yours"));
  expect(await needs(shop)).toEqual([]);
});

test("the third attempt that does not mend the default branch goes to the owner, and the report says what waits", async () => {
  const shop = await pair({ manifest: { loop: { test: "test ! -e broken" } } });
  shop.commit({ broken: "" });
  await shop.review("scout", (await shop.propose()).pull, [], "--test");
  const { number, branch } = await shop.succeed("atlas", "claim");
  const decisions = [];
  for (let attempt = 0; attempt < 3; attempt++) {
    shop.work(branch);
    const { pull } = await shop.succeed("atlas", "submit", number);
    decisions.push((await shop.review("scout", pull, [], "--test")).json.decision);
  }
  expect(decisions).toEqual([null, null, expect.any(Number)]);
  const { json } = await shop.as("")("run", "--until", "idle", "--every", 0.1);
  expect(summaryText(json).join("\n")).toMatch(
    RegExp(`waits until #${number} mends.*failing its tests`, "s"),
  );
});

test("the report of a run gives each merge its title, screened, and lists no more than 20", async () => {
  const shop = await pair();
  const { pull } = await shop.propose(undefined, "Mend the \u202eimport");
  await shop.review("scout", pull);
  const { json } = await shop.as("")("run", "--until", "idle", "--every", 0.1);
  expect(summaryText(json).join("\n")).toContain(`Merged: 1.\n- #${pull} Mend the ⟦hidden U+202E⟧import\n`);
  const merged = Array.from({ length: 22 }, (_, index) => 101 + index);
  expect(summaryText({ ...json, merged }).join("\n")).toContain("- #120\n- And 2 more.");
});

test("a set-up that passes in doctor --test is no longer on needs", async () => {
  const up = join(scratch(), "up");
  const shop = await pair({ manifest: { loop: { setup: `test -e ${up}`, test: "true" } } });
  await shop.review("scout", (await shop.propose()).pull, [], "--test");
  await shop.as("")("doctor", "--test");
  expect(await needs(shop)).toMatchObject([{ kind: "setup" }]);
  writeFileSync(up, "");
  await shop.as("")("doctor", "--test");
  expect(await needs(shop)).toEqual([]);
});

test("a run is told of the last one's patch and its role once; the report has the pause, and replaces the last", async () => {
  const crew = await team();
  await crew.succeed("", "loop", "install");
  await crew.succeed("dana", "approve", "--all", "--yes");
  const leave = `sh -c 'echo Half > draft.txt; exit 75'`;
  await crew.task("plain");
  const first = await crew.as("")(
    "run",
    "--every",
    0.1,
    "--until",
    "idle",
    "--runs-a-day",
    1,
    "--launch",
    leave,
  );
  expect(summaryText(first.json).join("\n")).toMatch(/A usage limit paused sh until 20/);
  await crew.runOut();
  const { prompt } = crew.starts()[0];
  expect(prompt).toMatch(/git apply --3way ".*uncommitted\.patch"/);
  expect(prompt.match(/# Worker/g)).toHaveLength(1);
  expect((await crew.reports()).filter((title) => title === "remit run has ended")).toHaveLength(1);
});

test("a worker whose task was cancelled or split is told so when it submits", async () => {
  const shop = await workshop();
  for (const [why, command, ...rest] of [
    ["has been closed", "close", "--not-planned"],
    ["has been split into #3, #4", "split", "One", "Two"],
  ]) {
    const task = await shop.add();
    await shop.succeed("atlas", "claim", task);
    await shop.succeed("dana", "task", command, task, ...rest);
    expect((await shop.as("atlas")("submit", task)).json.error.message).toContain(why);
  }
});
