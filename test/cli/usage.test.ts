import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { runRemit } from "../rig/cli.ts";
import { scratch } from "../rig/scratch.ts";

function place() {
  const home = scratch();
  return { cwd: scratch(), env: { PATH: process.env.PATH, HOME: home, REMIT_HOME: home } };
}

test.each([
  [["reply", "1", "- a list"], /after --\.\nSee remit reply --help/],
  [["knowledge", "add", "x"], /See remit knowledge add --help/],
  [["reply", "1", "two", "words"], /Put quotes round/],
  [["send", "--to", "report", "--title", "t"], /type straight after send/],
  [["send", "--to", "a", "report", "--topic", "b", "question", "--title", "t"], /type straight after send/],
])("%j is wrong usage, and the error says how to mend it", async (args, advice) => {
  expect(await runRemit(args, place())).toMatchObject({ code: 2, stderr: expect.stringMatching(advice) });
});

test("a message's type may come after any flag", async () => {
  const here = place();
  await runRemit(["init", "--approver", "dana", "--agent", "atlas"], here);
  const flags = [
    ["--to", "dana"],
    ["--section", "Report=x"],
    ["--topic", "y"],
    ["--title", "t"],
  ];
  for (const at of [1, 2, 3, 4]) {
    const args = flags.toSpliced(at, 0, ["report"]).flat();
    const { json } = await runRemit(["send", ...args, "--from", "atlas", "--dry-run", "--json"], here);
    expect(json.labels.toSorted()).toEqual(["from:atlas", "to:dana", "topic:y", "type:report"]);
  }
});

test("leaving a prompt cancels, and writes nothing", async () => {
  const here = place();
  const typed = [Promise.reject(new DOMException("Aborted with Ctrl+C", "AbortError"))];
  typed[0].catch(() => {});
  const { code, stderr } = await runRemit(["init"], { ...here, typed });
  expect([code, stderr, readdirSync(here.cwd)]).toEqual([1, expect.stringMatching(/Cancelled\.\n$/), []]);
});
