// Counts what one task and one look cost on the GitHub double, and works out how many fit in GitHub's limits.
import assert from "node:assert/strict";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Hosted, hostChannel } from "./hosted.ts";
import { verdict } from "./measure.ts";

/** An hour's allowance. Requests are a user's or an Actions token's; pushes and merges are advice, for a repository. */
const LIMITS = { requests: 5000, actionsRequests: 1000, writes: 500, pushes: 360, merges: 60 };
/** The most that one task may come to. */
const TARGET = { requests: 60, writes: 14, pushes: 7 };

interface Cost {
  /** All but the 304s, which are free. */
  requests: number;
  free: number;
  writes: number;
  pushes: number;
}

export async function countCapacity(scratch: string): Promise<void> {
  const hosted = await hostChannel(scratch);
  try {
    await installLoop(hosted);
    const count = counter(hosted);
    // The first task warms every mirror, and defines the labels.
    await shipTask(hosted, "First", async (_, work) => work());
    printRow("", { requests: "requests", free: "304s", writes: "writes", pushes: "pushes" });
    const task: Cost = { requests: 0, free: 0, writes: 0, pushes: 0 };
    await shipTask(hosted, "Second", async (name, work) => {
      const cost = await count(name, work);
      for (const key of Object.keys(task) as (keyof Cost)[]) task[key] += cost[key];
    });
    printRow("one task", task);
    const look = await countLooks(hosted, count);
    const met = Object.entries(TARGET).every(([key, most]) => task[key as keyof Cost] <= most);
    console.log(
      `\nA task in at most ${Object.entries(TARGET)
        .map(([key, most]) => `${most} ${key}`)
        .join(", ")}: ${verdict(met)}`,
    );
    printCapacity(task, look);
    assert.deepEqual(hosted.double.violations, []);
  } finally {
    hosted.double.stop();
  }
}

async function installLoop({ cwd, remit }: Hosted): Promise<void> {
  const manifest = join(cwd, "channel.toml");
  const roles = { atlas: "worker", birch: "reviewer", cedar: "merger" };
  let text = readFileSync(manifest, "utf8");
  for (const [id, role] of Object.entries(roles))
    text = text.replace(`id = "${id}"`, `$&\nloop_roles = ["${role}"]`);
  writeFileSync(manifest, text);
  await remit("dana", "loop", "install");
  await remit("dana", "approve", "--all", "--yes");
}

type Count<Result> = (name: string, work: () => Promise<void>) => Promise<Result>;

function counter({ double }: Hosted): Count<Cost> {
  const { directory } = double.hub.origin;
  writeFileSync(join(directory, "hooks/post-receive"), "#!/bin/sh\nprintf . >> pushes\n", { mode: 0o755 });
  return async (name, work) => {
    writeFileSync(join(directory, "pushes"), "");
    const all: { status: number; write: boolean }[] = await double.count(work);
    const free = all.filter(({ status }) => status === 304).length;
    const writes = all.filter(({ write }) => write).length;
    const cost = {
      requests: all.length - free,
      free,
      writes,
      pushes: readFileSync(join(directory, "pushes")).length,
    };
    printRow(name, cost);
    return cost;
  };
}

/** Each role works on a machine of its own, so that none gains by another's mirror. */
async function shipTask(
  { cwd, double, remit, run }: Hosted,
  title: string,
  step: Count<void>,
): Promise<void> {
  const as = (id: string, ...args: string[]) => remit(id, "--as", id, ...args);
  const git = (...args: string[]) =>
    run("atlas", ["git", "-c", "user.name=Atlas", "-c", "user.email=atlas@remit.invalid", ...args]);
  let [task, branch, pull] = ["", "", ""];
  await step("task add", async () => {
    task = `${(await as("dana", "task", "add", title, "--done-when", "Every row is in.")).number}`;
  });
  await step("claim", async () => {
    ({ branch } = await as("atlas", "claim"));
  });
  await step("git push of the work", async () => {
    await git("switch", "--quiet", "--create", branch);
    appendFileSync(join(cwd, `${title}.csv`), "id,date\n");
    await git("add", `${title}.csv`);
    await git("commit", "--quiet", "--message", title);
    await git("push", "--quiet", "origin", branch);
    await git("switch", "--quiet", "main");
  });
  await step("submit", async () => {
    pull = `${(await as("atlas", "submit", task)).pull}`;
  });
  await step("review", async () => assert.equal((await as("birch", "review", pull)).colour, "green"));
  await step("merge", async () => assert.equal((await as("cedar", "merge", pull)).merged, true));
  assert.equal(double.hub.threads.get(Number(task)).state, "closed");
}

/** Returns the cost of the dearest look. */
async function countLooks({ remit, send }: Hosted, count: Count<Cost>): Promise<Cost> {
  const next = (total: number) => async () => assert.equal((await remit("atlas", "next")).total, total);
  const cycle = async () => assert.deepEqual((await remit("atlas", "cycle", "--as", "atlas")).problems, []);
  await cycle();
  console.log();
  await count("next, when nothing has changed", next(0));
  await count("cycle, when nothing has changed", cycle);
  const { number } = await send("birch", "One more");
  await remit("birch", "--as", "birch", "reply", `${number}`, "And the dates.");
  return count("next, after new posts", next(1));
}

function printCapacity(task: Cost, look: Cost): void {
  const bounds = {
    writes: LIMITS.writes / task.writes,
    pushes: LIMITS.pushes / task.pushes,
    merges: LIMITS.merges,
    requests: LIMITS.requests / task.requests,
  };
  const tasks = Math.floor(Math.min(...Object.values(bounds)));
  const each = Object.entries(bounds).map(([limit, most]) => `${Math.floor(most)} by ${limit}`);
  console.log(`Tasks an hour: ${each.join(", ")}. So ${tasks}.`);
  const left = LIMITS.requests - tasks * task.requests;
  const lookers = [15, 60, 300].map(
    (seconds) => `${Math.floor(left / (look.requests * (3600 / seconds)))} every ${seconds} s`,
  );
  console.log(
    `That leaves ${left} requests. Machines that can look, if each look finds news: ${lookers.join(", ")}.`,
  );
  console.log(
    `On an Actions token, with nobody looking: ${Math.floor(LIMITS.actionsRequests / task.requests)} tasks an hour.`,
  );
}

function printRow(name: string, cells: Record<keyof Cost, number | string>): void {
  const row = [cells.requests, cells.free, cells.writes, cells.pushes];
  console.log(name.padEnd(34) + row.map((cell) => `${cell}`.padStart(10)).join(""));
}
