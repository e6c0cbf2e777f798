// Weighs `verify` on 1,000 citations of 100 pages. See docs/performance.md.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { found, REMIT } from "./channel.ts";
import { verdict, weighed } from "./measure.ts";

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

export async function weighVerify(scratch: string): Promise<void> {
  const site = spawn(process.execPath, [...process.execArgv, fileURLToPath(import.meta.url)]);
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
      `verify, 1,000 citations on 100 pages: ${mib.toFixed(0)} MiB. ${TARGET_MIB} MiB: ${verdict(mib < TARGET_MIB)}`,
    );
  } finally {
    site.kill();
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await servePages();
