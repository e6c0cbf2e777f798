// Times whole processes against a bare Node start, and fails if a target is missed. See docs/performance.md.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { type BenchChannel, makeBacklog, makeChannel, REMIT } from "./channel.ts";
import { timeWarmInbox } from "./mcp.ts";
import { median, timed, weighed } from "./measure.ts";
import { makeRelay, RELAY } from "./relay.ts";
import { makeCaseLaw, RULINGS, timeColdChain } from "./rulings.ts";
import { BACKLOG, MESSAGES, type Scenario } from "./scenarios.ts";

const WEIGHED_ROUNDS = 3;
const TIMED_ROUNDS = 41;

interface Runner extends Pick<Scenario, "name" | "check" | "input"> {
  command(run: number): string[];
  target?: Scenario["target"];
}

interface Figures extends Runner {
  milliseconds: number;
  mib: number;
}

/** Each round runs everything once, so that a busy moment slows all alike. Weighing doubles as the warm-up. */
function measure(runners: Runner[], channel: BenchChannel, scratch: string): Figures[] {
  const samples = runners.map((runner) => ({ ...runner, times: [] as number[], sizes: [] as number[] }));
  for (let run = 0; run < WEIGHED_ROUNDS + TIMED_ROUNDS; run++) {
    for (const { command, input, check, times, sizes } of samples) {
      const place = { ...channel, input };
      const ran = run < WEIGHED_ROUNDS ? weighed(command(run), place, scratch) : timed(command(run), place);
      check(ran.stdout, channel, run);
      if ("mib" in ran) sizes.push(ran.mib);
      else times.push(ran.milliseconds);
    }
  }
  return samples.map((each) => ({ ...each, milliseconds: median(each.times), mib: Math.max(...each.sizes) }));
}

function bareNode(scratch: string): Runner[] {
  const empty = join(scratch, "empty.cjs");
  writeFileSync(empty, "");
  return [
    { name: 'node -e ""', command: () => [process.execPath, "-e", ""], check() {} },
    { name: "node empty.cjs", command: () => [process.execPath, empty], check() {} },
  ];
}

/** Prints the table, and returns whether every target was met. */
function report(figures: Figures[]): boolean {
  const bare = Math.min(...figures.filter(({ target }) => !target).map(({ milliseconds }) => milliseconds));
  const print = (name: string, cells: string[], remark = ""): void =>
    console.log(`${name.padEnd(20)}${cells.map((cell) => cell.padStart(12)).join("")}   ${remark}`.trimEnd());
  print("", ["median ms", "x bare Node", "peak MiB"], "target");
  let allMet = true;
  for (const { name, milliseconds, mib, target } of figures) {
    const ratio = milliseconds / bare;
    const met = !target || (ratio <= target.ratio && mib <= target.mib);
    const remark = target && `${target.ratio} x, ${target.mib} MiB: ${met ? "met" : "MISSED"}`;
    print(name, [milliseconds.toFixed(1), ratio.toFixed(2), mib.toFixed(0)], remark);
    allMet &&= met;
  }
  return allMet;
}

/** `tsx bench/run.ts relay` runs one part. */
const only = process.argv[2] ?? "";
const scratch = mkdtempSync(join(tmpdir(), "remit-bench-"));
try {
  console.log(`Node ${process.version} on ${process.platform}, ${cpus().length} x ${cpus()[0]?.model}`);
  for (const [make, scenarios, what] of [
    [makeChannel, MESSAGES, "of 10,000 threads in one inbox"],
    [makeBacklog, BACKLOG, "of 10,000 tasks ready"],
    [makeCaseLaw, RULINGS, "of 1,000 rulings for one role"],
    [makeRelay, RELAY, "of 10,000 entries match, beside 10,000 archived files"],
  ] as const) {
    if (!make.name.toLowerCase().includes(only)) continue;
    const channel = make(join(scratch, make.name));
    const once = Object.entries(channel.once).map(([name, time]) => `${name} ${(time / 1000).toFixed(1)} s`);
    console.log(`\n${channel.waiting} ${what}. Once: ${once.join(", ")}.\n`);
    const runners = scenarios.map((each) => ({
      ...each,
      command: (run: number) => [...REMIT, ...each.args(run)],
    }));
    if (!report(measure([...bareNode(scratch), ...runners], channel, scratch))) process.exitCode = 1;
    if (make === makeChannel && !(await timeWarmInbox(channel))) process.exitCode = 1;
  }
  if ("chain".includes(only) && !timeColdChain(join(scratch, "chain"))) process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
