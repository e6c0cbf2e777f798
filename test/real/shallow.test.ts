import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { instruction, makeChannel, makeKey } from "../rig/channel.ts";
import { hostOnGitea } from "../rig/gitea.ts";
import { hostOnGithub } from "../rig/github.ts";
import { git } from "../rig/scratch.ts";
import { handmadeSeal, onBranch, statements } from "../rig/seals.ts";

const STATE = "remit-state";
const deployRule = (fields) => ({ "playbooks/deploy.md": instruction("PB-DEPLOY", fields) });
const mailRule = (count) => ({ "playbooks/mail.md": instruction("PB-MAIL", {}, `Send ${count} a day.`) });
const NO_DEPLOYS = deployRule({ version: 9, denies: ["deploy:staging"] });
/** More commits than the first fetch asks for. */
const FAR = 55;

async function hostedRig(host = hostOnGithub, options = {}) {
  const rig = await makeChannel({ hosted: await host(), ...options });
  if (rig.hosted.hub) git(rig.hosted.hub.origin.directory, "config", "uploadpack.allowFilter", "true");
  return rig;
}

function push(rig, files, count = 1) {
  rig.commit(files);
  for (let more = 1; more < count; more++) rig.git("commit", "-q", "--allow-empty", "-m", `Step ${more}`);
  rig.git("push", "-q", "origin", "HEAD");
}

/** Returns the new seal. */
async function approve(rig, files = mailRule(statements(rig).length)) {
  rig.write(files);
  expect((await rig.as("dana")("approve", ...Object.keys(files), "--yes")).code).toBe(0);
  return statements(rig).at(-1);
}

async function writeSlots(rig) {
  expect((await rig.as("dana")("halt")).code).toBe(0);
  expect((await rig.as("dana")("halt", "--lift")).code).toBe(0);
}

function onSlots(rig, change) {
  rig.git("fetch", "-q", "origin", `+${STATE}:${STATE}`);
  onBranch(rig, STATE, change);
  rig.git("push", "-qf", "origin", STATE);
  rig.git("branch", "-D", STATE);
}

/** A CI job: a new machine, a clone of one commit, and `REMIT_ROOT`. */
function job(rig, { hash }) {
  const machine = rig.elsewhere("--depth=1");
  const env = { REMIT_ROOT: hash };
  return {
    ...machine,
    /** The exit code, and whether the clone was spared its history. */
    async may(action = "deploy:staging", ...more) {
      const { code } = await machine.as("atlas", { env })("may", action, ...more);
      return [code, machine.git("rev-parse", "--is-shallow-repository") === "true" ? "spared" : "deepened"];
    },
    run: machine.as("atlas", { env }),
  };
}

describe.each([
  ["GitHub", hostOnGithub],
  ["Gitea", hostOnGitea],
])("on %s", (_, host) => {
  test("`may` answers as a whole clone does, and leaves a shallow clone as it was", async () => {
    const rig = await hostedRig(host);
    push(rig, {}, FAR);
    const named = await approve(rig);
    expect(await job(rig, named).may()).toEqual([0, "spared"]);

    await writeSlots(rig);
    await approve(rig);
    await writeSlots(rig);
    const ci = job(rig, named);
    const state = () => [
      ci.git("config", "--list", "--local"),
      ci.git("count-objects", "-v"),
      ci.git("show-ref"),
    ];
    const before = state();
    for (const action of ["deploy:staging", "deploy:production", "email.send"])
      expect((await ci.run("may", action)).json).toEqual((await rig.as("atlas")("may", action)).json);
    expect(state()).toEqual(before);

    await approve(rig, NO_DEPLOYS);
    expect([await ci.may(), await ci.may()]).toEqual([
      [1, "spared"],
      [1, "spared"],
    ]);
    expect((await ci.run("audit")).json.findings).toEqual([]);
    expect(await ci.may()).toEqual([1, "deepened"]);
  });
});

test("a tier that was lowered at the head holds", async () => {
  const rig = await hostedRig();
  const ci = job(rig, await approve(rig));
  expect(await ci.may("notes.write")).toEqual([0, "spared"]);
  push(rig, { "channel.toml": rig.read("channel.toml").replace('"standard"', '"restricted"') });
  expect(await ci.may("notes.write")).toEqual([1, "spared"]);
});

test("a rule that a majority signed long before still names its signers", async () => {
  const cast = Object.fromEntries(
    ["ana", "ben"].map((id) => [id, { name: id, kind: "human", roles: ["approver"], signs: true }]),
  );
  const rig = await hostedRig(hostOnGithub, { cast, manifest: { approval: "majority" } });
  for (const files of [
    deployRule({ version: 2, allows: ["deploy:*"] }),
    mailRule(1),
    mailRule(2),
    mailRule(3),
  ]) {
    rig.write(files);
    for (const id of ["ben", "ana"]) await rig.as(id)("approve", ...Object.keys(files), "--yes");
  }
  const ci = job(rig, statements(rig)[4]);
  expect((await ci.run("may", "deploy:staging")).json.reasons).toMatchObject([{ approver: "ana, ben" }]);
  expect(await ci.may()).toEqual([0, "spared"]);
});

test("a later seal governs, however its files were buried", async () => {
  const rig = await hostedRig();
  const named = await approve(rig);
  const start = rig.git("rev-parse", "HEAD");
  rig.commit(handmadeSeal(named, rig.keys.dana, NO_DEPLOYS).files);
  rig.git("revert", "--no-edit", "HEAD");
  for (let count = 0; count < FAR; count++) rig.git("commit", "-q", "--allow-empty", "-m", "Bury it");
  const side = rig.git("rev-parse", "HEAD");
  rig.git("reset", "-q", "--hard", start);
  rig.git("merge", "-q", "--no-ff", "-m", "Merge it", side);
  push(rig);
  expect(await job(rig, named).may()).toEqual([1, "spared"]);
});

describe("the whole history is read, and stops the grant, if", () => {
  test.each([".sig", "objects/"])(
    "a file (%s) completes a rival whose statement is further back",
    async (kind) => {
      const rig = await hostedRig();
      const rival = Object.entries(handmadeSeal(statements(rig)[0], rig.keys.dana, NO_DEPLOYS).files);
      const isLate = ([path]) => path.includes(kind);
      push(rig, Object.fromEntries(rival.filter((file) => !isLate(file))));
      rig.git("revert", "--no-edit", "HEAD");
      push(rig);
      const named = await approve(rig);
      push(rig, Object.fromEntries(rival.filter(isLate)));
      expect(await job(rig, named).may()).toEqual([1, "deepened"]);
    },
  );

  test("the default branch has lost a seal that the job saw, or that its clone has", async () => {
    const rig = await hostedRig();
    const named = await approve(rig);
    const [pinned, start] = [job(rig, named), rig.git("rev-parse", "HEAD")];
    await approve(rig, NO_DEPLOYS);
    const cloned = job(rig, named);
    expect(await pinned.may()).toEqual([1, "spared"]);
    rig.git("push", "-qf", "origin", `${start}:main`);
    expect([await pinned.may(), await cloned.may()]).toEqual([
      [1, "deepened"],
      [2, "deepened"],
    ]);
  });

  test("the default branch was renamed, and the old one has been put back", async () => {
    const rig = await hostedRig();
    const named = await approve(rig);
    const old = rig.git("rev-parse", "HEAD");
    git(rig.hosted.hub.origin.directory, "branch", "-m", "main", "trunk");
    rig.git("branch", "-m", "main", "trunk");
    expect((await rig.as("dana")("recover", "--yes")).code).toBe(0);
    await approve(rig, NO_DEPLOYS);
    rig.git("push", "-q", "origin", `${old}:refs/heads/main`);
    expect(await job(rig, named).may()).toEqual([1, "deepened"]);
  });

  test("the same root is pinned under another address, and has a seal that origin lost", async () => {
    const rig = await hostedRig();
    const named = await approve(rig);
    const start = rig.git("rev-parse", "HEAD");
    await approve(rig, NO_DEPLOYS);
    const ci = job(rig, named);
    expect(await ci.may()).toEqual([1, "spared"]);
    const copy = join(ci.home, "copy.git");
    git(ci.home, "clone", "-q", "--bare", rig.hosted.remoteOf("dana"), copy);
    git(copy, "update-ref", "refs/heads/main", start);
    git(ci.home, "clone", "-q", "--depth=1", `file://${copy}`, "second");
    expect((await ci.run("may", "deploy:staging", "--dir", join(ci.home, "second"))).code).toBe(1);
  });

  test("REMIT_ROOT names a seal that descends from the pinned one through a forgery", async () => {
    const rig = await hostedRig();
    const pinned = await approve(rig);
    const ci = job(rig, pinned);
    expect(await ci.may()).toEqual([0, "spared"]);
    const thief = makeKey(rig.home, "thief");
    const stolen = { "channel.toml": rig.read("channel.toml").replace(rig.keys.dana.public, thief.public) };
    const forged = [handmadeSeal(pinned, thief, stolen)];
    for (const count of [1, 2]) {
      const again = { "channel.toml": `${stolen["channel.toml"]}# ${count}\n` };
      forged.push(handmadeSeal(forged.at(-1), thief, again));
    }
    push(rig, Object.assign({}, ...forged.map(({ files }) => files)));
    ci.git("pull", "-q");
    const env = { REMIT_ROOT: forged.at(-1).hash };
    expect((await ci.as("atlas", { env })("may", "deploy:staging")).code).toBe(1);
  });

  test.each([
    ["has lost the seal's checkpoint", (run) => void run("reset", "-q", "--hard", "HEAD~3")],
    [
      "has a merge",
      (run) => void run("merge", "-q", "--no-ff", run("commit-tree", "-p", "HEAD", "-m", "x", "HEAD:")),
    ],
    [
      "came from a backup",
      () => ({ "restored/backup.json": '{"format":1,"time":"2026-01-05T00:00:00.000Z"}' }),
    ],
  ])("a slot branch %s", async (_, change) => {
    const rig = await hostedRig();
    await writeSlots(rig);
    const named = await approve(rig);
    await writeSlots(rig);
    onSlots(rig, change);
    expect(await job(rig, named).may()).toEqual([1, "deepened"]);
  });

  test("a slot branch has lost what the job saw", async () => {
    const rig = await hostedRig();
    await writeSlots(rig);
    const ci = job(rig, await approve(rig));
    await writeSlots(rig);
    expect(await ci.may()).toEqual([0, "spared"]);
    onSlots(rig, (run) => void run("reset", "-q", "--hard", "HEAD~1"));
    expect(await ci.may()).toEqual([1, "deepened"]);
  });
});

test("a slot of a newer format is found by the first command that reads the slots", async () => {
  const rig = await hostedRig();
  await writeSlots(rig);
  const ci = job(rig, await approve(rig));
  onSlots(rig, () => ({ "claims/ab/1.json": '{"format":99}' }));
  expect(await ci.may()).toEqual([0, "spared"]);
  expect((await ci.run("rules")).stdout).toContain("claims/ab/1.json");
});

test("a job keeps every seal that it has passed, so that `recover` can put them back", async () => {
  const rig = await hostedRig();
  const ci = job(rig, await approve(rig));
  const start = rig.git("rev-parse", "HEAD");
  expect(await ci.may()).toEqual([0, "spared"]);
  await approve(rig);
  const env = { REMIT_ROOT: (await approve(rig, NO_DEPLOYS)).hash };
  ci.git("pull", "-q");
  expect((await ci.as("atlas", { env })("may", "deploy:staging")).code).toBe(1);
  rig.git("push", "-qf", "origin", `${start}:main`);
  expect((await ci.as("dana")("recover", "--yes")).code).toBe(0);
  expect((await rig.elsewhere().as("atlas")("may", "deploy:staging")).code).toBe(1);
});

test("a machine that has read the whole channel goes on doing so", async () => {
  const rig = await hostedRig();
  const ci = job(rig, await approve(rig));
  await ci.run("rules", "--dir", rig.dir);
  expect(await ci.may()).toEqual([0, "deepened"]);
});

test("a claim that could deny the action is looked for", async () => {
  const cast = { atlas: { loop_roles: ["worker", "merger"] } };
  const rig = await hostedRig(hostOnGithub, { cast });
  const ci = job(rig, await approve(rig));
  expect(await ci.may()).toEqual([0, "spared"]);
  expect(await ci.may("loop.merge", "--role", "merger")).toEqual([0, "spared"]);
  expect(await ci.may("loop.merge")).toEqual([0, "deepened"]);
});

test("origin is reached with the clone's own settings, and nothing is granted without it", async () => {
  const rig = await hostedRig(hostOnGitea);
  const ci = job(rig, await approve(rig));
  const { username, password, origin, pathname } = new URL(rig.hosted.remoteOf("dana"));
  ci.git("remote", "set-url", "origin", origin + pathname);
  ci.git("config", `http.${origin}/.extraheader`, `Authorization: Basic ${btoa(`${username}:${password}`)}`);
  expect(await ci.may()).toEqual([0, "spared"]);
  ci.git("remote", "set-url", "origin", `${origin}/dana/missing.git`);
  expect(await ci.may()).toEqual([4, "spared"]);
});
