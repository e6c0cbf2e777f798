// Counts what must not grow with a channel's history: git processes, requests and bytes.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { STATE_BRANCH } from "../src/authority/channel.ts";
import { REMIT } from "./channel.ts";
import { serveGit, type Traffic } from "./git-server.ts";
import { median, timed, verdict } from "./measure.ts";
import { printRow } from "./rounds.ts";
import { buildYear, deployRule, RULE, type Size, type Year } from "./year.ts";

const YEAR: Size = { commits: 20_000, tasks: 3000, seals: 300, pulls: 30 };
const TENTH: Size = { commits: 2000, tasks: 300, seals: 30, pulls: 3 };
/** How many new machines make a shallow clone. */
const JOBS = 7;

type Target = { most: number } | { times: number };

const TARGETS = {
  "next after main moves, git processes": { most: 10 },
  "audit, git processes": { most: 20 },
  "merge with its test, git processes": { most: 20 },
  "approve, git processes": { most: 20 },
  "first may, shallow clone, KB": { times: 1.5 },
  "first may, shallow clone, CPU ms": { times: 1.5 },
  "first may, blob:none clone, requests": { most: 20 },
  "warm may, bytes": { times: 1 },
} satisfies Record<string, Target>;

type Counts = Partial<Record<keyof typeof TARGETS, number>>;

export async function countHistory(scratch: string): Promise<void> {
  const counts: Counts[] = [];
  for (const size of [TENTH, YEAR]) {
    const year = await buildYear(join(scratch, `${size.commits}`), size);
    counts.push({ ...(await countTraffic(year)), ...countProcesses(year) });
  }
  printRow("", ["a tenth", "a year"], "target");
  for (const [name, target] of Object.entries<Target>(TARGETS)) {
    const [tenth = Number.NaN, year = Number.NaN] = counts.map((each) => each[name as keyof Counts]);
    const remark =
      "most" in target
        ? `at most ${target.most}: ${verdict(Math.max(tenth, year) <= target.most)}`
        : `${target.times} x a tenth (${(year / tenth).toFixed(2)}): ${verdict(year <= tenth * target.times)}`;
    printRow(name, [tenth.toFixed(0), year.toFixed(0)], remark);
  }
}

/** On the local forge, in the owner's checkout of `main`. A script before git on the PATH notes each start. */
function countProcesses({ cwd, env, key, size, pulls }: Year): Counts {
  const [folder, real] = [
    join(dirname(cwd), "counting"),
    timed(["which", "git"], { cwd, env }).stdout.trim(),
  ];
  const log = join(folder, "started");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "git"), `#!/bin/sh\necho "$*" >>'${log}'\nexec '${real}' "$@"\n`, {
    mode: 0o755,
  });
  const counting = { cwd, env: { ...env, PATH: folder + delimiter + env.PATH, REMIT_KEY: key } };
  const count = <Printed>(args: string[], check: (printed: Printed) => void): number => {
    writeFileSync(log, "");
    check(JSON.parse(timed([...REMIT, "--json", ...args], counting).stdout));
    const started = readFileSync(log, "utf8");
    writeFileSync(join(folder, args[0] ?? ""), started);
    return started.split("\n").length - 1;
  };
  const mergeable = (total: number): number =>
    count<{ actions: { role: string }[] }>(["next"], ({ actions }) =>
      assert.equal(actions.filter(({ role }) => role === "merger").length, total),
    );

  mergeable(size.pulls);
  const audit = count<{ findings: object[] }>(["audit"], ({ findings }) => assert.deepEqual(findings, []));
  const merge = count<{ merged: boolean }>(["merge", `${pulls[0]}`, "--as", "birch"], ({ merged }) =>
    assert.ok(merged),
  );
  // Plain git moves it, so that no run of Remit has seen the new head.
  writeFileSync(join(cwd, "NEWS"), "The import is mended.\n");
  const dana = ["git", "-c", "user.name=Dana", "-c", "user.email=dana@remit.invalid"];
  timed([...dana, "add", "NEWS"], { cwd, env });
  timed([...dana, "commit", "--quiet", "--message", "Tell the news"], { cwd, env });
  const next = mergeable(size.pulls - 1);
  writeFileSync(join(cwd, RULE), deployRule(size.seals));
  const approve = count<{ sequence: number }>(["approve", RULE, "--yes"], ({ sequence }) =>
    assert.equal(sequence, size.seals + 1),
  );
  return {
    "next after main moves, git processes": next,
    "audit, git processes": audit,
    "merge with its test, git processes": merge,
    "approve, git processes": approve,
  };
}

/** On Gitea, with `REMIT_ROOT` set to the newest seal. Cloning is not counted. */
async function countTraffic({ cwd, env, hostedSeal }: Year): Promise<Counts> {
  const scratch = dirname(cwd);
  const server = await serveGit();
  const run = ([file = "", ...args]: string[], machine = "builder") =>
    promisify(execFile)(file, args, {
      cwd: scratch,
      env: {
        PATH: env.PATH,
        HOME: join(scratch, `${machine}-home`),
        REMIT_ROOT: hostedSeal,
        GITEA_URL: server.url,
      },
    });
  const may = async (clone: string): Promise<Traffic & { cpu: number }> => {
    const report = join(scratch, "time.txt");
    const asking = [...REMIT, "--json", "--dir", clone, "may", "deploy:staging", "--as", "atlas"];
    const traffic = await server.count(async () => {
      const { stdout } = await run(["/usr/bin/time", "-p", "-o", report, ...asking], clone);
      const { allowed, proof } = JSON.parse(stdout);
      assert.deepEqual([allowed, proof], [true, "signed"]);
    });
    const seconds = readFileSync(report, "utf8").match(/(?<=^(user|sys) +)[\d.]+/gm) ?? [];
    return { ...traffic, cpu: seconds.reduce((sum, each) => sum + 1000 * Number(each), 0) };
  };
  try {
    const channel = ["hosted:refs/heads/main", `hosted-state:refs/heads/${STATE_BRANCH}`];
    await run(["git", "-C", cwd, "push", "--quiet", server.pushTo, ...channel]);
    // Gitea would start its hook for each of the tasks' branches, which takes minutes. It has their commits.
    const listing = ["git", "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads/agent"];
    const merged = timed([...listing, "--merged=hosted"], { cwd, env }).stdout;
    writeFileSync(join(server.directory, "packed-refs"), merged, { flag: "wx" });
    const first = [];
    for (let job = 0; job < JOBS; job++) {
      await run(["git", "clone", "--quiet", "--depth=1", server.remote, `shallow-${job}`]);
      first.push(await may(`shallow-${job}`));
    }
    await run(["git", "clone", "--quiet", "--filter=blob:none", server.remote, "partial"]);
    const [partial, warm] = [await may("partial"), await may("partial")];
    return {
      "first may, shallow clone, KB": median(first.map(({ bytes }) => bytes / 1000)),
      "first may, shallow clone, CPU ms": median(first.map(({ cpu }) => cpu)),
      "first may, blob:none clone, requests": partial.requests,
      "warm may, bytes": warm.bytes,
    };
  } finally {
    await server.stop();
  }
}
