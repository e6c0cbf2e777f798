import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { converse } from "../messages/conversation.ts";
import { hostOnGithub } from "../rig/github.ts";
import { SAMPLES } from "../rig/scratch.ts";
import { ARCHIVE, filesUnder, inOutbox, letter, OUTBOX, postOffice } from "./post-office.ts";

const HERMES = join(SAMPLES, "hermes");
const NOTHING = { agents: 0, messages: 0, tasks: 0, knowledge: 0, pipelines: 0 };

test.skipIf(!existsSync(HERMES))(
  "the sample comes in whole, with its unregistered owner reported, and only once",
  async () => {
    const room = await converse({ manifest: { profile: "full" } });
    const imported = await room.succeed("", "relay", "import", HERMES);
    expect(imported).toMatchObject({ agents: 2, messages: 11, tasks: 3, knowledge: 1, pipelines: 4 });
    expect(imported.problems.filter((line) => /hermes-c is not registered/.test(line))).toHaveLength(4);
    expect([
      await room.succeed("", "relay", "import", HERMES),
      (await room.succeed("", "pipeline", "list")).total,
    ]).toMatchObject([NOTHING, 0]);

    await room.succeed("dana", "approve", "--all", "--yes");
    const senders = async (id) =>
      (await room.succeed(id, "inbox")).messages
        .filter(({ title }) => !/in force|version/i.test(title))
        .map(({ from }) => from);
    expect([await senders("hermes-a"), await senders("hermes-b")]).toEqual([
      Array(9).fill("hermes-b"),
      ["hermes-a", "hermes-a"],
    ]);
    expect([
      (await room.succeed("", "tier", "hermes-a")).tier,
      room.read("ledgers/capability-trials.csv").match(/,CLAIMED,/g).length,
      (await room.succeed("", "task", "list", "--ready")).total,
      (await room.succeed("", "knowledge", "search", "测试")).total,
      (await room.succeed("", "pipeline", "list")).pipelines.map(({ fault }) => /hermes-c/.test(fault)),
      await room.succeed("", "relay", "import", HERMES),
    ]).toMatchObject(["restricted", 12, 3, 1, [true, true, true, true], NOTHING]);
  },
);

test("a tree in the repository itself is read in the order of history, follows no link, and is then only archived", async () => {
  const room = await converse();
  const config = { agents: [{ id: "kit" }, { id: "Not An Id" }, { id: "scout" }] };
  room.commit({
    "agent-comm/config.json": `\ufeff${JSON.stringify(config)}`,
    ...inOutbox({ "z.md": letter("Kit", "Atlas", "task", "First") }),
  });
  symlinkSync(join(room.dir, "channel.toml"), join(room.dir, OUTBOX, "link.md"));
  room.commit({
    ...inOutbox({ "a.md": letter("Kit", "Atlas", "ping", "Second") }),
    ".agent/tasks/done/old.md": "# Old\n",
    ".agent/knowledge/resources/tools/x.md": "---\nrating: 9\n---\n",
    ".agent/pipeline/config.yaml":
      "pipelines:\n  slow:\n    stages: [{stage: a, owner: kit}]\n    schedule: often\n",
  });
  expect((await room.as("scout")("relay", "import", ".")).code).toBe(1);
  const imported = await room.succeed("", "relay", "import", ".");
  const wanted = [
    /Not An Id cannot be/,
    /scout takes part already/,
    /link.md: It must be a regular/,
    /rating must/,
    /slow: Its schedule/,
  ];
  expect(imported).toMatchObject({
    ...NOTHING,
    agents: 1,
    messages: 2,
    tasks: 1,
    problems: wanted.map((it) => expect.stringMatching(it)),
  });
  expect((await room.succeed("atlas", "inbox")).quarantined).toHaveLength(2);
  await room.succeed("dana", "approve", ...imported.admission, "--yes");
  await room.succeed("", "cycle");
  const titles = (await room.succeed("atlas", "inbox")).messages
    .filter(({ from }) => from === "kit")
    .map(({ title }) => title);
  expect([titles, Object.keys(filesUnder(room, ARCHIVE)).length, (await room.thread(3)).state]).toEqual([
    ["[request] First", "[report] Second"],
    2,
    "closed",
  ]);
});

test("a letter that was refused before its sender was imported is sent once, and archived", async () => {
  const room = await postOffice();
  room.drop({ "a.md": letter("Kit", "Atlas", "info", "Early.") });
  room.commit({ "agent-comm/config.json": '{"agents": [{"id": "kit"}]}' });
  const relay = (...args) => room.succeed("", "relay", ...args);
  await relay("sync");
  expect([(await relay("import", ".")).messages, (await relay("import", ".")).messages]).toEqual([1, 0]);
  await relay("sync");
  expect(room.names(OUTBOX)).toEqual([]);
});

test("an import that failed part way is finished by the next, with no task twice", async () => {
  const hosted = await hostOnGithub();
  const room = await converse({ hosted });
  room.write({ "old/.agent/tasks/done/a.md": "# Old\n" });
  const hook = (script) =>
    writeFileSync(join(hosted.hub.origin.directory, "hooks/update"), `#!/bin/sh\n${script}\n`, {
      mode: 0o755,
    });
  hook(`! git log -1 --format=%s "$3" | grep -q 'import tasks'`);
  expect((await room.as("")("relay", "import", "old")).code).not.toBe(0);
  hook("true");
  await room.succeed("", "relay", "import", "old");
  room.git("fetch", "-q", "origin", "main");
  expect([hosted.hub.threads.size, filesUnder(room, ".agent/tasks", "FETCH_HEAD")]).toEqual([
    1,
    { "done/a.md": expect.stringContaining("# Old") },
  ]);
});

test("what clashes with an earlier import or a playbook, or lies in an archive, is reported", async () => {
  const room = await converse();
  const entry = ".agent/knowledge/resources/tools/x.md";
  room.write({
    [`one/${entry}`]: "---\n---\n# One\n",
    [`two/${entry}`]: "---\n---\n# Two\n",
    "two/agent-comm/messages/archive/old.md": letter("Kit", "Atlas", "info", "Old."),
    "two/.agent/pipeline/config.yaml": "pipelines:\n  daily:\n    stages: [{stage: a, owner: atlas}]\n",
    "playbooks/daily.md": "# By hand\n",
  });
  await room.succeed("", "relay", "import", "one");
  expect([
    (await room.succeed("", "relay", "import", "two")).problems,
    (await room.as("")("relay", "import", "channel.toml")).json.error.code,
  ]).toEqual([
    [/Another entry has that path/, /is no pipeline/, /archive.old.md: Remit has no place/].map((it) =>
      expect.stringMatching(it),
    ),
    "no-relay",
  ]);
});
