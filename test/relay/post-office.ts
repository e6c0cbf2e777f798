import { expect, test } from "vitest";
import { openChannel } from "../../src/authority/open.ts";
import { converse } from "../messages/conversation.ts";

export const [OUTBOX, INBOX, ARCHIVE] = ["outbox", "inbox", "archive"].map(
  (name) => `agent-comm/messages/${name}`,
);
const FILE_AGENT = { kind: "agent", tier: "standard", transport: "files" };

export function letter(from, to, type, body, re = null) {
  const cited = re === null ? "" : `## Re: #${re}\n\n`;
  return `# [From: ${from}] → [To: ${to}]\n\n## 时间: 1999-01-01\n\n## 类型: ${type}\n\n${cited}---\n\n### 内容\n\n${body}\n`;
}

export const inOutbox = (files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${OUTBOX}/${name}`, text]));

/** What git alone shows of a folder, as path and text. */
export function filesUnder(machine, folder, ref = "main") {
  const paths = machine
    .git("ls-tree", "-r", "-z", "--name-only", ref, "--", folder)
    .split("\0")
    .filter(Boolean);
  return Object.fromEntries(
    paths.map((path) => [path.slice(folder.length + 1), machine.git("show", `${ref}:${path}`)]),
  );
}

/** Ana and Ben have only git. */
export async function postOffice({ cast = {}, ...options } = {}) {
  const room = await converse({
    cast: { ...cast, ana: { ...FILE_AGENT, ...cast.ana }, ben: { ...FILE_AGENT, ...cast.ben } },
    ...options,
  });
  return Object.assign(room, {
    drop: (files) => room.commit(inOutbox(files)),
    cycle: async () => (await room.succeed("", "cycle")).done,
    names: (folder) => Object.keys(filesUnder(room, folder)),
    mail: (id) =>
      Object.entries(filesUnder(room, INBOX)).flatMap(([name, text]) =>
        name.includes(`-${id}-2`) ? text : [],
      ),
  });
}

/** Opens a pull request as an agent would: with plain git and its own account. `prepare` may do more to the work tree. */
export async function offer(
  machine,
  who,
  files,
  { title = "Letters", prepare = () => {}, prefix = "letters", from = "main" } = {},
) {
  const { hosted } = machine;
  const head = `${prefix}/${who}-${Math.random().toString(36).slice(2)}`;
  if (hosted) machine.git("fetch", "-q", "origin", "main");
  machine.git("checkout", "-q", "-b", head, hosted ? "FETCH_HEAD" : from);
  prepare();
  machine.commit(files, title);
  if (hosted) machine.git("push", "-q", hosted.remoteOf(who), head);
  machine.git("checkout", "-q", "main");
  const channel = await openChannel(
    { env: machine.envOf(who), cwd: machine.dir, now: machine.now, notice() {} },
    machine.dir,
  );
  const forge = await channel.forge({ id: who });
  return (await forge.openPull({ title: "Letters", body: "", head, base: "main" })).number;
}

export function testExchangeOn(name, host, letters) {
  test(`on ${name}, two clones exchange ${letters} messages through a protected branch while both cycle`, async () => {
    const hosted = await host();
    const room = await postOffice({ hosted, manifest: { identity: "distinct" } });
    await hosted.protect("main");
    const clones = { ana: room.elsewhere(), ben: room.elsewhere() };
    const cycleBoth = async () => {
      const results = await Promise.all([
        clones.ana.spawnAs("atlas")("cycle"),
        clones.ben.spawnAs("dana")("cycle"),
      ]);
      expect(results.map(({ json }) => json.error)).toEqual([undefined, undefined]);
      return results.flatMap(({ json }) => [...json.done, ...json.problems]);
    };
    const everything = () => {
      room.git("fetch", "-q", "origin", "main");
      return filesUnder(room, "agent-comm/messages", "FETCH_HEAD");
    };
    const smuggled = await offer(clones.ana, "ana", {
      ...inOutbox({ "x.md": letter("Ana", "Ben", "info", "Hi") }),
      ".gitea/workflows/x.yml": "on: push\n",
    });

    // Each round, each answers the tasks that it has, and adds to its half with new tasks or news.
    const sent = [];
    const batch = Math.ceil(letters / 4);
    while (sent.length < letters) {
      const inbox = Object.entries(everything()).filter(([path]) => path.startsWith("inbox/task-"));
      for (const [who, other] of [
        ["ana", "ben"],
        ["ben", "ana"],
      ]) {
        const asks = inbox
          .filter(([path]) => path.includes(`-${other}-${who}-`))
          .map(([, text]) => /Re: #(\d+)/.exec(text)[1]);
        const files = Array.from({ length: Math.min(batch, letters - sent.length) }, (_, at) => {
          sent.push(`word${sent.length}.`);
          const type = asks[at] ? "reply" : sent.length <= 2 * batch && at % 2 ? "task" : "info";
          return [`${sent.length}.md`, letter(who, other, type, sent.at(-1), asks[at])];
        });
        await offer(clones[who], who, inOutbox(Object.fromEntries(files)));
      }
      await cycleBoth();
    }
    for (let round = 0; (await cycleBoth()).length > 0; round++) expect(round).toBeLessThan(4);

    const files = Object.entries(everything());
    const received = files.filter(([path]) => /(^|\/)inbox\//.test(path));
    expect(received.map(([, text]) => /word\d+\./.exec(text)?.[0]).sort()).toEqual(sent.sort());
    expect(received.filter(([path]) => path.includes("/reply-")).length).toBe(2 * Math.floor(batch / 2));
    expect(files.filter(([path]) => path.startsWith("outbox/"))).toEqual([]);
    const { state, comments } = await room.thread(smuggled);
    expect([state, comments.map(({ body }) => body)]).toEqual([
      "open",
      expect.arrayContaining([expect.stringMatching(/workflows\/x.yml, which is no message file/)]),
    ]);
    expect(await room.succeed("", "next")).toMatchObject({ actions: [], waiting: [{ number: smuggled }] });
  }, 600_000);
}
