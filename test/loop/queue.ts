import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { eventually } from "../pager/night.ts";
import { scratch } from "../rig/scratch.ts";
import { workshop } from "./workshop.ts";

/**
 * A workshop whose test fails on a file `bad`, on `a` beside `b`, and on `x` without `y`. Its set-up fails while the
 * machine is `down`, and its test while it is `sick`.
 */
export async function queueShop({ batch = 8, loop: more = {}, ...options } = {}) {
  const folder = scratch();
  const at = (name) => join(folder, name);
  const test = [
    `git rev-parse HEAD^{tree} >>${at("runs")}`,
    `while test -e ${at("pause")}; do sleep 0.05; done`,
    `if test -e ${at("flake")}; then rm ${at("flake")}; exit 1; fi`,
    `test ! -e ${at("sick")} && test ! -e bad && ! { test -e a && test -e b; } && { test ! -e x || test -e y; }`,
  ].join("; ");
  const loop = { setup: `test ! -e ${at("down")}`, test, batch, max_open_pulls: 20, ...more };
  const shop = await workshop({ ...options, manifest: { loop } });
  /** The tree of each run of the test. */
  const runs = () => (existsSync(at("runs")) ? readFileSync(at("runs"), "utf8").trim().split("\n") : []);
  const set = (state, is = true) => (is ? writeFileSync(at(state), "") : rmSync(at(state)));
  return Object.assign(shop, {
    runs,
    set,
    /** An approved pull request for each: a file's name, or the files themselves. */
    async approved(...changes) {
      const all = [];
      for (const files of changes) {
        all.push(await shop.propose(typeof files === "string" ? { [files]: "\n" } : files));
        await shop.review("ana", all.at(-1).pull);
      }
      return all;
    },
    /** Starts a command, and does something else while its next test runs. */
    async during(command, meanwhile) {
      const before = runs().length;
      set("pause");
      const running = command();
      try {
        await eventually(() => runs()[before]);
        await meanwhile();
      } finally {
        set("pause", false);
      }
      return running;
    },
    mergeAll: async () => (await shop.as("ben")("merge", "--all")).json,
    /** What the default branch holds, where it lives. */
    tree() {
      if (shop.hosted) shop.git("pull", "-q");
      return shop.git("rev-parse", "main^{tree}");
    },
  });
}

export const pullsOf = (all) => all.map(({ pull }) => pull);
export const mergedIn = ({ pulls }) => pullsOf(pulls.filter(({ merged }) => merged));
