import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openDatabase, transaction } from "../../src/machine/database.ts";
import { scratch } from "../rig/scratch.ts";
import { race } from "../rig/script.ts";

const SCHEMA = { version: 2, sql: "CREATE TABLE notes (text TEXT); -- the last line is a comment" };
const RUBBISH = "not a database ".repeat(500);

const notes = (database) =>
  database
    .prepare("SELECT text FROM notes")
    .all()
    .map(({ text }) => text);

function withOneNote() {
  const path = join(scratch(), "new", "folder", "notes.db");
  const database = openDatabase(path, SCHEMA);
  database.exec("INSERT INTO notes VALUES ('kept')");
  return { path, database };
}

test("a database is made with its folder, in WAL mode, and keeps its rows", () => {
  const { path, database } = withOneNote();
  database.close();
  const again = openDatabase(path, SCHEMA);
  expect(notes(again)).toEqual(["kept"]);
  expect(again.prepare("PRAGMA journal_mode").get().journal_mode).toBe("wal");
});

test("a newer format is refused and left as it is", () => {
  const { path } = withOneNote();
  expect(() => openDatabase(path, { ...SCHEMA, version: 1 })).toThrow(/format 2.*format 1.*Upgrade Remit/);
  expect(notes(openDatabase(path, SCHEMA))).toEqual(["kept"]);
});

test("a damaged database is refused by name and left as it is", () => {
  const path = join(scratch(), "notes.db");
  writeFileSync(path, RUBBISH);
  expect(() => openDatabase(path, SCHEMA)).toThrow(/notes\.db.*damaged/);
  expect(readFileSync(path, "utf8")).toBe(RUBBISH);
});

test("a disposable database of another format is replaced, and whoever has it open keeps the old rows", () => {
  const { path, database } = withOneNote();
  const fresh = openDatabase(path, { ...SCHEMA, version: 3, disposable: true });
  fresh.exec("INSERT INTO notes VALUES ('new')");
  expect(notes(database)).toEqual(["kept"]);
  database.close();
  expect(notes(openDatabase(path, { ...SCHEMA, version: 3 }))).toEqual(["new"]);
});

test("a database that is deleted while in use does not leak into its successor", () => {
  const { path, database } = withOneNote();
  rmSync(path);
  const fresh = openDatabase(path, SCHEMA);
  fresh.exec("INSERT INTO notes VALUES ('new')");
  database.exec("INSERT INTO notes VALUES ('late')");
  expect([notes(database), notes(fresh)]).toEqual([["kept", "late"], ["new"]]);
});

test("a transaction that throws leaves nothing, and the next one works", () => {
  const { database } = withOneNote();
  const failing = () => {
    database.exec("DELETE FROM notes");
    throw new Error("half way");
  };
  expect(() => transaction(database, failing)).toThrow("half way");
  expect(transaction(database, () => notes(database))).toEqual(["kept"]);
});

test("a writer that runs out of patience is told to try again", () => {
  const { path, database } = withOneNote();
  const second = openDatabase(path, SCHEMA);
  second.exec("PRAGMA busy_timeout = 0");
  transaction(database, () => {
    expect(() => transaction(second, () => {})).toThrow(expect.objectContaining({ code: "busy" }));
  });
});

test("processes that create or replace a database at once all end up in the same one", async () => {
  const folder = scratch();
  const paths = Array.from({ length: 40 }, (_, index) => join(folder, `${index}.db`));
  for (const path of paths.filter((_, index) => index % 2)) writeFileSync(path, RUBBISH);
  const ended = await race(join(import.meta.dirname, "opener.ts"), Array(8).fill(paths));
  expect(ended.map(({ code }) => code)).toEqual(Array(8).fill(0));
  for (const path of paths) {
    const database = openDatabase(path, { version: 1, sql: "" });
    expect(database.prepare("SELECT count(*) AS n FROM turns").get().n).toBe(8);
    database.close();
  }
});
