import { cpSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { instruction, makeChannel, makeKey } from "../rig/channel.ts";
import { runRemit } from "../rig/cli.ts";
import { git, isolated, SAMPLES, scratch, writeFiles } from "../rig/scratch.ts";
import { elsewhere, handmadeSeal, statements } from "../rig/seals.ts";

const PLAYBOOK = "playbooks/deploy.md";
const granting = (...allows) => instruction("PB-DEPLOY", { applies_to: ["atlas"], allows });
const WIDER = { [PLAYBOOK]: granting("deploy:staging", "email.send") };
const allowed = async (remit, action) => (await remit("may", action)).json.allowed;

async function approved(rig, files) {
  rig.write(files);
  const { code, json } = await rig.as("dana")("approve", ...Object.keys(files), "--yes");
  expect(code).toBe(0);
  return json;
}

describe("rule 1: seal 1 is the root, and a client pins it", () => {
  test("the root is the hash of the first statement, whatever follows and wherever it is cloned", async () => {
    const rig = await makeChannel();
    const [first] = statements(rig);
    expect(await approved(rig, WIDER)).toMatchObject({ root: first.hash, seal: statements(rig)[1].hash });
    const renamed = join(scratch(), "renamed");
    rig.git("clone", "-q", ".", renamed);
    expect((await rig.as("atlas")("rules", "--dir", renamed)).json.root).toBe(first.hash);
  });

  async function withUsurper() {
    const rig = await makeChannel();
    const [first] = statements(rig);
    const key = makeKey(rig.home, "usurper");
    const manifest = rig.read("channel.toml").replace(rig.keys.dana.public, key.public);
    const usurper = handmadeSeal(
      first,
      key,
      { ...WIDER, "channel.toml": manifest },
      { sequence: 1, previous: null },
    );
    return { rig, first, usurper };
  }

  test("a second first seal is ignored by a machine with a pin, and stops one without", async () => {
    const { rig, first, usurper } = await withUsurper();
    rig.git("rm", "-rq", ".remit");
    rig.commit(usurper.files);
    expect(await allowed(rig.as("atlas"), "email.send")).toBe(false);
    expect(await allowed(rig.as("atlas"), "deploy:staging")).toBe(true);
    expect(await allowed(elsewhere(rig, "atlas"), "deploy:staging")).toBe(false);
    const told = elsewhere(rig, "atlas", { REMIT_ROOT: first.hash });
    expect([await allowed(told, "deploy:staging"), await allowed(told, "email.send")]).toEqual([true, false]);
  });

  test("a history replaced by another root is refused by the pin, and by REMIT_ROOT", async () => {
    const { rig, first, usurper } = await withUsurper();
    rig.git("checkout", "-q", "--orphan", "other");
    rmSync(join(rig.dir, ".remit/seals", first.name));
    rig.commit(usurper.files);
    rig.git("branch", "-M", "main");
    expect(await allowed(elsewhere(rig, "atlas"), "email.send")).toBe(true);
    expect(await allowed(rig.as("atlas"), "email.send")).toBe(false);
    expect(await allowed(elsewhere(rig, "atlas", { REMIT_ROOT: first.hash }), "email.send")).toBe(false);

    expect((await rig.as("dana")("recover", "--forget")).code).toBe(2);
    await rig.as("dana")("recover", "--forget", "--yes");
    expect(await allowed(rig.as("atlas"), "email.send")).toBe(true);
  });

  test("a REMIT_ROOT that is cut short says what to check, and an empty one is warned of", async () => {
    const rig = await makeChannel();
    const may = (REMIT_ROOT) => elsewhere(rig, "atlas", { REMIT_ROOT })("may", "deploy:staging");
    const [cut, empty] = [await may(statements(rig)[0].hash.slice(0, 12)), await may("")];
    expect([cut.code, empty.code]).toEqual([1, 0]);
    expect(cut.stdout).toContain("Check first that it is the whole hash");
    expect(empty.stderr).toContain("REMIT_ROOT is empty");
  });

  test("REMIT_ROOT may name a later seal, which a rewind must not lose", async () => {
    const rig = await makeChannel();
    const { seal } = await approved(rig, { [PLAYBOOK]: granting("deploy:test") });
    expect(await allowed(elsewhere(rig, "atlas", { REMIT_ROOT: seal }), "deploy:test")).toBe(true);
    rig.git("reset", "-q", "--hard", "HEAD~1");
    expect(await allowed(elsewhere(rig, "atlas", { REMIT_ROOT: seal }), "deploy:staging")).toBe(false);
  });

  test("a lost or damaged cache changes nothing, and a damaged pin is refused", async () => {
    const rig = await makeChannel();
    const before = (await rig.as("atlas")("rules", PLAYBOOK)).json;
    const { stateDirectory } = await rig.open();
    for (const name of readdirSync(join(stateDirectory, "cache")))
      writeFileSync(join(stateDirectory, "cache", name), "x\n{");
    expect((await rig.as("atlas")("rules", PLAYBOOK)).json).toEqual(before);
    rmSync(join(stateDirectory, "kept"), { recursive: true });
    expect((await rig.as("atlas")("rules", PLAYBOOK)).json).toEqual(before);
    writeFileSync(join(stateDirectory, "pin.json"), "{");
    expect((await rig.as("atlas")("may", "deploy:staging")).json.error.code).toBe("bad-pin");
  });
});

describe("rule 2: a seal counts only if it extends the chain, signed as the manifest before it requires", () => {
  test("a seal written by hand with the approver's key counts", async () => {
    const rig = await makeChannel();
    rig.commit(handmadeSeal(statements(rig)[0], rig.keys.dana, WIDER).files);
    expect(await allowed(rig.as("atlas"), "email.send")).toBe(true);
  });

  const forgeries = {
    "an agent's listed key": (rig, first) => handmadeSeal(first, rig.keys.atlas, WIDER),
    "a key that only the new manifest lists": (rig, first) => {
      const key = makeKey(rig.home, "new");
      const manifest = rig.read("channel.toml").replace(rig.keys.dana.public, key.public);
      return handmadeSeal(first, key, { ...WIDER, "channel.toml": manifest });
    },
    "the approver's signature from another namespace": (rig, first) =>
      handmadeSeal(first, rig.keys.dana, WIDER, {}, "remit-answer"),
    "a number out of sequence": (rig, first) => handmadeSeal(first, rig.keys.dana, WIDER, { sequence: 5 }),
    "another predecessor": (rig, first) =>
      handmadeSeal(first, rig.keys.dana, WIDER, { previous: "0".repeat(64) }),
    "content that is missing": (rig, first) =>
      handmadeSeal(
        first,
        rig.keys.dana,
        {},
        { files: { ...first.statement.files, "shared/RULES.md": "0".repeat(64) } },
      ),
    "another default branch": (rig, first) => handmadeSeal(first, rig.keys.dana, WIDER, { branch: "mine" }),
    "another folder": (rig, first) => handmadeSeal(first, rig.keys.dana, WIDER, { folder: ".remit" }),
  };
  test.each(Object.keys(forgeries))("one with %s is ignored, reported, and blocks nothing", async (name) => {
    const rig = await makeChannel({ cast: { atlas: { signs: true } } });
    const commit = rig.commit(forgeries[name](rig, statements(rig)[0]).files);
    expect(await allowed(rig.as("atlas"), "email.send")).toBe(false);
    expect((await rig.as("dana")("audit")).json.findings).toContainEqual(
      expect.objectContaining({ kind: "seal-ignored", commit }),
    );
    expect(await approved(rig, { [PLAYBOOK]: granting("deploy:test") })).toMatchObject({ sequence: 2 });
    expect(await allowed(elsewhere(rig, "atlas"), "deploy:test")).toBe(true);
  });

  test("an approver's seal in a newer format stops grants rather than being skipped", async () => {
    const rig = await makeChannel({ cast: { atlas: { signs: true } } });
    const [first] = statements(rig);
    rig.commit(handmadeSeal(first, rig.keys.atlas, {}, { format: 3 }).files);
    expect(await allowed(rig.as("atlas"), "deploy:staging")).toBe(true);
    rig.commit(handmadeSeal(first, rig.keys.dana, {}, { format: 2 }).files);
    expect((await rig.as("atlas")("may", "deploy:staging")).stdout).toContain("Upgrade Remit");
  });
});

describe("rule 3: the last approved version governs", () => {
  const tamperings = {
    edited: (rig) => rig.commit(WIDER),
    deleted: (rig) => rig.git("rm", "-q", PLAYBOOK) || rig.commit(),
    reverted: (rig) => rig.git("revert", "--no-edit", "HEAD") && rig.git("rev-parse", "HEAD"),
    "stripped of its seals": (rig) => rig.git("rm", "-rq", ".remit") || rig.commit(),
    "given other content under its digest": (rig) =>
      rig.commit({
        [`.remit/seals/objects/${statements(rig)[1].statement.files[PLAYBOOK]}`]: WIDER[PLAYBOOK],
      }),
    "under a manifest that is no longer TOML": (rig) => rig.commit({ "channel.toml": "[[[" }),
    "merged away, with the approval on the second parent": (rig) => {
      const commit = rig.git("commit-tree", "-p", "HEAD~1", "-p", "HEAD", "-m", "merge", "HEAD~1^{tree}");
      rig.git("reset", "-q", "--hard", commit);
      return commit;
    },
  };
  test.each(Object.keys(tamperings))("after a file is %s, and the audit names the commit", async (name) => {
    const rig = await makeChannel();
    await approved(rig, { [PLAYBOOK]: granting("deploy:test") });
    expect((await rig.as("dana")("audit")).json.findings).toEqual([]);
    const commit = tamperings[name](rig);
    for (const atlas of [rig.as("atlas"), elsewhere(rig, "atlas")]) {
      const answers = [];
      for (const action of ["deploy:test", "deploy:staging", "email.send"])
        answers.push(await allowed(atlas, action));
      expect(answers).toEqual([true, false, false]);
      expect((await atlas("rules", PLAYBOOK)).json.text).toContain("allows: [deploy:test]");
    }
    const { code, json } = await rig.as("dana")("audit");
    expect(code).toBe(1);
    expect(json.findings.map((finding) => finding.commit)).toContain(commit);
  });

  test("the work tree, another branch, a tag of the branch's name and a replace ref never govern", async () => {
    const rig = await makeChannel();
    rig.git("checkout", "-q", "-b", "other");
    const commit = rig.commit(handmadeSeal(statements(rig)[0], rig.keys.dana, WIDER).files);
    rig.git("tag", "main");
    rig.git("replace", "refs/heads/main", commit);
    expect(await allowed(rig.as("atlas"), "email.send")).toBe(false);
    expect(await allowed(elsewhere(rig, "atlas"), "email.send")).toBe(false);
  });

  test("a squash merge that rewrites the approved file loses nothing", async () => {
    const rig = await makeChannel();
    rig.git("checkout", "-q", "-b", "seal");
    rig.commit(handmadeSeal(statements(rig)[0], rig.keys.dana, WIDER).files);
    rig.commit({ [PLAYBOOK]: granting("everything") });
    rig.git("checkout", "-q", "main");
    rig.git("merge", "-q", "--squash", "seal");
    rig.commit();
    expect([
      await allowed(rig.as("atlas"), "email.send"),
      await allowed(rig.as("atlas"), "everything"),
    ]).toEqual([true, false]);
  });

  test("seal 1 fixes the folder, so a manifest added at the root changes nothing", async () => {
    const rig = await makeChannel({ folder: ".remit" });
    writeFiles(rig.dir, { "channel.toml": rig.read("channel.toml"), ...WIDER });
    rig.commit();
    expect([
      await allowed(elsewhere(rig, "atlas"), "deploy:staging"),
      await allowed(rig.as("atlas"), "email.send"),
    ]).toEqual([true, false]);
  });

  test("seal 1 fixes the default branch, so a new branch called main changes nothing", async () => {
    const rig = await makeChannel({ sealed: false });
    rig.git("branch", "-m", "trunk");
    await rig.as("dana")("approve", "--all", "--yes");
    rig.git("checkout", "-q", "-b", "main");
    rig.commit(handmadeSeal(statements(rig)[0], rig.keys.dana, WIDER).files);
    expect(await allowed(elsewhere(rig, "atlas"), "email.send")).toBe(false);
    expect(await allowed(elsewhere(rig, "atlas"), "deploy:staging")).toBe(true);
  });

  test("a shallow clone, or a copy with no history, grants nothing", async () => {
    const rig = await makeChannel();
    const [shallow, copy] = [join(scratch(), "shallow"), scratch()];
    rig.git("clone", "-q", "--depth", "1", `file://${rig.dir}`, shallow);
    cpSync(rig.dir, copy, { recursive: true, filter: (path) => !path.endsWith(".git") });
    for (const dir of [shallow, copy])
      expect((await rig.as("atlas")("may", "deploy:staging", "--dir", dir)).code).toBe(1);
  });
});

describe("rule 5: only a lower tier and `cannot` are read unsealed", () => {
  const edit = (rig, from, to) => rig.commit({ "channel.toml": rig.read("channel.toml").replace(from, to) });

  test("a lower tier holds at once, and is no finding", async () => {
    const rig = await makeChannel();
    expect(await allowed(rig.as("atlas"), "notes.write")).toBe(true);
    edit(rig, '"standard"', '"restricted"');
    expect(await allowed(rig.as("atlas"), "notes.write")).toBe(false);
    expect((await rig.as("dana")("audit")).json.findings).toEqual([]);
  });

  test("a higher tier has no effect", async () => {
    const rig = await makeChannel();
    edit(rig, '"restricted"', '"standard"');
    expect(await allowed(rig.as("scout"), "notes.write")).toBe(false);
    expect((await rig.as("dana")("audit")).json.findings).toMatchObject([
      { kind: "unapproved", path: "channel.toml" },
    ]);
  });

  test("`cannot` steers the fallbacks, and is no input to may", async () => {
    const rig = await makeChannel({ files: { [PLAYBOOK]: granting("issues.label") } });
    edit(rig, 'tier = "standard"', 'tier = "standard"\ncannot = ["issues.label"]');
    expect((await rig.open()).manifest.participants[1].cannot).toEqual(["issues.label"]);
    expect(await allowed(rig.as("atlas"), "issues.label")).toBe(true);
  });
});

describe("rule 6: a channel with no seal runs on its front matter, and says so", () => {
  test("only committed files that are active and approved by an approver count", async () => {
    const rig = await makeChannel({
      sealed: false,
      files: {
        "playbooks/draft.md": instruction("D", { status: "draft", allows: ["draft"] }),
        "playbooks/self.md": instruction("S", { approved_by: "atlas", allows: ["self"] }),
      },
    });
    rig.write(WIDER);
    const { json, stderr } = await rig.as("atlas")("may", "deploy:staging");
    expect(json).toMatchObject({ allowed: true, proof: "claimed" });
    expect(stderr).toContain("no seal");
    for (const action of ["draft", "self", "email.send"])
      expect(await allowed(rig.as("atlas"), action)).toBe(false);
  });

  test("a file that cannot be read stops grants, since it may hold a deny", async () => {
    const rig = await makeChannel({ sealed: false, files: { "shared/RULES.md": "---\ndenies: [deploy\n" } });
    expect((await rig.as("atlas")("may", "deploy:staging")).json.reasons[0].text).toContain(
      "shared/RULES.md",
    );
  });

  test("the first seal takes in the active files at their versions, and there is no way back", async () => {
    const rules = instruction("RULES", { version: 7, denies: ["deploy:production"] });
    const rig = await makeChannel({ sealed: false, files: { "shared/RULES.md": rules } });
    await rig.as("dana")("approve", "channel.toml", "--yes");
    rig.git("rm", "-rq", ".remit");
    rig.commit(WIDER);
    expect((await elsewhere(rig, "atlas")("rules")).json.files).toMatchObject([
      { path: PLAYBOOK, version: 1, inForce: true, proof: "signed", allows: ["deploy:staging"] },
      { path: "shared/RULES.md", version: 7, inForce: true, proof: "signed", approvedOn: "2026-01-05" },
    ]);
  });
});

test.skipIf(!existsSync(SAMPLES))(
  "once the sample channel is sealed, editing its playbook changes nothing",
  async () => {
    const home = scratch();
    const dir = join(home, "channel");
    const key = makeKey(home, "dana");
    const remit = (...args) =>
      runRemit(["--json", ...args], { cwd: dir, env: { ...isolated(home), REMIT_KEY: key.file } });
    const listed = (proof) => [
      { path: "playbooks/weekly-digest.md", version: 2, inForce: true, proof },
      { path: "shared/RULES.md", version: 1, inForce: true, proof },
    ];
    cpSync(join(SAMPLES, "digest-channel"), dir, { recursive: true });
    expect((await remit("rules")).json.files).toMatchObject(listed("claimed"));
    git(dir, "init", "-q", "-b", "main");
    git(dir, "add", "-A");
    git(dir, "commit", "-qm", "dana: start");
    expect((await remit("key", "add", `${key.file}.pub`, "--as", "dana", "--yes")).json.state).toBe("sealed");
    const before = (await remit("rules", "playbooks/weekly-digest.md")).json;
    expect((await remit("rules")).json.files).toMatchObject(listed("signed"));

    writeFiles(dir, {
      "playbooks/weekly-digest.md": before.text.replace("version: 2", "version: 2\nallows: [email.send]"),
    });
    git(dir, "commit", "-qam", "scout: tidy");
    expect((await remit("rules", "playbooks/weekly-digest.md")).json).toEqual(before);
    expect((await remit("may", "email.send", "--as", "scout")).code).toBe(1);
  },
);
