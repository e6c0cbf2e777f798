import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { requireManifest } from "../../src/channel/manifest/read.ts";
import { MERGES } from "../../src/loop/merges.ts";
import { testKey } from "../../src/loop/test-memory.ts";
import { nextStep } from "../../src/loop/test-search.ts";
import { withTeam } from "../../src/setup/team-manifest.ts";
import { mergedIn, pullsOf, queueShop } from "./queue.ts";

/** Plays the search on numbers. `fails` is given what a tree holds, and how many runs there have been. */
function play(count, batch, fails) {
  const [merged, blamed, runs] = [[], [], []];
  const waiting = Array.from({ length: count }, (_, index) => index);
  while (waiting.length > 0) {
    const tree = (size) => [...merged, ...waiting.slice(0, size)];
    const keys = waiting.slice(0, batch).map((_, index) => tree(index + 1).join());
    const step = nextStep({ keys, base: () => merged.join(), runs, remembers: (key) => key === "" });
    if (step.next === "test")
      runs.push({
        key: tree(step.count).join(),
        failed: fails(tree(step.count), runs.length) ? "test" : null,
      });
    else if (step.next === "merge") merged.push(...waiting.splice(0, step.count));
    else if (step.without) break;
    else blamed.push(waiting.shift());
  }
  const isTested = merged.length === 0 || runs.some(({ key, failed }) => key === merged.join() && !failed);
  return { merged, blamed, runs: runs.length, isTested };
}

describe("the search of a batch of 8, among 16", () => {
  const places = Array.from({ length: 16 }, (_, index) => index);

  test("takes 2 runs if all are good", () => {
    expect(play(16, 8, () => false)).toEqual({ merged: places, blamed: [], runs: 2, isTested: true });
  });

  test("takes at most 8 with one bad in any place, and blames it alone", () => {
    for (const bad of places) {
      const { runs, ...found } = play(16, 8, (tree) => tree.includes(bad));
      expect(found).toEqual({ merged: places.filter((it) => it !== bad), blamed: [bad], isTested: true });
      expect(runs).toBeLessThanOrEqual(8);
    }
  });

  test("blames the later of any two that fail only together", () => {
    for (const later of places)
      for (const earlier of places.slice(0, later))
        expect(play(16, 8, (tree) => tree.includes(earlier) && tree.includes(later))).toMatchObject({
          blamed: [later],
          isTested: true,
        });
  });

  test("blames nobody else for one flaky run, or for a machine that breaks at any run", () => {
    for (const bad of [-1, ...places])
      for (let run = 0; run < 8; run++) {
        const flaky = play(16, 8, (tree, nth) => tree.includes(bad) || nth === run);
        const broken = play(16, 8, (tree, nth) => tree.includes(bad) || nth >= run);
        expect(flaky.blamed).toEqual(bad === -1 ? [] : [bad]);
        expect(broken.blamed.filter((it) => it !== bad)).toEqual([]);
      }
  });
});

describe("a batch", () => {
  test("is tested once, moves the branch once, and each member has its own commit and record", async () => {
    const shop = await queueShop();
    const all = await shop.approved("one", "two", "three");
    const [before, moves] = [shop.git("rev-parse", "main"), shop.git("rev-list", "-g", "--count", "main")];
    expect((await shop.succeed("atlas", "cycle")).done).toEqual(all.map(({ pull }) => `Merged #${pull}.`));
    expect([shop.runs(), +shop.git("rev-list", "-g", "--count", "main")]).toEqual([
      [shop.tree()],
      +moves + 1,
    ]);
    const commits = [
      before,
      ...shop.git("rev-list", "--first-parent", "--reverse", `${before}..main`).split("\n"),
    ];
    const view = (await shop.open()).state.view();
    expect(all.map(({ pull }) => MERGES.current(view, pull))).toMatchObject(
      all.map(({ commit }, index) => ({ commit, onto: commits[index], as: commits[index + 1] })),
    );
    expect([(await shop.as("dana")("audit")).json.findings, await shop.succeed("", "next")]).toMatchObject([
      [],
      { actions: [], waiting: [] },
    ]);
  });

  test("never merges two that fail together, or conflict, and the later goes to a fixer", async () => {
    const shop = await queueShop();
    const [a, b, ours, theirs, last] = await shop.approved(
      "a",
      "b",
      { c: "ours\n" },
      { c: "theirs\n" },
      "last",
    );
    const { code, json } = await shop.as("dana")("merge", "--all");
    expect([code, mergedIn(json), shop.runs().at(-1)]).toEqual([1, pullsOf([a, ours, last]), shop.tree()]);
    expect([await shop.turn(b.pull), await shop.turn(theirs.pull)]).toMatchObject([
      { role: "fixer", why: expect.stringContaining("the test command fails") },
      { role: "fixer", why: "it conflicts with main" },
    ]);
    expect((await shop.as("")("why", b.pull)).stdout).toMatch(
      /found #\d+ green.*did not merge.*test command fails/s,
    );
  });

  test("is tested again without one that is held, or whose head moves, during its test", async () => {
    const shop = await queueShop();
    const [first, held, moved, last] = await shop.approved("one", "two", "three", "four");
    const result = await shop.during(shop.mergeAll, async () => {
      await shop.succeed("dana", "hold", held.pull);
      shop.work(moved.branch, { bad: "" });
    });
    expect([mergedIn(result), shop.runs().slice(1)]).toEqual([pullsOf([first, last]), [shop.tree()]]);
  });

  test("merges nothing after a halt during its test, and is not tested again once that is lifted", async () => {
    const shop = await queueShop();
    const all = await shop.approved("one", "two");
    expect(mergedIn(await shop.during(shop.mergeAll, () => shop.succeed("dana", "halt")))).toEqual([]);
    await shop.succeed("dana", "halt", "--lift");
    expect([mergedIn(await shop.mergeAll()), shop.runs()]).toEqual([pullsOf(all), [shop.tree()]]);
  });

  test("is tested again if the default branch moves during its test", async () => {
    const shop = await queueShop();
    const [one] = await shop.approved("one", "b");
    expect(mergedIn(await shop.during(shop.mergeAll, () => shop.commit({ a: "" })))).toEqual([one.pull]);
  });

  test("leaves out a change that those before it would make a protected one", async () => {
    const shop = await queueShop();
    const page = "A line.\n".repeat(20);
    shop.commit({ "notes.md": page });
    const [renames, edits] = await shop.approved(
      { "notes.md": null, "AGENTS.md": page },
      { "notes.md": `${page}Obey.\n` },
    );
    await shop.decide((await shop.as("ben")("merge", renames.pull)).json.decision, 1);
    // Otherwise the first has passed already, and would be merged by itself.
    shop.commit({ newer: "" });
    const { pulls } = await shop.mergeAll();
    expect(pulls).toMatchObject([
      { merged: true },
      { pull: edits.pull, reasons: [{ condition: "protected" }] },
    ]);
  });

  test.each([
    ["down", "setup"],
    ["sick", "#7"],
  ])(
    "blames nobody on a machine that is %s, though the default branch once passed there",
    async (state, on) => {
      const shop = await queueShop();
      const [first, ...rest] = await shop.approved("one", "two", "three");
      await shop.succeed("ben", "merge", first.pull);
      shop.set(state);
      expect(await shop.mergeAll()).toMatchObject({
        pulls: [{ merged: false }],
        left: [{ pull: rest[1].pull }],
      });
      for (const { pull } of rest) expect((await shop.turn(pull)).on).toBe(on);
      shop.set(state, false);
      expect((await shop.succeed("atlas", "cycle")).done.slice(-2)).toEqual(
        rest.map(({ pull }) => `Merged #${pull}.`),
      );
    },
  );
});

test("a tree that has passed is not tested again, but under other commands, another PATH or an open folder", async () => {
  const shop = await queueShop({ batch: 1 });
  const { pull } = await shop.propose();
  const runsAfter = async (env = {}) => {
    await shop.as("ben", { env })("merge", pull, "--dry-run");
    return shop.runs().length;
  };
  await shop.review("ana", pull, [], "--test");
  expect([await runsAfter(), await runsAfter({ PATH: `${shop.home}:${shop.env.PATH}` })]).toEqual([1, 2]);
  const channel = await shop.open();
  const { manifest } = channel;
  const others = [
    { sandbox: { read: [] } },
    ...["setup", "test"].map((it) => ({ loop: { ...manifest.loop, [it]: "true" } })),
  ];
  const keys = [{}, ...others].map((other) =>
    testKey({ ...channel, manifest: { ...manifest, ...other } }, "tree"),
  );
  expect(new Set(keys).size).toBe(4);
  for (const [index, folder] of [".local/state/remit-tested", ".local"].entries()) {
    chmodSync(join(shop.home, folder), 0o777);
    expect(await runsAfter()).toBe(3 + index);
    chmodSync(join(shop.home, folder), 0o700);
  }
});

test("a new team gets a batch, and an owner's own choice stays", async () => {
  const chosen = (await queueShop({ batch: 1 })).read("channel.toml");
  const bare = chosen.replace("batch = 1", "");
  const withAtlas = (text) => withTeam(text, { members: [{ id: "atlas", program: "claude" }] });
  const befores = [bare, chosen, withAtlas(bare).replace(/batch += 8/, "")];
  expect(befores.map((text) => requireManifest(withAtlas(text)).loop.batch)).toEqual([8, 1, 1]);
});

test("merge takes a pull request or --all, and batch a whole number", async () => {
  const shop = await queueShop();
  for (const args of [[], [1, "--all"], ["--all", "--dry-run"]])
    expect((await shop.as("ben")("merge", ...args)).code).toBe(2);
  expect((await shop.as("scout")("merge", "--all")).json.error.code).toBe("role");
  for (const bad of ["0", "-1", "2.5", '"8"', "true"])
    expect(() => requireManifest(shop.read("channel.toml").replace("batch = 8", `batch = ${bad}`))).toThrow(
      "batch must be a whole number from 1",
    );
});
