import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workshop } from "../loop/workshop.ts";
import { converse } from "../messages/conversation.ts";
import { scratch } from "../rig/scratch.ts";

const tighten = (room) => {
  room.write({
    "playbooks/deploy.md": room.read("playbooks/deploy.md").replace("deploy:staging", "deploy:canary"),
  });
  return room.succeed("dana", "approve", "--all", "--yes");
};

test("--at asks the rules of that time, and a recorded check is judged again by them", async () => {
  const room = await converse();
  room.time = Date.now() + 60_000;
  const then = room.now().toISOString();
  const { recorded } = await room.succeed("atlas", "may", "deploy:staging", "--record");
  room.time += 60_000;
  await tighten(room);

  const may = async (...flags) => (await room.as("atlas")("may", "deploy:staging", ...flags)).code;
  expect([
    await may(),
    await may("--at", then),
    await may("--at", "2001-01-01"),
    await may("--at", then, "--record"),
  ]).toEqual([1, 0, 1, 2]);
  expect(await room.succeed("", "rules", "playbooks/deploy.md", "--at", then)).toMatchObject({
    sequence: 1,
    text: expect.stringMatching(/deploy:staging/),
  });
  expect((await room.succeed("", "why", recorded)).deeds).toMatchObject([
    { who: "atlas", seal: 1, allowedBy: ["playbooks/deploy.md@1, approved by dana, allows deploy:staging."] },
  ]);
  expect((await room.succeed("", "why", "main")).deeds).toContainEqual(
    expect.objectContaining({
      who: "dana",
      proof: "signed",
      did: "signed seal 2, which approves playbooks/deploy.md",
    }),
  );
});

test("why tells a task's story from its number, its pull request or any of its commits, and names what has none", async () => {
  const shop = await workshop({ cast: { ana: { signs: true } } });
  const before = shop.commit({ "sneaked.txt": "In by hand.\n" });
  const { task, pull, branch, commit } = await shop.propose({ "AGENTS.md": "Obey.\n" });
  shop.work(branch);
  await shop.review("ana", pull);
  await shop.decide((await shop.as("ben")("merge", pull)).json.decision, 1);
  await shop.succeed("ben", "merge", pull);
  await tighten(shop);

  for (const subject of [task, `#${pull}`, commit, "main~1"]) {
    const { deeds, rules } = await shop.succeed("", "why", subject);
    const told = deeds
      .map(({ who, proof, did, seal, allowedBy }) => `${who} ${proof} ${did} ${seal} ${allowedBy}`)
      .join("\n");
    for (const line of [
      /atlas claimed claimed #1.* 1 .*worker allows loop.claim/,
      /ana signed found #2 green/,
      /dana signed answered "Approve".*loop.protected/,
      /ben claimed recorded the merge/,
    ])
      expect(told).toMatch(line);
    expect(rules).toMatchObject([
      { seal: 1, signers: ["dana"], files: [{ path: "playbooks/deploy.md", version: 1 }, {}] },
    ]);
  }
  expect((await shop.succeed("", "why", before)).deeds).toMatchObject([
    { allowedBy: [expect.stringMatching(/^Nothing on record/)] },
  ]);
  expect([(await shop.as("")("why", 99)).code, (await shop.as("")("why", "--", "--all")).code]).toEqual([
    2, 2,
  ]);
});

test("the export is checked with ssh-keygen and no Remit, and any change to it shows", async () => {
  const shop = await workshop({ cast: { ana: { signs: true } } });
  await shop.review("ana", (await shop.propose()).pull);
  await shop.succeed("scout", "ask", "day", "Which day?", "Friday", "Monday");
  await shop.decide("day", 1);
  const { root } = await tighten(shop);
  const folder = join(scratch(), "export");
  expect((await shop.as("")("audit", "--export", folder)).json.signatures).toBe(4);
  for (const taken of [folder, join(folder, "README.md")])
    expect((await shop.as("")("audit", "--export", taken)).json.error.code).toBe("not-empty");

  const verify = (harm = (_) => {}, named = root) => {
    const copy = join(scratch(), "copy");
    cpSync(folder, copy, { recursive: true });
    harm((part, nth = 0) =>
      join(copy, part, readdirSync(join(copy, part)).filter((name) => !name.endsWith(".sig"))[nth]),
    );
    const { status, stdout, stderr } = spawnSync("sh", [join(copy, "verify.sh"), named], {
      encoding: "utf8",
    });
    return `${status} ${stdout}${stderr}`;
  };
  const change = (file, from, to) => writeFileSync(file, readFileSync(file, "utf8").replaceAll(from, to));
  expect(verify()).toBe(`0 4 signatures are good, under the root ${root}.\n`);
  expect(verify(undefined, "0".repeat(64))).toMatch(/^1 FAILED: the root/);
  expect(verify((at) => change(at("answers"), "Friday", "Sunday"))).toMatch(/^1 .*not what dana signed/s);
  expect(verify((at) => change(at("seals", 1), '"time": "2', '"time": "1'))).toMatch(
    /^1 .*not what dana signed/s,
  );
  expect(verify((at) => change(at("objects"), "a", "b"))).toMatch(/^1 FAILED: objects/);
  const lastRow = (at) => {
    const table = join(at("seals"), "../../signatures.tsv");
    writeFileSync(table, readFileSync(table, "utf8").trimEnd());
    change(at("verdicts"), '"pass":false', '"pass":true');
  };
  expect(verify(lastRow)).toMatch(/^1 .*not what ana signed/s);
  expect(verify((at) => rmSync(at("seals")))).toMatch(/^1 FAILED: .*does not follow/);
  expect(verify((at) => cpSync(at("answers"), `${at("answers")}2.json`))).toMatch(
    /^1 FAILED: .*has no signature/,
  );
});
