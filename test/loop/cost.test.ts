import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Repository } from "../../src/git/repository.ts";
import { instruction } from "../rig/channel.ts";
import { scratch } from "../rig/scratch.ts";
import { pathWithGit } from "./trees.ts";
import { workshop } from "./workshop.ts";

test("next, audit, merge and approve start few git processes, and no more for more pull requests", async () => {
  const shop = await workshop();
  const run = vi.spyOn(Repository.prototype, "run");
  onTestFinished(() => run.mockRestore());
  const started = async (who, ...args) => {
    run.mockClear();
    await shop.succeed(who, ...args);
    return run.mock.calls.length;
  };
  const costWith = async (count) => {
    const pulls = [];
    for (let made = 0; made < count; made++) pulls.push((await shop.propose()).pull);
    for (const pull of pulls) await shop.review("ana", pull);
    shop.git("commit", "-q", "--allow-empty", "-m", "Move on");
    const next = await started("", "next");
    let merge = 0;
    for (const pull of pulls) merge = await started("ben", "merge", pull);
    const audit = await started("dana", "audit");
    shop.write({ "playbooks/mail.md": instruction("PB-MAIL", { allows: [`email.send:${count}`] }) });
    return { next, merge, audit, approve: await started("dana", "approve", "playbooks/mail.md", "--yes") };
  };

  const [few, more] = [await costWith(2), await costWith(4)];
  for (const [command, most] of Object.entries({ next: 10, merge: 20, audit: 20, approve: 20 }))
    expect(more[command], command).toBeLessThanOrEqual(Math.min(few[command], most));
});

test("a merge with its test starts at most 20 git processes, and lands the commit that was tested", async () => {
  const seen = join(scratch(), "seen");
  const shop = await workshop({ manifest: { loop: { test: "sh check.sh" } } });
  shop.commit({ "check.sh": `cat .git/HEAD >${seen}\n`, ".gitattributes": "* text=auto\n" });
  const { pull } = await shop.propose();
  await shop.review("ana", pull);
  shop.git("gc", "-q");
  const log = join(shop.home, "started");
  const env = { PATH: pathWithGit(`echo >>${log}`) };
  expect((await shop.as("ben", { env })("merge", pull)).json.merged).toBe(true);
  expect(readFileSync(log, "utf8").length).toBeLessThanOrEqual(20);
  expect(readFileSync(seen, "utf8").trim()).toBe(shop.git("rev-parse", "main"));
});
