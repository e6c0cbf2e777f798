import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { converse } from "../messages/conversation.ts";
import { eventually, keepRunning } from "../pager/night.ts";
import { writeFiles } from "../rig/scratch.ts";
import { onBranch } from "../rig/seals.ts";
import { storedChannel } from "./stored-channel.ts";

const NEWER = JSON.stringify({ format: 2 });
const REFUSAL = "has format 2, and this Remit reads format 1. Upgrade Remit";

function raise(file, format) {
  const database = new DatabaseSync(file);
  database.exec(`PRAGMA user_version = ${format}`);
  database.close();
}

test("a slot of any kind in a newer format is named", async () => {
  const rig = storedChannel("0.1.0");
  for (const branch of ["remit-state", "pager-answers"]) {
    const head = rig.git("rev-parse", branch);
    const paths = rig.git("log", "--format=", "--name-only", branch).match(/^.+\/.+$/gm);
    for (const path of new Map(paths.map((it) => [it.split("/")[0], it])).values()) {
      onBranch(rig, branch, () => ({ [path]: NEWER }));
      const { code, stdout } = await rig.as("scout")("may", "deploy:staging");
      expect([code, stdout]).toEqual([1, expect.stringContaining(`${path} on ${branch} ${REFUSAL}`)]);
      rig.git("update-ref", `refs/heads/${branch}`, head);
    }
  }
});

test("a newer answer is not replaced, even once deleted, and messages flow until a fresh start sets it aside", async () => {
  const room = await converse();
  await room.succeed("scout", "ask", "day", "Which day?", "Friday", "Monday");
  const decide = () => room.as("dana")("decide", "day", "--option", 1, "--yes");
  onBranch(room, "pager-answers", () => ({ "answers/day.json": NEWER }));
  onBranch(room, "pager-answers", (git) => void git("rm", "-q", "answers/day.json"));
  expect((await decide()).stdout).toContain(REFUSAL);
  const number = await room.send("atlas", "request", "scout");
  expect(await room.inbox("scout")).toEqual([number]);
  await room.succeed("dana", "recover", "--yes");
  expect((await decide()).code).toBe(0);
});

test("with no seal, a newer slot is refused until it is deleted, and rubbish is not taken for one", async () => {
  const room = await converse({ sealed: false });
  const rubbish = ['{"format":"2"}', '{"format":1.5}', "null", '{"a":{"format":2}}'];
  const files = Object.fromEntries(rubbish.map((text, at) => [`claims/${at}.json`, text]));
  onBranch(room, "remit-state", () => ({ ...files, "claims/new.json": NEWER }));
  expect((await room.as("atlas")("halt")).stdout).toContain(`claims/new.json on remit-state ${REFUSAL}`);
  onBranch(room, "remit-state", (git) => void git("rm", "-q", "claims/new.json"));
  expect((await room.as("atlas")("halt")).code).toBe(0);
});

test.each([
  ["a pin", (rig) => join(rig.places.state, "pin.json"), "may deploy:staging"],
  ["the list of the loop's files", (rig) => join(rig.dir, ".remit/loop.json"), "loop install"],
])("%s in a newer format is refused, and left as it is", async (_, place, command) => {
  const rig = storedChannel("0.1.0");
  writeFiles("/", { [place(rig)]: NEWER });
  const { code, json } = await rig.as("atlas")(...command.split(" "));
  expect([code, json.error.message, readFileSync(place(rig), "utf8")]).toEqual([
    2,
    expect.stringContaining(REFUSAL),
    NEWER,
  ]);
});

test("an unfinished run in a newer format is named", async () => {
  const rig = storedChannel("0.1.0");
  writeFiles(rig.places.state, { "runs/a/unfinished.json": NEWER });
  const running = keepRunning(rig, "", {}, "run");
  await eventually(() => expect(running.output).toContain(`unfinished.json ${REFUSAL}`) ?? true);
});

test("the pager's store in a newer format is refused", async () => {
  const rig = storedChannel("0.1.0");
  raise(rig.places["pager.sqlite"], 2);
  const env = { TELEGRAM_BOT_TOKEN: "1:a", TELEGRAM_API_URL: "http://127.0.0.1:9" };
  const { stdout } = await rig.as("", { env, stop: AbortSignal.abort() })("serve", "--port", 0);
  expect(stdout).toContain(`pager.sqlite ${REFUSAL}`);
});

test("caches in a newer format are made again", async () => {
  const rig = storedChannel("0.1.0");
  const before = await rig.json("", "knowledge", "list");
  const cache = join(rig.places.state, "cache");
  const databases = readdirSync(cache).filter((name) => name.endsWith(".db"));
  for (const name of databases) raise(join(cache, name), 99);
  expect([databases, await rig.json("", "knowledge", "list")]).toEqual([
    ["knowledge.db", "slots.db"],
    before,
  ]);
});

test("a post with a newer signature is quarantined, and says why", async () => {
  const room = await converse();
  const number = await room.send("atlas", "request", "dana");
  await room.comment(number, "**Dana:** DONE.\n\nRemit-Signature: v2 a b c\n");
  const { state, comments } = await room.look(number);
  expect([state, comments[0].quarantine]).toEqual(["open", `its signature ${REFUSAL}`]);
});

test("with no seal, a newer slot stops grants and doctor names it, while messages flow", async () => {
  const room = await converse({ sealed: false });
  const { number } = await room.succeed("scout", "ask", "day", "Which day?", "Friday", "Monday");
  for (const branch of ["pager-answers", "remit-state"])
    onBranch(room, branch, () => ({ "a/b.json": NEWER }));
  await room.sweep();
  expect([await room.inbox("dana"), (await room.look(number)).state]).toEqual([[number], "open"]);
  for (const command of [["may", "deploy:staging"], ["doctor"]])
    expect(await room.as("dana")(...command)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(REFUSAL),
    });
});
