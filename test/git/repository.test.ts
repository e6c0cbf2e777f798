import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Repository } from "../../src/git/repository.ts";
import { readFile } from "../../src/git/trees.ts";
import { hostAt, makeRepository } from "../rig/repository.ts";
import { git, scratch, writeFiles } from "../rig/scratch.ts";

const ABSENT = "1".repeat(40);

test("a repository is found from a subfolder and from a linked work tree, whatever its path", () => {
  const rig = makeRepository({ folder: 'odd "näme"\nhere' });
  rig.commit({ "deep/down/file": "" });
  const linked = join(rig.home, "linked\ntoo");
  rig.git("worktree", "add", "-q", "-b", "side", linked);
  const commonDirectory = join(rig.dir, ".git");
  const from = (directory) => Repository.find(join(directory, "deep/down"), rig.host);
  expect(from(rig.dir)).toMatchObject({ root: rig.dir, commonDirectory, shallow: false });
  expect(from(linked)).toMatchObject({ root: linked, commonDirectory });
  expect(from(linked).currentBranch()).toBe("side");
});

test("only a folder outside any repository gives null; other failures say why", () => {
  const home = scratch();
  const host = hostAt(home);
  expect(Repository.find(home, host)).toBeNull();
  writeFiles(home, { "orphan/.git": "gitdir: ../gone\n" });
  git(home, "init", "-q", "--bare", "bare");
  mkdirSync(join(home, "empty"));
  expect(() => Repository.find("orphan", host)).toThrow(/gone|valid repository/);
  expect(() => Repository.find("absent", host)).toThrow(/No such file/);
  expect(() => Repository.find("bare", host)).toThrow(/work tree/);
  expect(() => Repository.find(home, hostAt(home, { PATH: join(home, "empty") }))).toThrow(/Install git/);
});

test("a new repository is on an unborn branch", () => {
  const repository = Repository.create("new/place", hostAt(scratch()), "trunk");
  expect(repository.currentBranch()).toBe("trunk");
  expect([repository.resolve("HEAD"), repository.resolve("refs/heads/trunk")]).toEqual([null, null]);
});

test("a detached head is on no branch, and an unset key has no value", () => {
  const rig = makeRepository();
  rig.git("checkout", "-q", rig.commit());
  rig.git("config", "user.name", "Dana Ö");
  const { repository } = rig;
  expect([repository.currentBranch(), repository.config("no.such")]).toEqual([null, null]);
  expect(repository.config("user.name")).toBe("Dana Ö");
});

test("variables that point git at another repository are ignored", () => {
  const [ours, theirs] = [makeRepository(), makeRepository()];
  const head = ours.commit({ a: "ours" });
  theirs.commit({ a: "theirs" });
  const host = hostAt(ours.home, { GIT_DIR: join(theirs.dir, ".git"), GIT_WORK_TREE: theirs.dir });
  expect(Repository.find(ours.dir, host).resolve("HEAD")).toBe(head);
});

test("replace refs and grafts change neither content nor ancestry", () => {
  const rig = makeRepository();
  const [first, second] = [rig.commit({ a: "true" }), rig.commit({ a: "false" })];
  rig.git("config", "core.useReplaceRefs", "true");
  rig.git("replace", rig.git("rev-parse", `${first}:a`), rig.git("rev-parse", `${second}:a`));
  rig.write({ ".git/info/grafts": `${second}\n` });
  expect(readFile(rig.repository, first, "a", 100).toString()).toBe("true");
  expect(rig.repository.isAncestor(first, second)).toBe(true);
});

test("neither a tag nor a longer branch passes for a branch", () => {
  const rig = makeRepository();
  const first = rig.commit();
  for (const tag of ["main", "state", "refs/heads/state"]) rig.git("tag", tag);
  rig.git("branch", "state/other", first);
  const second = rig.commit();
  expect(rig.repository.resolve("refs/heads/state")).toBeNull();
  expect(rig.repository.resolve("refs/heads/main")).toBe(second);
  expect(rig.repository.resolve("refs/heads/main~1")).toBe(first);
  expect(rig.repository.currentBranch()).toBe("main");
});

test.each(["rubbish", ABSENT])("a branch whose ref holds %s is an error, not an absent branch", (content) => {
  const rig = makeRepository();
  rig.write({ ".git/refs/heads/state": `${content}\n` });
  expect(() => rig.repository.heads(["state"])).toThrow(/refs\/heads\/state/);
});

test("a revision is never taken for an option", () => {
  const rig = makeRepository();
  rig.commit();
  for (const revision of ["--all", "--git-dir", "^HEAD", ABSENT])
    expect(rig.repository.resolve(revision)).toBeNull();
});

test("an absent commit is nobody's ancestor, but an absent descendant is an error", () => {
  const rig = makeRepository();
  const [first, second, unrelated] = [rig.commit(), rig.commit(), rig.push("other", [])];
  const { repository } = rig;
  expect([repository.isAncestor(second, first), repository.isAncestor(ABSENT, second)]).toEqual([
    false,
    false,
  ]);
  expect(() => repository.isAncestor(first, ABSENT)).toThrow(/git merge-base failed/);
  expect([repository.mergeBase(first, second), repository.mergeBase(first, unrelated)]).toEqual([
    first,
    null,
  ]);
});
