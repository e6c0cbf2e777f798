import { expect, test } from "vitest";
import { changesTo, commitsBetween } from "../../src/git/history.ts";
import { AWKWARD_PATHS, makeRepository, put } from "../rig/repository.ts";

const brief = (changes) => changes.map(({ commit, path, blob }) => [commit, path, blob !== null]);

test("changes come newest first, and `since` leaves out what came before it", () => {
  const rig = makeRepository();
  const added = rig.commit({ "seals/1": "one", other: "" }, "dana: add");
  rig.commit({ other: "changed" });
  rig.git("mv", "seals/1", "seals/2");
  const moved = rig.commit();
  const changes = changesTo(rig.repository, moved, ["seals"]);
  expect(brief(changes)).toEqual([
    [moved, "seals/1", false],
    [moved, "seals/2", true],
    [added, "seals/1", true],
  ]);
  expect(changes[2]).toMatchObject({
    author: "Someone",
    subject: "dana: add",
    merge: false,
    blob: rig.git("rev-parse", `${added}:seals/1`),
    time: new Date(rig.git("log", "-1", "--format=%cI", added)).toISOString(),
  });
  expect(changesTo(rig.repository, moved, ["seals"], added)).toEqual(changes.slice(0, 2));
});

test("a merge cannot hide a file by putting its history on the second parent", () => {
  const rig = makeRepository();
  const base = rig.push("b", [put("other", "")]);
  const sealed = rig.push("b", [put("seals/1", "one")]);
  const hidden = rig.push("b", [], [base, sealed]);
  const changes = changesTo(rig.repository, hidden, ["seals"]);
  expect(brief(changes)).toEqual([
    [hidden, "seals/1", false],
    [sealed, "seals/1", true],
  ]);
  expect(changes[0].merge).toBe(true);
});

test("what a merge itself adds is listed once, and a link has no blob", () => {
  const rig = makeRepository();
  const sides = [rig.push("a", [put("a", "")]), rig.push("b", [put("b", "")])];
  const merge = rig.push("a", [put("seals/1", "one"), put("seals/2", "1", "120000")], sides);
  expect(brief(changesTo(rig.repository, merge, ["seals"]))).toEqual([
    [merge, "seals/1", true],
    [merge, "seals/2", false],
  ]);
});

test("no path, subject or setting changes what is listed", () => {
  const rig = makeRepository();
  rig.commit(Object.fromEntries(AWKWARD_PATHS.map((path) => [path, path])), ":100644 100644 é b M");
  rig.git("mv", "--", "-dash.md", "moved.md");
  const head = rig.commit();
  const list = () => [
    changesTo(rig.repository, head, [""]),
    changesTo(rig.repository, head, ["moved.md"]),
    commitsBetween(rig.repository, `${head}~`, head),
  ];
  const plain = list();
  const oldest = plain[0].slice(2);
  expect(oldest.map(({ path }) => path).sort()).toEqual([...AWKWARD_PATHS].sort());
  expect(oldest[0].subject).toBe(":100644 100644 é b M");

  const settings = {
    "log.showRoot": "false",
    "log.follow": "true",
    "log.showSignature": "true",
    "log.decorate": "full",
    "diff.renames": "copies",
    "diff.orderFile": "absent",
    "color.diff": "always",
    "core.abbrev": "5",
    "i18n.logOutputEncoding": "UTF-16",
  };
  rig.git("notes", "add", "-m", "a note");
  for (const setting of Object.entries(settings)) rig.git("config", ...setting);
  expect(list()).toEqual(plain);
});

test("an impossible commit time does not stop the listing", () => {
  const rig = makeRepository();
  const tree = rig.git("rev-parse", `${rig.commit({ a: "" })}^{tree}`);
  const who = "A <a@example.test> 99999999999999999 +0000";
  const object = `tree ${tree}\nauthor ${who}\ncommitter ${who}\n\nlate\n`;
  const late = rig.feed(object, "hash-object", "-w", "-t", "commit", "--stdin", "--literally");
  expect(changesTo(rig.repository, late, ["a"])).toMatchObject([{ time: "9999-12-31T00:00:00.000Z" }]);
});

test("an unknown commit is an error, not an empty history", () => {
  const rig = makeRepository();
  expect(() => changesTo(rig.repository, "1".repeat(40), ["a"])).toThrow(/git log failed/);
  expect(() => changesTo(rig.repository, rig.commit(), ["a"], "1".repeat(40))).toThrow(/git log failed/);
});
