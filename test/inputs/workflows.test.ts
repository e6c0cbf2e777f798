import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { converse } from "../messages/conversation.ts";
import { ODD_VALUES, RUNS, withOddValue } from "./odd-values.ts";
import { DISPATCHES } from "./program-parsers.ts";

// What the generated workflows hand to Remit: an event, the variable REMIT_FLAGS, and the environment.

const sampled = (arbitrary, share) => fc.sample(arbitrary, { seed: 11, numRuns: Math.ceil(RUNS * share) });
const anyOf = (items) => fc.noBias(fc.constantFrom(...items));
/** No argument or variable can hold a NUL. */
const WORDS = ODD_VALUES.map((odd) => (odd.startsWith('"') ? JSON.parse(odd) : odd)).filter(
  (word) => !word.includes("\0"),
);
const RUN = "worker-7-3fa9c1@atlas";

async function runner() {
  const room = await converse();
  const faults = [];
  const step = async (given, ...args) => {
    const { error } = (await room.as("", given)(...args)).json;
    if (/unexpected|git-failed/.test(error?.code))
      faults.push(JSON.stringify([given, args, error.message]).replace(/(.)\1{20,}/g, "$1…"));
    return error;
  };
  return { room, faults, step };
}

test("any value in a dispatched event is carried out or refused", { timeout: 0 }, async () => {
  const { room, faults, step } = await runner();
  const events = anyOf(Object.values(DISPATCHES)).chain(withOddValue);
  expect(await step({ stdin: DISPATCHES.ask }, "dispatch", "-")).toBeUndefined();
  for (const [nth, event] of sampled(events, 0.4).entries()) {
    // An id or a title that is used again would be refused for that alone.
    const stdin = event.includes("pager-withdraw") ? event : event.replace(/"(day|Night)"/, `"$1${nth}"`);
    await step({ stdin, env: { GITHUB_RUN_ID: `${nth}` } }, "dispatch", "-");
  }
  expect(faults).toEqual([]);
  for (const command of ["inbox", "needs"]) await room.succeed("dana", command);
});

test("any value of a flag or a variable of a job gives a result or a refusal", { timeout: 0 }, async () => {
  const { room, faults, step } = await runner();
  const flags = "timeout parallel runs-a-day usd-a-day usd-a-run pause lease env every only finish".split(
    " ",
  );
  const modes = [["--plan"], ["--only", RUN], ["--finish", RUN, "--logs", join(room.home, "logs")]];
  for (const mode of modes) expect(await step({}, "run", ...mode)).toBeUndefined();
  for (const [mode, flag, word] of sampled(fc.tuple(anyOf(modes), anyOf(flags), anyOf(WORDS)), 0.3))
    await step({}, "run", ...mode, `--${flag}=${word}`);
  const variables = ["REMIT_ROOT", "REMIT_OWNER", "GITHUB_RUN_ID"];
  for (const [name, word] of sampled(fc.tuple(anyOf(variables), anyOf(WORDS)), 0.08))
    await step({ stdin: DISPATCHES.report, env: { [name]: word } }, "dispatch", "-");
  expect(faults).toEqual([]);
});
