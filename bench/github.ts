// Counts the requests that whole processes make of the GitHub double. See docs/performance.md.
import assert from "node:assert/strict";
import { faultsOn } from "../test/rig/github/faults.ts";
import type { GithubDouble } from "../test/rig/github/server.ts";
import { hostChannel } from "./hosted.ts";
import { verdict } from "./measure.ts";
import { LARGE as THREADS } from "./sizes.ts";
import { type Issue, makeThreads } from "./threads.ts";

const OPEN = 2000;
const SENDS = 500;

function load({ hub }: GithubDouble, issues: Issue[]): void {
  const at = (time: string): void => {
    hub.skew = Date.parse(time) - Date.now();
  };
  for (const { title, body, labels, state, createdAt, comments } of issues) {
    at(createdAt);
    const thread = hub.open("dana", { title, body, labels: labels.map(({ name }) => name) });
    for (const comment of comments) {
      at(comment.createdAt);
      hub.comment("dana", thread, comment.body);
    }
    if (state === "CLOSED") hub.close(thread);
  }
  hub.skew = 0;
}

function report(name: string, figure: number, most: number, remark = ""): void {
  const judged = `at most ${most}: ${verdict(figure <= most)}`;
  console.log(`${name.padEnd(40)}${`${figure}`.padStart(5)}   ${judged}   ${remark}`.trimEnd());
}

export async function countRequests(scratch: string): Promise<void> {
  const { double, remit, send } = await hostChannel(scratch);
  const isClosed = (number: number): boolean => Math.floor(number / 10) % (THREADS / OPEN) !== 0;
  const { issues, waiting } = makeThreads(THREADS, Date.now(), isClosed);
  assert.equal(issues.filter(({ state }) => state === "OPEN").length, OPEN);
  load(double, issues);
  const oldest = issues.find(({ state, labels }) => state === "OPEN" && labels[1]?.name === "to:atlas");
  const inbox = (total: number) =>
    double.count(async () => {
      const read = await remit("atlas", "inbox", "atlas", "--limit", "0");
      assert.equal(read.total, total);
      assert.ok(read.messages.some(({ number }: Issue) => number === oldest?.number));
    });

  console.log(
    `The GitHub double, with ${OPEN} open and ${THREADS - OPEN} closed threads, ${waiting} in one inbox.\n`,
  );
  report("requests of a cold inbox", (await inbox(waiting)).length, 60);
  const idle = await inbox(waiting);
  report("requests of an idle inbox", idle.length, 2);
  report("  of them, not 304", idle.filter(({ status }) => status !== 304).length, 0);
  await remit("birch", "inbox", "birch");
  const sending = await double.count(() => send("birch", "One more"));
  report("writes of a send", sending.filter(({ write }) => write).length, 1, `(${sending.length} requests)`);
  report("requests of an inbox after it", (await inbox(waiting + 1)).length, 3);
  finish(double);
}

export async function sendUnderFaults(scratch: string): Promise<void> {
  const { double, send } = await hostChannel(scratch);
  const titles = Array.from({ length: SENDS }, (_, index) => `Job ${index}`);
  double.fault = faultsOn(0.2, 1);
  let gaveUp = 0;
  const requests = await double.count(async () => {
    for (const title of titles) await send("birch", title).catch(() => gaveUp++);
  });
  const stored = [...double.hub.threads.values()].map(({ title }) => title.replace("[request] ", ""));
  const faults = requests.filter(({ status }) => status === 502).length;
  console.log(
    `${SENDS} sends, with faults on ${faults} of ${requests.length} requests, gave ${stored.length} messages.\n`,
  );
  report("sends that gave up", gaveUp, 0);
  report("messages lost", titles.filter((title) => !stored.includes(title)).length, 0);
  report("messages repeated", stored.length - new Set(stored).size, 0);
  finish(double);
}

function finish(double: GithubDouble): void {
  double.stop();
  assert.deepEqual(double.violations, []);
}
