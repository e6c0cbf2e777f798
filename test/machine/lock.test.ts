import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { ForgeFailure } from "../../src/machine/errors.ts";
import { tryLock, withLock } from "../../src/machine/lock.ts";
import { scratch } from "../rig/scratch.ts";
import { startScript } from "../rig/script.ts";

const lockPath = () => join(scratch(), "locks", "one");

test("callers in one process take turns", async () => {
  const path = lockPath();
  let count = 0;
  const increment = async () => {
    const before = count;
    await sleep(2);
    count = before + 1;
  };
  await Promise.all(Array.from({ length: 20 }, () => withLock(path, increment)));
  expect(count).toBe(20);
});

test("work that throws frees the lock", async () => {
  const path = lockPath();
  await expect(withLock(path, () => Promise.reject(new Error("no")))).rejects.toThrow("no");
  expect(await withLock(path, async () => "free", 0)).toBe("free");
});

test("a wait is bounded, and kill -9 of the holder frees the lock at once", async () => {
  const path = lockPath();
  const holder = startScript(join(import.meta.dirname, "holder.ts"), [path]);
  await holder.ready;
  const failure = await withLock(path, async () => "taken", 50).catch((error) => error);
  expect(failure).toBeInstanceOf(ForgeFailure);
  expect(failure.code).toBe("busy");

  holder.child.kill("SIGKILL");
  await holder.ended;
  expect(await withLock(path, async () => "taken", 0)).toBe("taken");
});

test("a caller that gives up does not free its own process's lock for others", async () => {
  const path = lockPath();
  await withLock(path, async () => {
    await expect(withLock(path, async () => {}, 0)).rejects.toThrow(/held/);
    const rival = startScript(join(import.meta.dirname, "holder.ts"), [path, 0]);
    rival.child.stdin.end();
    expect((await rival.ended).code).toBe(4);
  });
});

test("a lock that cannot be made names its path", async () => {
  const path = lockPath();
  mkdirSync(path, { recursive: true });
  await expect(withLock(path, async () => {})).rejects.toThrow(`Cannot lock ${path}`);
  expect(() => tryLock(path)).toThrow(`Cannot lock ${path}`);
});
