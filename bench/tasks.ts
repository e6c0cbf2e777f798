import assert from "node:assert/strict";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { backlogMdRunner, installBacklogMd, judgeAgainstBacklogMd, LIST } from "./backlog-md.ts";
import { found, REMIT } from "./channel.ts";
import { CLAIMED, DONE_WHEN, type Job, makeJobs } from "./jobs.ts";
import { type Place, printOnce, timed } from "./measure.ts";
import { inTurn, type Runner, remitRunner } from "./rounds.ts";
import { atSize, LARGE, SIZES, SMALL, type TargetOf, targetAt } from "./sizes.ts";

const PULLS = 10;

export interface TaskChannel extends Place {
  program: string[];
  size: number;
  ready: number;
}

export function timeTasks(scratch: string): void {
  const program = installBacklogMd(join(scratch, "npm"));
  const channels = SIZES.map((size) => makeBacklog(join(scratch, `${size}`), size));
  const reviewing = withPulls(join(scratch, "pulls"));
  const rivals = [SMALL, LARGE].map((size) => backlogMdRunner(program, join(scratch, `md${size}`), size));
  console.log();
  const medians = inTurn([...channels.flatMap((it) => taskRunners(it)), reviewing, ...rivals], scratch);
  judgeAgainstBacklogMd(medians, LARGE);
}

/** Atlas is a worker and Birch a reviewer and merger. */
export function makeBacklog(
  scratch: string,
  size: number,
  program: string[] = REMIT,
): TaskChannel & Pick<ReturnType<typeof found>, "remit"> {
  const { cwd, env, remit, load } = found(scratch, program);
  const manifest = join(cwd, "channel.toml");
  writeFileSync(
    manifest,
    readFileSync(manifest, "utf8")
      .replace('id = "atlas"', '$&\nloop_roles = ["worker"]')
      .replace('id = "birch"', '$&\nloop_roles = ["reviewer", "merger"]'),
  );
  remit("loop", "install");
  remit("approve", "--all", "--yes");
  const jobs = makeJobs(size);
  printOnce(atSize("Tasks", size), {
    import: load(jobs.map(issueFor)),
    "the first next after it": remit("next").milliseconds,
  });
  for (const { number } of jobs.filter(({ state }) => state === "claimed"))
    remit("claim", `${number}`, "--as", "atlas", "--run", `on${number}`);
  return { cwd, env, program, remit, size, ready: size / 4 - CLAIMED };
}

function issueFor({ number, title, state, blockers, prio }: Job): object {
  const blockedBy = blockers.length > 0 ? `Blocked-By: #${blockers.join(", #")}\n\n` : "";
  return {
    number,
    title,
    body: `${blockedBy}### Done when\n\n${DONE_WHEN}`,
    labels: prio === null ? [] : [{ name: `prio:p${prio}` }],
    state: state === "done" ? "CLOSED" : "OPEN",
    author: { login: "dana" },
    createdAt: new Date().toISOString(),
    comments: [],
  };
}

/** Each round claims a task and releases it, so that each read follows a change. */
export function taskRunners(channel: TaskChannel, targetOf: TargetOf = targetAt): Runner[] {
  const { size, ready } = channel;
  const runner = <Printed>(
    name: string,
    times: number,
    args: () => string[],
    check: (printed: Printed) => void,
  ): Runner => remitRunner(atSize(name, size), channel, args, check, targetOf(name, size, times));
  let [first, held] = [0, 0];
  return [
    runner<{ tasks: { number: number }[]; total: number }>(
      LIST,
      3,
      () => LIST.split(" "),
      ({ tasks, total }) => {
        assert.deepEqual([tasks.length, total], [Math.min(ready, 50), ready]);
        assert.ok(tasks.every(({ number }) => number % 4 === 3 && number > 4 * CLAIMED));
        first = tasks[0]?.number ?? 0;
      },
    ),
    runner<{ number: number }>(
      "claim",
      5,
      () => ["claim", "--as", "atlas"],
      ({ number }) => {
        assert.equal(number, first);
        held = number;
      },
    ),
    runner<{ totals: object }>(
      "next among tasks",
      3,
      () => ["next", "--as", "atlas"],
      ({ totals }) => assert.deepEqual(totals, { actions: ready - 1, waiting: size / 2 - ready + 1 }),
    ),
    runner<{ number: number }>(
      "release",
      5,
      () => ["release", `${held}`, "--as", "atlas"],
      ({ number }) => assert.equal(number, held),
    ),
  ];
}

/** Half of the claims have been submitted, and wait for review. */
function withPulls(scratch: string): Runner {
  const { remit, ...channel } = makeBacklog(scratch, LARGE);
  const git = (...args: string[]) =>
    timed(["git", "-c", "user.name=Atlas", "-c", "user.email=atlas@remit.invalid", ...args], channel);
  for (const { number } of makeJobs(4 * PULLS).filter(({ state }) => state === "claimed")) {
    const holder = [`${number}`, "--as", "atlas", "--run", `on${number}`, "--json"];
    git("switch", "--quiet", "--create", JSON.parse(remit("claim", ...holder).stdout).branch, "main");
    appendFileSync(join(channel.cwd, `batch${number}.csv`), "id,date\n");
    git("add", `batch${number}.csv`);
    git("commit", "--quiet", "--message", `Mend batch ${number}`);
    remit("submit", ...holder);
  }
  git("switch", "--quiet", "main");
  return remitRunner<{ actions: { role: string }[] }>(
    atSize(`next, ${PULLS} pull requests`, LARGE),
    channel,
    () => ["next"],
    ({ actions }) => assert.equal(actions.filter(({ role }) => role === "reviewer").length, PULLS),
    { times: 4, mib: 120 },
  );
}
