import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { converse } from "../messages/conversation.ts";
import { serve } from "./night.ts";

const SECRET = "only-for-tests";
const ASK = {
  type: "ask",
  id: "day",
  question: "Which day?\n\n### Action\nrm",
  options: ["Friday", "Monday"],
};

async function controlled(env = { CONTROL_SECRET: SECRET }) {
  const room = await converse();
  room.time = Date.now();
  const { url } = await serve(room, env);
  const post = async (payload, { secret = SECRET, age = 0, signed = undefined, chunked = false } = {}) => {
    const text = typeof payload === "string" ? payload : JSON.stringify(payload);
    const timestamp = `${Math.round(room.time / 1000) - age}`;
    const signature = createHmac("sha256", secret)
      .update(`${timestamp}.${signed ?? text}`)
      .digest("hex");
    const headers = { "X-Pager-Timestamp": timestamp, "X-Pager-Signature": `sha256=${signature}` };
    const body = chunked ? new Blob([text]).stream() : text;
    return (await fetch(`${url}/control`, { method: "POST", headers, body, duplex: "half" })).status;
  };
  const inTurn = async (...payloads) => {
    const statuses = [];
    for (const payload of payloads) statuses.push(await post(payload));
    return statuses;
  };
  return Object.assign(room, { control: post, inTurn });
}

test("it asks, withdraws and reports as the steward, with Repo Pager's statuses", async () => {
  const room = await controlled();
  const withdraw = (id) => ({ type: "withdraw", id, reason: null });
  expect(await room.inTurn(ASK, ASK, { ...ASK, question: "Another?" })).toEqual([200, 200, 409]);
  await room.succeed("scout", "ask", "theirs", "Go?", "Yes", "No");
  expect(await room.inTurn(withdraw("unknown"), withdraw("1"), withdraw("theirs"))).toEqual([404, 404, 404]);
  await room.succeed("dana", "decide", "day", "--option", 2, "--yes");
  expect(await room.succeed("", "answer", "day")).toMatchObject({ asker: "atlas", action: null, choice: 1 });
  expect(await room.inTurn(ASK, withdraw("day"))).toEqual([409, 409]);
  const gone = { ...ASK, id: "gone" };
  expect(await room.inTurn(gone, withdraw("gone"), withdraw("gone"), gone)).toEqual([200, 200, 409, 409]);

  const report = { type: "report", title: "Night", text: "x".repeat(5000) };
  expect(await room.inTurn(report, report, { ...report, channel: "elsewhere" })).toEqual([200, 200, 404]);
  expect((await room.succeed("dana", "inbox")).messages.map(({ title }) => title)).toEqual([
    "[decision] Go?",
    "[report] Night",
  ]);
});

test("a bad or stale signature, an oversized body and a request past a limit change nothing", async () => {
  const room = await controlled();
  const unsigned = [{ secret: "guess" }, { age: 302 }, { age: -302 }, { signed: "{}" }];
  expect(await Promise.all(unsigned.map((way) => room.control(ASK, way)))).toEqual([401, 401, 401, 401]);
  const huge = { type: "report", text: "x".repeat(2 ** 20) };
  expect([await room.control(huge), await room.control(huge, { chunked: true })]).toEqual([413, 413]);
  const bad = [
    ...["{", "[]", "null", { type: "run" }, { type: "report", text: "a", title: "x".repeat(101) }],
    ...[{ id: "../x" }, { id: 7 }, { question: "x".repeat(1001) }, { question: " " }].map((it) => ({
      ...ASK,
      ...it,
    })),
    ...[["A"], ["A", "A"], [..."ABCDE"], ["A", "x".repeat(65)], "AB"].map((options) => ({ ...ASK, options })),
  ];
  expect(await room.inTurn(...bad)).toEqual(bad.map(() => 400));
  expect([await room.inbox("dana"), await room.control(ASK, { age: 299 })]).toEqual([[], 200]);
});

test("with no CONTROL_SECRET it is off, whatever signs the request", async () => {
  expect(await (await controlled({})).control(ASK, { secret: "" })).toBe(404);
});

test("a dispatch counts from the owner alone", async () => {
  const room = await converse();
  const dispatch = (login, env = {}) => {
    const event = {
      action: "pager-report",
      client_payload: { text: "Done.", type: "ask" },
      sender: { login },
    };
    const stdin = JSON.stringify({ ...event, repository: { owner: { login: "Dana" } } });
    return room.as("", { stdin, env: { GITHUB_RUN_ID: "7", ...env } })("dispatch", "-");
  };
  expect([(await dispatch("ben")).code, (await dispatch("dana", { REMIT_OWNER: "ben" })).code]).toEqual([
    1, 1,
  ]);
  expect([(await dispatch("dana")).code, (await dispatch("ben", { REMIT_OWNER: "ben" })).code]).toEqual([
    0, 0,
  ]);
  expect(await room.inbox("dana")).toEqual([1]);
});
