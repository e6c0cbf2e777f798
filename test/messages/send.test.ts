import { expect, test } from "vitest";
import { sendMessage } from "../../src/messages/send.ts";
import { converse, sendArguments, TOKEN } from "./conversation.ts";

const request = (...more) => sendArguments("request", "scout", "Check the links", ...more);

test("an open message of the same sender and title is a duplicate, and is named", async () => {
  const room = await converse();
  const first = await room.send("atlas", "request", "scout", "check  the LINKS");
  const again = await room.as("atlas")(...request());
  expect([again.code, again.json.number]).toEqual([1, first]);

  expect((await room.as("dana")(...request())).code).toBe(0);
  await room.reply("scout", first, "--done");
  expect((await room.as("atlas")(...request())).code).toBe(0);
  expect((await room.as("atlas")(...request("--force"))).code).toBe(0);
});

test("a --once key gives the first number for good, and belongs to its sender", async () => {
  const room = await converse();
  const once = ["--once", "### week `12`"];
  const first = await room.send("atlas", "request", "scout", "One", ...once);
  await room.reply("scout", first, "--done");
  expect(await room.send("atlas", "request", "scout", "Another", ...once)).toBe(first);
  expect(await room.send("dana", "request", "scout", "One", ...once)).not.toBe(first);
});

test("racing processes send a message once", async () => {
  const room = await converse();
  const race = (...args) => Promise.all(Array.from({ length: 8 }, () => room.spawnAs("atlas")(...args)));

  const plain = await race(...request());
  expect(plain.map(({ code }) => code).sort()).toEqual([0, 1, 1, 1, 1, 1, 1, 1]);
  const keyed = await race(...request("--force", "--once", "nightly"));
  expect(keyed.map(({ code, json }) => [code, json.number])).toEqual(Array(8).fill([0, 2]));
  expect(await room.inbox("scout")).toEqual([1, 2]);
});

test("when the forge stores a message and then fails, a retry leaves one, among 250", async () => {
  const room = await converse();
  const channel = await room.open();
  const [, from, scout] = channel.manifest.participants;
  const draft = (phrase) => ({
    type: "report",
    from,
    to: [scout],
    phrase,
    sections: [{ heading: "Report", text: "Up." }],
  });
  for (let count = 0; count < 250; count++) await sendMessage(channel, draft(`Check ${count}`));

  const forge = await channel.forge(from);
  const breaking = Object.create(forge, {
    open: {
      value: async (thread) => Promise.reject(new Error(`reset after #${(await forge.open(thread)).number}`)),
    },
  });
  const broken = new Proxy(channel, {
    get: (real, key) => (key === "forge" ? async () => breaking : real[key]),
  });
  await expect(sendMessage(broken, draft("Last"))).rejects.toThrow("reset after #251");
  await expect(sendMessage(channel, draft("Last"))).rejects.toMatchObject({ code: "duplicate" });
  expect((await room.succeed("scout", "inbox")).total).toBe(251);
});

test("a credential is refused wherever it is put, and never echoed", async () => {
  const room = await converse();
  room.write({ "notes.md": TOKEN });
  for (const args of [
    sendArguments("request", "scout", `Use ${TOKEN}`),
    request("--section", `Evidence=${TOKEN}`),
    request("--section-file", "Evidence=notes.md", "--dry-run"),
    request("--file", "participants/atlas/notes.md=notes.md"),
    ["report", TOKEN],
    ["ask", "key", "Use this?", TOKEN, "No"],
  ]) {
    const { code, json, stdout } = await room.as("atlas")(...args);
    expect([code, json.error.code, stdout.includes(TOKEN)]).toEqual([1, "credential", false]);
  }
  expect(await room.thread(1)).toBeNull();
});

test("a dry run, a message that does not conform and a sender who cannot open issues send nothing", async () => {
  const room = await converse({ cast: { scout: { cannot: ["issues.create"] } } });
  expect((await room.succeed("atlas", ...request("--dry-run"))).title).toBe("[request] Check the links");
  expect((await room.as("atlas")("send", "request", "--to", "scout", "--title", "Bare")).code).toBe(2);
  expect((await room.as("atlas")(...request("--section", "Evidence"))).code).toBe(2);
  expect((await room.as("atlas")(...sendArguments("decision", "scout", "Not an approver"))).code).toBe(2);
  expect((await room.as("scout")(...sendArguments("report", "atlas", "Hello"))).code).toBe(1);
  expect(await room.thread(1)).toBeNull();
});
