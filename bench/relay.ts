import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { found } from "./channel.ts";
import { type Place, printOnce, timed } from "./measure.ts";
import { inTurn, remitRunner } from "./rounds.ts";

const COUNT = 10_000;
const LETTERS = 200;
const TARGET = { times: 6, mib: 120 };

export function timeRelay(scratch: string): void {
  const place = makeRelay(scratch);
  const idle = (swept: object): void => assert.deepEqual(swept, { done: [], problems: [] });
  const finds = ({ total }: { total: number }): void => assert.equal(total, COUNT / 10);
  const search = ["knowledge", "search", "测试", "parser"];
  inTurn(
    [
      remitRunner("cycle, idle", place, () => ["cycle"], idle, TARGET),
      remitRunner("knowledge search", place, () => search, finds, TARGET),
    ],
    scratch,
  );
}

/** Two file agents have exchanged 200 letters through the relay, and the archive and the library are full. */
function makeRelay(scratch: string): Place {
  const { cwd, env, remit } = found(scratch);
  for (const id of ["kit", "lark"])
    appendFileSync(
      join(cwd, "channel.toml"),
      `\n[[participant]]\nid = "${id}"\nkind = "agent"\ntier = "standard"\ntransport = "files"\n`,
    );
  remit("approve", "--all", "--yes");

  const file = (path: string, text: string): string =>
    `M 100644 inline ${path}\ndata ${Buffer.byteLength(text)}\n${text}\n`;
  const letter = (at: number): string =>
    `# [From: kit] → [To: lark]\n\n## 类型: info\n\n### 内容\n\nBatch ${at} is in.\n`;
  const entry = (at: number): string => {
    const text = `${at % 2 ? "用于端到端测试的框架" : "一个开源的数据集"}. A ${at % 5 ? "linter" : "parser"} for format ${at}. `;
    return `---\nid: res-${at}\ntype: tool\nadded_by: kit\ntags: [tag${at % 40}]\nrating: ${1 + (at % 5)}\n---\n\n# Tool ${at}\n\n${text.repeat(8)}\n`;
  };
  const files = Array.from({ length: COUNT }, (_, at) => [
    file(`agent-comm/messages/archive/2026-01-${10 + (at % 20)}/outbox/${at}.md`, letter(at)),
    file(`.agent/knowledge/resources/tools/${at}.md`, entry(at)),
    at < LETTERS ? file(`agent-comm/messages/outbox/${at}.md`, letter(at)) : "",
  ]);
  const commit =
    "commit refs/heads/main\ncommitter Kit <kit@remit.invalid> 1 +0000\ndata 0\nfrom refs/heads/main^0\n";
  timed(["git", "fast-import", "--quiet"], { cwd, env, input: commit + files.flat().join("") });
  timed(["git", "reset", "--quiet", "--hard"], { cwd, env });
  printOnce("Entries and archived letters, 10,000 each", {
    [`relaying ${LETTERS} letters`]: remit("cycle").milliseconds,
    "indexing the entries": remit("knowledge", "list").milliseconds,
  });
  return { cwd, env };
}
