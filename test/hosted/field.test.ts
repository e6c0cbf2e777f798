import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { workshop } from "../loop/workshop.ts";
import { bodyOf, converse, sendArguments } from "../messages/conversation.ts";
import { night } from "../pager/night.ts";
import { hostOnGithub } from "../rig/github.ts";
import { scratch } from "../rig/scratch.ts";

const REQUEST = sendArguments("request", "scout", "Links");

test("a machine whose state is stale, or deleted, sees what the others do, and brings nothing back", async () => {
  const shop = await workshop({ hosted: await hostOnGithub() });
  const [task, message] = [await shop.add(), await shop.send("atlas", "request", "scout")];
  await shop.succeed("atlas", "claim", task);
  const other = shop.elsewhere();
  const seenBy = async (machine) => [
    (await machine.as("scout")("inbox")).json.total,
    (await machine.as("")("task", "list", "--ready")).json.total,
  ];
  expect(await seenBy(other)).toEqual([1, 0]);
  const stale = join(scratch(), "state");
  cpSync(other.env.REMIT_HOME, stale, { recursive: true });

  await shop.reply("scout", message, "--done");
  await shop.succeed("atlas", "release", task);
  for (const restore of [() => {}, () => cpSync(stale, other.env.REMIT_HOME, { recursive: true })]) {
    rmSync(other.env.REMIT_HOME, { recursive: true });
    restore();
    expect((await other.as("atlas")("sweep")).json.done).toEqual([]);
    expect([await seenBy(other), await seenBy(shop)]).toEqual([
      [0, 1],
      [0, 1],
    ]);
  }
});

test("a cache that is damaged past its first page is made again, at the cost of one repeat", async () => {
  const room = await converse({ hosted: await hostOnGithub() });
  await room.send("atlas", "request", "scout");
  const other = room.elsewhere();
  const home = other.env.REMIT_HOME;
  for (const [name, ...command] of [
    [/mirror-\w+\.sqlite$/, "inbox"],
    [/budget\.sqlite$/, "inbox"],
    [/knowledge\.db$/, "knowledge", "list"],
  ]) {
    const { json } = await other.as("scout")(...command);
    const file = join(
      home,
      readdirSync(home, { recursive: true }).find((path) => name.test(path)),
    );
    const database = new DatabaseSync(file);
    database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    database.close();
    writeFileSync(file, readFileSync(file).fill(7, 4096));
    expect([await other.as("scout")(...command), await other.as("scout")(...command)]).toMatchObject([
      { code: 4, json: { error: { code: "damaged-cache" } } },
      { code: 0, json },
    ]);
  }
});

test("with 250 open and no search, a send whose reply was lost leaves one issue, from any machine", async () => {
  const room = await converse({ hosted: await hostOnGithub() });
  const { hub, double } = room.hosted;
  for (let count = 0; count < 250; count++)
    hub.open("dana", { title: `[report] ${count}`, body: bodyOf("report", "Atlas", "Scout"), labels: [] });
  let lost = 0;
  const searches = [];
  double.fault = (call) => {
    if (/search/i.test(JSON.stringify(call))) return searches.push(call) && { status: 403, text: "{}" };
    return call.write && lost++ === 0 && "after";
  };
  expect((await room.as("atlas")(...REQUEST)).json.number).toBe(251);
  const again = await room.elsewhere().as("atlas")(...REQUEST);
  expect([again.json.error.code, again.json.number, hub.lastNumber, lost, searches]).toEqual([
    "duplicate",
    251,
    251,
    1,
    [],
  ]);
});

test("ten agents that poll on one token spend nothing while nothing happens", async () => {
  const ids = Array.from({ length: 10 }, (_, at) => `agent-${at}`);
  const cast = Object.fromEntries(ids.map((id) => [id, { kind: "agent", tier: "standard" }]));
  const room = await converse({ hosted: await hostOnGithub(), cast });
  await room.send("atlas", "request", ids[0]);
  await room.inbox(ids[0]);
  const calls = await room.hosted.double.count(() => Promise.all(ids.map(room.inbox)));
  expect(calls.map(({ status }) => status)).toEqual(Array(20).fill(304));
});

test("a second press, while the first could not be saved, does not replace it", async () => {
  const rig = await night({ hosted: await hostOnGithub() });
  const page = await rig.page("day");
  rig.hosted.double.fault = () => "before";
  await rig.press(page, "Monday");
  await rig.shows(page, "Saving: Monday");
  expect(await rig.press(page, "Friday")).toContain("Saving: Monday");
  rig.hosted.double.fault = () => null;
  await rig.shows(page, "Saved: Monday");
  expect((await rig.answer("day")).answer).toBe("Monday");
});
