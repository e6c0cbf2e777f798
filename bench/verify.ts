// Weighs `verify` on 1,000 citations of 100 pages. See docs/performance.md.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { found, REMIT } from "./channel.ts";
import { weighed } from "./measure.ts";

const [PAGES, QUOTES, PARAGRAPHS, TARGET_MIB] = [100, 10, 2000, 200];

const range = (length: number): number[] => Array.from({ length }, (_, at) => at);
const fact = (page: number, at: number): string => `Fact ${page}x${at} holds.`;

/** The measured command blocks this process, so the pages come from another. A second request gets a 410. */
async function servePages(): Promise<void> {
  const served = new Set<number>();
  const server = createServer(({ url }, response) => {
    const page = Number(url?.slice(1));
    const paragraph = (at: number): string =>
      `<p class="c${at % 9}">${fact(page, at)} <a href="/x">${"More words. ".repeat(7)}</a></p>`;
    response.writeHead(served.has(page) ? 410 : 200, { "content-type": "text/html" });
    response.end(
      `<style>.gone { display: none } p a { color: blue }</style>${range(PARAGRAPHS).map(paragraph).join("")}`,
    );
    served.add(page);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  console.log((server.address() as AddressInfo).port);
}

async function weigh(): Promise<void> {
  const scratch = mkdtempSync(join(tmpdir(), "remit-bench-"));
  const site = spawn(process.execPath, [...process.execArgv, fileURLToPath(import.meta.url), "serve"]);
  try {
    const port = Number(`${(await once(site.stdout, "data"))[0]}`);
    const { remit, ...place } = found(scratch);
    const cite = (page: number): string[] =>
      range(QUOTES).map((at) => `http://127.0.0.1:${port}/${page}\n> ${fact(page, at * 200)}\n`);
    writeFileSync(join(scratch, "evidence"), range(PAGES).flatMap(cite).join("\n"));
    const sections = [
      "--section",
      "Report=Facts.",
      "--section-file",
      `Evidence=${join(scratch, "evidence")}`,
    ];
    remit("send", "report", "--from", "birch", "--to", "dana", "--title", "Facts", ...sections);
    const command = [...REMIT, "verify", "1", "--as", "atlas", "--json", "--allow-host", "127.0.0.1"];
    const { mib, stdout } = weighed(command, place, scratch);
    assert.equal(JSON.parse(stdout).citations.length, PAGES * QUOTES);
    console.log(
      `\nverify, 1,000 citations on 100 pages: ${mib.toFixed(0)} MiB. ${TARGET_MIB} MiB: ${mib < TARGET_MIB ? "met" : "MISSED"}`,
    );
    if (mib >= TARGET_MIB) process.exitCode = 1;
  } finally {
    site.kill();
    rmSync(scratch, { recursive: true, force: true });
  }
}

await (process.argv[2] === "serve" ? servePages() : weigh());
