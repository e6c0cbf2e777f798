import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { DatabaseSync } from "@photostructure/sqlite";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { FORGES } from "../../src/forge/registry.ts";
import { ThreadStore } from "../../src/forge/thread-store.ts";
import { BY_LABEL, draft, lookUp } from "../../src/setup/live/clause.ts";
import { git, scratch, writeFiles } from "../rig/scratch.ts";
import { bundleOf } from "../rig/script.ts";
import { forgeAt, manyThreads } from "./place.ts";

function makePlace() {
  const dir = scratch();
  git(dir, "init", "-q", "-b", "main");
  git(dir, "commit", "-q", "--allow-empty", "-m", "Start");
  return {
    dir,
    file: join(dir, ".git/remit/threads.sqlite"),
    as: (login) => forgeAt(dir, login),
  };
}

function connect(file) {
  const database = new DatabaseSync(file);
  onTestFinished(() => database.close());
  return database;
}

describe("the local forge", () => {
  test("is shared by worktrees, shows nothing in them, and vouches for no author", async () => {
    const { dir, as } = makePlace();
    const other = join(scratch(), "other");
    git(dir, "worktree", "add", "-q", other);
    const opened = await (await forgeAt(other, "ben")).open(draft("From afar"));
    const forge = await as("ana");
    expect(await forge.thread(1)).toEqual(opened);
    expect(git(dir, "status", "--porcelain") + git(other, "status", "--porcelain")).toBe("");
    expect(FORGES[forge.kind].hasAccounts).toBe(false);
  });

  test("never replaces a damaged file, or one from a newer version", async () => {
    const damaged = makePlace();
    const rubbish = "not a database ".repeat(500);
    writeFiles(damaged.dir, { ".git/remit/threads.sqlite": rubbish });
    await expect(damaged.as("ana")).rejects.toThrow("damaged");
    expect(readFileSync(damaged.file, "utf8")).toBe(rubbish);

    const newer = makePlace();
    await newer.as("ana");
    connect(newer.file).exec("PRAGMA user_version = 2");
    await expect(newer.as("ana")).rejects.toThrow("Upgrade Remit");
  });

  test("keeps the text after a NUL, in threads and in the names of shelves", async () => {
    const forge = await makePlace().as("ana");
    const byTitle = {
      name: "titles",
      version: "1",
      entriesOf: ({ title }) => [{ indexKey: title, rank: 0 }],
    };
    await forge.open(draft("a\0b", [], "seen\0hidden"));
    await forge.open(draft("a\0c"));
    expect((await forge.thread(1)).body).toBe("seen\0hidden");
    expect((await lookUp(forge, "a\0c", 50, byTitle)).numbers).toEqual([2]);
  });

  test("counts characters, not UTF-16 units", async () => {
    const forge = await makePlace().as("ana");
    expect((await forge.open(draft("🙂".repeat(256)))).number).toBe(1);
    await expect(forge.open(draft("🙂".repeat(257)))).rejects.toThrow("256 characters");
  });

  test("refuses a pull request that has nothing to merge", async () => {
    const { dir, as } = makePlace();
    git(dir, "branch", "idle");
    const opening = (await as("ana")).openPull({ title: "T", body: "", head: "idle", base: "main" });
    await expect(opening).rejects.toMatchObject({ code: "nothing-to-merge" });
  });
});

describe("shelves", () => {
  test("file each thread once, and again only when it changes", async () => {
    const { as } = makePlace();
    const forge = await as("ana");
    forge.load(manyThreads(1700));
    const threadIndex = { ...BY_LABEL, entriesOf: vi.fn(BY_LABEL.entriesOf) };
    expect((await lookUp(forge, "odd", 50, threadIndex)).total).toBe(850);
    expect(threadIndex.entriesOf).toHaveBeenCalledTimes(1700);
    await forge.close(3, "completed");
    expect(await lookUp(await as("ben"), "odd", 2, threadIndex)).toEqual({ numbers: [1, 5], total: 849 });
    expect(threadIndex.entriesOf).toHaveBeenCalledTimes(1701);
  });

  test("are read while another process holds the write lock, if nothing has changed", async () => {
    const { as, file } = makePlace();
    const forge = await as("ana");
    await forge.open(draft("T", ["a"]));
    await lookUp(forge, "a");
    connect(file).exec("BEGIN IMMEDIATE");
    expect(await lookUp(await as("ben"), "a")).toEqual({ numbers: [1], total: 1 });
  });

  test("are kept up by a writer that has read them, so that the next reader writes nothing", async () => {
    const { as, file } = makePlace();
    const forge = await as("ana");
    await lookUp(forge, "a");
    await forge.open(draft("T", ["a"]));
    expect(connect(file).prepare("SELECT number FROM filings").all()).toMatchObject([{ number: 1 }]);
    expect(await lookUp(await as("ben"), "a")).toEqual({ numbers: [1], total: 1 });
  });

  test("cost no write if they fail in it, and are left whole for the next reader", async () => {
    const forge = await makePlace().as("ana");
    await forge.open(draft("T", ["a"]));
    const mentionsIn = vi.fn(() => []);
    await lookUp(forge, "a", 50, { ...BY_LABEL, mentionsIn });
    mentionsIn.mockImplementation(() => JSON.parse("{"));
    await forge.open(draft("U", ["a"]));
    await expect(lookUp(forge, "a", 50, { ...BY_LABEL, mentionsIn })).rejects.toThrow(SyntaxError);
    expect(await lookUp(forge, "a")).toEqual({ numbers: [1, 2], total: 2 });
  });

  test("are kept up and read without scanning or sorting a table", async () => {
    const { as, file } = makePlace();
    await lookUp(await as("ben"), "a");
    const forge = await as("ana");
    const prepare = vi.spyOn(forge.store.database, "prepare");
    await forge.open(draft("T", ["a"]));
    await lookUp(forge, "a", 50);
    const statements = new Set(prepare.mock.calls.map(([sql]) => sql));
    const database = connect(file);
    const plans = [...statements].flatMap((sql) => database.prepare(`EXPLAIN QUERY PLAN ${sql}`).all());
    expect(plans.length).toBeGreaterThan(5);
    expect(
      plans.filter(({ detail }) => /SCAN (?!CONSTANT|json_each|\(subquery)|TEMP B-TREE/.test(detail)),
    ).toEqual([]);
  });

  test("let others write during a long entriesOf, and neither undo nor repeat what those filed", async () => {
    const { as } = makePlace();
    const [ana, ben] = [await as("ana"), await as("ben")];
    ana.load(manyThreads(1200));
    const bens = await ben.threads();
    let filed = 0;
    const entriesOf = (thread) => {
      if (filed++ === 0) {
        ben.close(1, "completed");
        bens.lookup(BY_LABEL, "odd");
      }
      return BY_LABEL.entriesOf(thread);
    };
    expect(await lookUp(ana, "odd", 1, { ...BY_LABEL, entriesOf })).toEqual({ numbers: [3], total: 599 });
    expect(filed).toBe(500);
  });

  test("lose nothing when a catalogue throws", async () => {
    const forge = await makePlace().as("ana");
    await forge.open(draft("T", ["a"]));
    const broken = { ...BY_LABEL, entriesOf: () => JSON.parse("{") };
    await expect(lookUp(forge, "a", 50, broken)).rejects.toThrow(SyntaxError);
    expect((await lookUp(forge, "a")).total).toBe(1);
  });

  test("keep a catalogue's last three versions, and no more", async () => {
    const { as, file } = makePlace();
    const forge = await as("ana");
    await forge.open(draft("T", ["a"]));
    const entriesOf = vi.fn(BY_LABEL.entriesOf);
    for (const version of "12345345") await lookUp(forge, "a", 50, { ...BY_LABEL, version, entriesOf });
    expect(entriesOf).toHaveBeenCalledTimes(5);
    expect(connect(file).prepare("SELECT count(*) AS rows FROM filings").get().rows).toBe(3);
  });

  test("always equal a fresh filing of every thread", () => {
    const entries = fc.array(fc.record({ indexKey: fc.constantFrom("a", "b"), rank: fc.nat(2) }), {
      maxLength: 3,
    });
    const step = fc.record({ number: fc.integer({ min: 1, max: 6 }), entries, reader: fc.nat(6) });
    const home = scratch();
    let run = 0;
    const property = fc.property(fc.array(step, { maxLength: 25, size: "max" }), (steps) => {
      const store = new ThreadStore(join(home, `${run++}.sqlite`), { disposable: true });
      const model = new Map();
      for (const { number, entries, reader } of steps) {
        store.write(() => store.put([{ number, kind: "issue", entries }]));
        model.set(number, entries);
        if (reader > 4) continue;
        const ranked = [...model].flatMap(([number, all]) =>
          all.filter(({ indexKey }) => indexKey === "a").map(({ rank }) => ({ number, rank })),
        );
        const numbers = [
          ...new Set(ranked.sort((x, y) => x.rank - y.rank || x.number - y.number).map((x) => x.number)),
        ];
        const threadIndex = { name: "model", version: `${reader}`, entriesOf: (thread) => thread.entries };
        expect(store.lookup(threadIndex, "a", 3)).toEqual({
          numbers: numbers.slice(0, 3),
          total: numbers.length,
        });
      }
    });
    fc.assert(property, { seed: 7, numRuns: 25 });
  });
});

describe("processes", () => {
  const byTitle = { name: "all", version: "1", entriesOf: ({ title }) => [{ indexKey: title, rank: 0 }] };

  /** Resolves once the process has loaded. It starts work when `go` is called. */
  async function writer(dir, login, job) {
    const args = [bundleOf(join(import.meta.dirname, "writer.ts")), dir, login, job];
    const child = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] });
    onTestFinished(() => child.kill("SIGKILL"));
    const ended = once(child, "close");
    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    await lines.next();
    return { child, lines, ended, go: () => child.stdin.end() };
  }

  test("that race on a new forge lose no thread and no comment, and do exclusive work once", async () => {
    const { dir, as } = makePlace();
    const racers = await Promise.all([..."abcdef"].map((login) => writer(dir, login, "race")));
    for (const { go } of racers) go();
    expect(await Promise.all(racers.map(({ ended }) => ended))).toEqual(Array(6).fill([0, null]));

    const forge = await as("ana");
    expect(await lookUp(forge, "Once", 50, byTitle)).toEqual({ numbers: [1], total: 1 });
    const raced = await lookUp(forge, "Raced", undefined, byTitle);
    expect(raced).toEqual({ numbers: Array.from({ length: 120 }, (_, index) => index + 2), total: 120 });
    expect(new Set((await forge.thread(1)).comments.map(({ body }) => body)).size).toBe(120);
  });

  test("that are killed keep what they were told was written, and hold no lock", async () => {
    const { dir, as, file } = makePlace();
    const told = [];
    for (const enough of [1, 17, 60]) {
      const { child, lines, ended, go } = await writer(dir, "ben", "write");
      go();
      for await (const line of lines) if (told.push(Number(line)) >= enough) child.kill("SIGKILL");
      expect(await ended).toEqual([null, "SIGKILL"]);
    }
    const forge = await as("ana");
    const { number } = await forge.exclusively(() => forge.open(draft("Afterwards")));
    expect((await lookUp(forge, "Written", 0, byTitle)).total).toBe(number - 1);
    for (const kept of told) {
      expect(await forge.thread(kept)).toMatchObject({
        body: "ben".repeat(2000),
        comments: [{ body: "Kept" }],
      });
    }
    expect(connect(file).prepare("PRAGMA integrity_check").get().integrity_check).toBe("ok");
  });

  test("that are killed in the middle of a load leave none of it", async () => {
    const { dir, as } = makePlace();
    await (await as("ana")).open(draft("Original"));
    const { ended, go } = await writer(dir, "ben", "load");
    go();
    expect(await ended).toEqual([null, "SIGKILL"]);
    const forge = await as("ana");
    expect((await forge.thread(1)).title).toBe("Original");
    expect(await forge.thread(2)).toBeNull();
  });
});
