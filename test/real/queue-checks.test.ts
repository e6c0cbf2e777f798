import { describe, expect, test } from "vitest";
import { mergedIn, pullsOf, queueShop } from "../loop/queue.ts";
import { hostOnGithub } from "../rig/github.ts";

/** Pull requests on GitHub, each of which has passed the check `build` alone. `a` and `b` fail together. */
async function checked(files, rules, loop = {}) {
  const hosted = await hostOnGithub();
  const shop = await queueShop({ hosted, loop });
  const all = await shop.approved(...files);
  hosted.hub.protect("main", { ruleset: true, checks: ["build"], ...rules });
  for (const { commit } of all) await hosted.setStatus(commit, "build", "success");
  return { shop, all, hosted, hub: hosted.hub };
}

describe("with a batch, named checks", () => {
  test("vouch for a head that is up to date, and the rest are tested together", async () => {
    const { shop, all } = await checked(["a", "one", "two", "b"]);
    expect(mergedIn(await shop.mergeAll())).toEqual(pullsOf(all.slice(0, 3)));
    expect((await shop.turn(all[3].pull)).why).toContain("the test command fails");
    expect(shop.runs()).toContain(shop.tree());
    expect(shop.runs()).not.toContain(shop.git("rev-parse", `${all[0].commit}^{tree}`));
  });

  test("leave the combination to a merge queue only if that runs them", async () => {
    const { shop, all, hub, hosted } = await checked(
      ["b"],
      { queue: true, checks: [] },
      { checks: ["build"] },
    );
    hub.origin.git("update-ref", "refs/heads/main", (await shop.propose({ a: "\n" })).commit);
    expect(await shop.failing(all[0].pull)).toEqual(["checks"]);
    await hosted.setStatus(all[0].commit, "lint", "success");
    hub.protect("main", { ruleset: true, queue: true, checks: ["lint"] });
    expect(await shop.failing(all[0].pull)).toEqual(["checks"]);
    hub.protect("main", { ruleset: true, queue: true, checks: ["build"] });
    expect(await shop.failing(all[0].pull)).toEqual([]);
  });

  test("cost one test where the forge brings each branch up to date", async () => {
    const { shop } = await checked(["one", "two", "three"], { strict: true });
    const { pulls } = await shop.mergeAll();
    expect(pulls.map(({ merged, underWay }) => underWay ?? merged)).toEqual([true, "updating", "updating"]);
    expect(shop.runs()).toHaveLength(1);
  });
});

test("with no batch, named checks stand in for the test of a head that is behind, too", async () => {
  const { shop, all } = await checked(["one", "two"], {}, { batch: 1 });
  expect([mergedIn(await shop.mergeAll()), shop.runs()]).toEqual([pullsOf(all), []]);
});
