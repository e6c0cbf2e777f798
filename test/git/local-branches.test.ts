import { spawnSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commitToBranch } from "../../src/git/land.ts";
import { LocalBranches } from "../../src/git/local-branches.ts";
import { abandonedMoves, noteMove } from "../../src/git/unfinished-moves.ts";
import { AUTHOR, AWKWARD_PATHS, makeRepository, put } from "../rig/repository.ts";
import { git, scratch } from "../rig/scratch.ts";

const draft = (files) => ({ changes: new Map(Object.entries(files)), message: "dana: land", author: AUTHOR });

function setUp(options) {
  const rig = makeRepository(options);
  const branches = new LocalBranches(rig.repository);
  return {
    ...rig,
    branches,
    land: (files, branch = "main") => commitToBranch(rig.repository, branches, branch, () => draft(files)),
    status: () => rig.git("status", "--porcelain=v1", "--branch").split("\n").slice(1),
    leaveLock(name) {
      rig.write({ [`.git/${name}.lock`]: "" });
      utimesSync(join(rig.dir, `.git/${name}.lock`), 0, 0);
    },
  };
}

test("a branch moves only from the head that the writer saw", async () => {
  const rig = setUp();
  const [first, second] = [rig.commit(), rig.commit()];
  const { branches } = rig;
  expect(await branches.advance("b", first, second)).toBe("lost");
  expect(await branches.advance("b", null, first)).toBe("moved");
  expect(await branches.advance("b", null, second)).toBe("lost");
  expect(await branches.advance("b", first, second)).toBe("moved");
  expect([branches.head("b"), rig.git("rev-parse", "b")]).toEqual([second, second]);
});

test("a head is as of the last read", async () => {
  const rig = setUp();
  const first = rig.commit();
  await rig.branches.read(["main", "absent"]);
  const second = rig.commit();
  expect([rig.branches.head("main"), rig.branches.head("absent")]).toEqual([first, null]);
  await rig.branches.read(["main"]);
  expect(rig.branches.head("main")).toBe(second);
});

test("a writer that loses to plain git builds again on the new head", async () => {
  const rig = setUp();
  const heads = [rig.commit()];
  const seen = [];
  const { outcome, commit } = await commitToBranch(rig.repository, rig.branches, "main", (head) => {
    if (seen.push(head) === 1) heads.push(rig.commit({ rival: "" }));
    return draft({ ours: "" });
  });
  expect([outcome, commit, seen]).toEqual(["moved", rig.git("rev-parse", "HEAD"), heads]);
  expect([rig.git("ls-files"), rig.status()]).toEqual(["ours\nrival", []]);
});

test("building nothing changes nothing", async () => {
  const { repository, branches } = setUp();
  expect(await commitToBranch(repository, branches, "b", () => null)).toEqual({
    outcome: "unchanged",
    commit: null,
  });
  expect(repository.resolve("refs/heads/b")).toBeNull();
});

test("the work tree follows, and the user's other staged and unstaged work stays", async () => {
  const rig = setUp();
  rig.commit({ changed: "1", "gone/file": "1", staged: "1", unstaged: "1" });
  rig.write({ staged: "2" });
  rig.git("add", "staged");
  rig.write({ staged: "3", unstaged: "2", untracked: "" });
  await rig.land({ changed: "2", "gone/file": null, "new/file": "2" });
  expect(rig.status()).toEqual(["MM staged", " M unstaged", "?? untracked"]);
  expect(["changed", "new/file", "staged"].map(rig.read)).toEqual(["2", "2", "3"]);
  expect([rig.git("show", ":staged"), existsSync(join(rig.dir, "gone"))]).toEqual(["2", false]);
});

test("a changed path that the user has touched keeps the user's file", async () => {
  const rig = setUp();
  rig.commit({ edited: "old", deleted: "old", same: "old", dropped: "old" });
  rig.write({ edited: "mine", added: "mine", same: "new", dropped: "mine" });
  rmSync(join(rig.dir, "deleted"));
  await rig.land({ edited: "new", added: "new", same: "new", deleted: "new", dropped: null });
  expect(["edited", "added", "dropped"].map(rig.read)).toEqual(["mine", "mine", "mine"]);
  expect(rig.status()).toEqual([" M added", " D deleted", " M edited", "?? dropped"]);
});

test.each([[[]], [["--object-format=sha256"]], [["--separate-git-dir=apart"]]])(
  "awkward paths follow from an unborn branch on (git init %j)",
  async (init) => {
    const rig = setUp({ folder: "odd\nfolder", init });
    for (const content of ["first", "second"]) {
      await rig.land(Object.fromEntries(AWKWARD_PATHS.map((path) => [path, content])));
      expect(AWKWARD_PATHS.map(rig.read)).toEqual(AWKWARD_PATHS.map(() => content));
      expect(rig.status()).toEqual([]);
    }
  },
);

test("converted line ends are not taken for the user's edit", async () => {
  const rig = setUp();
  rig.git("config", "core.autocrlf", "true");
  rig.commit({ a: "old\r\n" });
  await rig.land({ a: "new\n" });
  expect([rig.read("a"), rig.status()]).toEqual(["new\r\n", []]);
});

test("files, folders and links can take each other's places", async () => {
  const rig = setUp();
  symlinkSync("old", join(rig.dir, "link"));
  const from = rig.commit({ file: "", "folder/a": "" });
  const to = rig.push("b", [put("file/a", "1"), put("folder", "2"), put("link", "new", "120000")], [from]);
  await rig.branches.advance("main", from, to);
  expect([rig.read("file/a"), rig.read("folder"), readlinkSync(join(rig.dir, "link"))]).toEqual([
    "1",
    "2",
    "new",
  ]);
  expect(rig.status()).toEqual([]);
});

test("nothing is written or deleted through the user's link to a folder", async () => {
  const rig = setUp();
  rig.commit({ "d/old": "same" });
  const outside = scratch();
  rmSync(join(rig.dir, "d"), { recursive: true });
  symlinkSync(outside, join(rig.dir, "d"));
  rig.write({ "d/old": "same" });
  await rig.land({ "d/old": null, "d/new": "" });
  expect([readlinkSync(join(rig.dir, "d")), readdirSync(outside)]).toEqual([outside, ["old"]]);
});

test("the linked work tree that has the branch follows, and no other", async () => {
  const rig = setUp();
  rig.commit({ a: "old" });
  const [linked, vanished] = [join(rig.home, "linked"), join(rig.home, "vanished")];
  rig.git("worktree", "add", "-q", "-b", "side", linked);
  rig.git("worktree", "add", "-q", "--force", vanished, "side");
  rmSync(vanished, { recursive: true });
  await rig.land({ a: "new" }, "side");
  expect([readFileSync(join(linked, "a"), "utf8"), git(linked, "status", "--porcelain")]).toEqual([
    "new",
    "",
  ]);
  expect([rig.read("a"), rig.status(), rig.host.notices]).toEqual(["old", [], []]);
});

test("ref locks that a killed git left do not wedge a branch", async () => {
  const rig = setUp();
  rig.commit();
  for (const ref of ["refs/heads/main", "HEAD"]) rig.leaveLock(ref);
  expect((await rig.land({ a: "" })).outcome).toBe("moved");
});

test("a ref lock that a live git holds is waited for, not broken", async () => {
  const rig = setUp();
  const [from, theirs, ours] = [rig.commit(), rig.commit(), rig.commit()];
  rig.git("branch", "b", from);
  rig.write({ ".git/refs/heads/b.lock": `${theirs}\n` });
  const advancing = rig.branches.advance("b", from, ours);
  await new Promise(setImmediate);
  expect(existsSync(join(rig.dir, ".git/refs/heads/b.lock"))).toBe(true);
  rmSync(join(rig.dir, ".git/refs/heads/b.lock"));
  rig.git("branch", "-f", "b", theirs);
  expect(await advancing).toBe("lost");
});

test("a locked index is left alone: the branch moves, and the user is told how to catch up", async () => {
  const rig = setUp();
  rig.commit({ a: "old" });
  rig.leaveLock("index");
  expect((await rig.land({ a: "new" })).outcome).toBe("moved");
  expect(rig.host.notices).toEqual([expect.stringMatching(/git restore .*"a".*index\.lock/)]);
  expect(existsSync(join(rig.dir, ".git/index.lock"))).toBe(true);
});

test("a branch that was made an alias does not pass a write on", async () => {
  const rig = setUp();
  const head = rig.commit();
  rig.git("symbolic-ref", "refs/heads/alias", "refs/heads/main");
  await rig.land({ a: "" }, "alias");
  expect(rig.git("rev-parse", "main")).toBe(head);
});

test("the repository's hooks do not run", async () => {
  const rig = setUp();
  rig.write({ ".git/hooks/reference-transaction": "#!/bin/sh\nexit 1\n" });
  chmodSync(join(rig.dir, ".git/hooks/reference-transaction"), 0o755);
  expect((await rig.land({ a: "" })).outcome).toBe("moved");
});

test("a branch that cannot be made is an error that names the obstacle", async () => {
  const rig = setUp();
  rig.git("branch", "state/squatter", rig.commit());
  await expect(rig.land({ a: "" }, "state")).rejects.toThrow(/state\/squatter/);
});

test("removing a branch can be repeated, and spares one that is checked out", async () => {
  const rig = setUp();
  rig.git("branch", "b", rig.commit());
  for (const branch of ["b", "b", "main"]) await rig.branches.remove(branch);
  expect([rig.git("branch", "--list"), rig.branches.head("b")]).toEqual(["* main", null]);
  expect(rig.host.notices).toEqual([expect.stringContaining("checked out")]);
});

/** What a run leaves if it is killed straight after the swap, or just before it. */
function killedRun({ swapped = true, pid = spawnSync("git", ["--version"]).pid } = {}) {
  const rig = setUp();
  const from = rig.commit({ a: "old", b: "old" });
  const to = rig.push("side", [put("a", "new"), put("b", "new"), put("c", "new")], [from]);
  noteMove(rig.repository, { branch: "main", from, to, pid });
  if (swapped) rig.git("update-ref", "refs/heads/main", to);
  return { ...rig, to };
}

test("the next run brings along a work tree that a killed run left behind, but for what the user staged", async () => {
  const rig = killedRun();
  rig.write({ b: "mine" });
  rig.git("add", "b");
  await rig.branches.read(["main"]);
  expect([["a", "b", "c"].map(rig.read), rig.status()]).toEqual([["new", "mine", "new"], ["M  b"]]);
  expect(abandonedMoves(rig.repository)).toEqual([]);
});

test("a commit that took back a killed run's change is pointed out, once", async () => {
  const rig = killedRun();
  rig.commit({ other: "" });
  for (const _ of [1, 2]) await rig.branches.read(["main"]);
  expect(rig.host.notices).toEqual([expect.stringMatching(`--source=${rig.to} .*"a", "b", "c"`)]);
});

test.each([
  ["was killed before its swap", { swapped: false }],
  ["is still going", { pid: process.pid }],
])("the work tree is left alone for a run that %s", async (_, run) => {
  const rig = killedRun(run);
  await rig.branches.read(["main"]);
  expect([rig.read("a"), rig.host.notices]).toEqual(["old", []]);
});
