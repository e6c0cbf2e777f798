// Counts the requests that whole processes make of the GitHub double. See docs/performance.md.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { faultsOn } from "../test/rig/github/faults.ts";
import { GithubDouble, tokenOf } from "../test/rig/github/server.ts";
import { REMIT, THREADS } from "./channel.ts";
import { AGENTS, type Issue, makeThreads } from "./threads.ts";

const OPEN = 2000;
const SENDS = 500;
const SECTIONS = ["--section", "Ask=Check the import.", "Why=It failed.", "Done when=Every row is in."];

/** A sealed channel on a double of its own, and a way to run Remit on any number of machines. */
async function hostChannel(scratch: string) {
  mkdirSync(scratch);
  const double = await new GithubDouble(join(scratch, "origin.git")).start();
  const cwd = join(scratch, "channel");
  const forge = { GITHUB_API_URL: double.url, GITHUB_TOKEN: tokenOf("dana"), REMIT_WRITE_BUDGET: "off" };
  const run = async (machine: string, [file = "", ...args]: string[], where = cwd): Promise<string> => {
    const env = { PATH: process.env.PATH, HOME: scratch, REMIT_HOME: join(scratch, machine), ...forge };
    return (await promisify(execFile)(file, args, { cwd: where, env })).stdout;
  };
  const remit = async (machine: string, ...args: string[]) =>
    JSON.parse(await run(machine, [...REMIT, "--json", ...args]));
  const key = join(scratch, "dana.key");
  await run("dana", ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], scratch);
  await run(
    "dana",
    ["git", "-c", "init.defaultBranch=main", "clone", double.hub.origin.directory, cwd],
    scratch,
  );
  const place = ["--forge", "github", "--repository", double.hub.name];
  await remit("dana", "init", ...place, "--key", key, "--approver", "dana", "--agent", ...AGENTS);
  const send = (machine: string, title: string, ...more: string[]) =>
    remit(
      machine,
      "send",
      "request",
      "--from",
      "birch",
      "--to",
      "atlas",
      "--title",
      title,
      ...SECTIONS,
      ...more,
    );
  return { double, remit, send };
}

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
  if (figure > most) process.exitCode = 1;
  const verdict = `at most ${most}: ${figure > most ? "MISSED" : "met"}`;
  console.log(`${name.padEnd(40)}${`${figure}`.padStart(5)}   ${verdict}   ${remark}`.trimEnd());
}

async function countRequests(scratch: string): Promise<GithubDouble> {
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
    `\nThe GitHub double, with ${OPEN} open and ${THREADS - OPEN} closed threads, ${waiting} in one inbox.\n`,
  );
  report("requests of a cold inbox", (await inbox(waiting)).length, 60);
  const idle = await inbox(waiting);
  report("requests of an idle inbox", idle.length, 2);
  report("  of them, not 304", idle.filter(({ status }) => status !== 304).length, 0);
  await remit("birch", "inbox", "birch");
  const sending = await double.count(() => send("birch", "One more"));
  report("writes of a send", sending.filter(({ write }) => write).length, 1, `(${sending.length} requests)`);
  report("requests of an inbox after it", (await inbox(waiting + 1)).length, 3);
  return double;
}

async function sendUnderFaults(scratch: string): Promise<GithubDouble> {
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
    `\n${SENDS} sends, with faults on ${faults} of ${requests.length} requests, gave ${stored.length} messages.\n`,
  );
  report("sends that gave up", gaveUp, 0);
  report("messages lost", titles.filter((title) => !stored.includes(title)).length, 0);
  report("messages repeated", stored.length - new Set(stored).size, 0);
  return double;
}

const scratch = mkdtempSync(join(tmpdir(), "remit-bench-"));
try {
  for (const part of [countRequests, sendUnderFaults]) {
    const double = await part(join(scratch, part.name));
    double.stop();
    assert.deepEqual(double.violations, []);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
