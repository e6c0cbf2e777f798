import assert from "node:assert/strict";
import { type BenchChannel, THREADS } from "./channel.ts";

export interface Scenario {
  name: string;
  /** `run` counts from 0, for a command that may not be repeated word for word. */
  args(run: number): string[];
  /** For standard input. */
  input?: string;
  /** Throws unless the command did its whole job. */
  check(stdout: string, channel: BenchChannel, run: number): void;
  /** The most that it may take: times a bare Node start, and MiB. */
  target: { ratio: number; mib: number };
}

const AT_EVERY_STEP = { ratio: 4, mib: 120 };

/** They take turns, so each `inbox` has a new message to file first. */
export const MESSAGES: Scenario[] = [
  {
    name: "inbox",
    args: () => ["inbox", "atlas", "--json"],
    check(stdout, { waiting }) {
      const { messages, total, quarantined } = JSON.parse(stdout);
      assert.deepEqual([total, messages.length, quarantined.length], [waiting, 50, 0]);
      for (const { to, flags } of messages) assert.ok(to.includes("atlas") && !flags.includes("malformed"));
    },
    target: AT_EVERY_STEP,
  },
  {
    name: "send",
    args: (run) => [
      ...["send", "request", "--from", "atlas", "--to", "birch", "--title", `Check run ${run}`, "--json"],
      ...["--section", "Ask=Check the import.", "Why=It failed last night.", "Done when=Every row is in."],
    ],
    check(stdout) {
      const { number, repeated } = JSON.parse(stdout);
      assert.ok(number > THREADS && repeated === false);
    },
    target: AT_EVERY_STEP,
  },
  {
    name: "may",
    args: () => ["may", "git.push:agent/12-dates", "--as", "atlas", "--json"],
    check(stdout) {
      const { allowed, proof } = JSON.parse(stdout);
      assert.deepEqual([allowed, proof], [true, "signed"]);
    },
    target: AT_EVERY_STEP,
  },
  ...[
    ["unguarded", "npm test && git status"],
    ["allowed", "git push origin agent/12-dates"],
    ["denied", "git push origin main"],
  ].map(
    ([kind, command]): Scenario => ({
      name: `hook, ${kind}`,
      args: () => ["hook", "PreToolUse", "--default", "atlas"],
      input: JSON.stringify({ tool_name: "Bash", tool_input: { command } }),
      check: (stdout) => assert.match(stdout, kind === "denied" ? /"deny".*denies git.push:main/ : /^$/),
      target: { ratio: 3, mib: 120 },
    }),
  ),
];

const ON_A_BACKLOG = { ratio: 5, mib: 150 };

/** Each round claims one more task, so the reads have a change to file and more leases to weigh. */
export const BACKLOG: Scenario[] = [
  {
    name: "task list --ready",
    args: () => ["task", "list", "--ready", "--json"],
    check(stdout, { waiting }, run) {
      const { tasks, total } = JSON.parse(stdout);
      assert.deepEqual([tasks.length, total], [50, waiting - run]);
    },
    target: ON_A_BACKLOG,
  },
  {
    name: "next",
    args: () => ["next", "--json"],
    check(stdout, { waiting }, run) {
      assert.deepEqual(JSON.parse(stdout).totals, { actions: waiting - run, waiting: waiting + run });
    },
    target: ON_A_BACKLOG,
  },
  {
    name: "claim",
    args: (run) => ["claim", "--as", "atlas", "--run", `${run}`, "--json"],
    check(stdout) {
      const { number, generation, repeated } = JSON.parse(stdout);
      assert.deepEqual([number % 4, generation, repeated], [3, 1, false]);
    },
    target: ON_A_BACKLOG,
  },
];
