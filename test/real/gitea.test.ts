import { expect, onTestFinished, test, vi } from "vitest";
import { Api } from "../../src/forge/remote/api.ts";
import { MERGES } from "../../src/loop/merges.ts";
import { describeHosted } from "../hosted/everywhere.ts";
import { workshop } from "../loop/workshop.ts";
import { makeChannel } from "../rig/channel.ts";
import { hostOnGitea } from "../rig/gitea.ts";
import { PATIENCE_MS } from "../rig/waiting.ts";

describeHosted(hostOnGitea);

test("doctor names the scope that a token lacks, and creates nothing", async () => {
  const hosted = await hostOnGitea();
  const rig = await makeChannel({ hosted });
  const lacking = async (token) => {
    const { json } = await rig.as("dana", { env: hosted.envOf(token) })("doctor");
    return json.checks.flatMap(({ text }) => /The token lacks "(.*?)"/.exec(text)?.[1] ?? []);
  };
  expect(await lacking("write:repository read:issue")).toEqual(["write:issue"]);
  expect(await lacking("read:repository write:issue")).toEqual(["write:repository"]);
  expect(await lacking("dana")).toEqual([]);
  expect((await hosted.api("dana", "GET", "/issues?state=all")).body).toEqual([]);
});

test("a merge is told as it was, though Gitea follows a push that comes just after it", async () => {
  const shop = await workshop({ hosted: await hostOnGitea() });
  const { pull, branch, commit } = await shop.propose();
  await shop.review("ana", pull);
  const forge = await shop.forge();
  const { create } = Api.prototype;
  onTestFinished(() => void vi.restoreAllMocks());
  vi.spyOn(Api.prototype, "create").mockImplementation(async function (request) {
    const reply = await create.call(this, request);
    if (!request.path.endsWith("/merge") || reply.status >= 300) return reply;
    const later = shop.work(branch, { "late.txt": "Too late\n" });
    shop.git("push", "-q", "origin", branch);
    await expect.poll(async () => (await forge.pull(pull)).commit, { timeout: PATIENCE_MS }).toBe(later);
    return reply;
  });
  for (let repeat = 0; repeat < 2; repeat++)
    expect((await shop.as("ben")("merge", pull)).json).toMatchObject({ merged: true, commit });
  expect(MERGES.current((await shop.open()).state.view(), pull).commit).toBe(commit);
});
