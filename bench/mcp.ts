import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { REMIT } from "./channel.ts";
import { median, type Place, verdict } from "./measure.ts";

const CALLS = { warming: 20, timed: 201 };
const TARGET_MS = 10;

/** The whole round trip of the official client. */
export async function timeWarmInbox({ cwd, env }: Place, waiting: number): Promise<void> {
  const [command = "", bin = ""] = REMIT;
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ command, args: [bin, "mcp", "--as", "atlas"], cwd, env }));
  const times: number[] = [];
  for (let call = 0; call < CALLS.warming + CALLS.timed; call++) {
    const started = performance.now();
    const { structuredContent } = await client.callTool({ name: "inbox", arguments: {} });
    if (call >= CALLS.warming) times.push(performance.now() - started);
    assert.deepEqual([structuredContent.total, structuredContent.messages.length], [waiting, 20]);
  }
  await client.close();
  const met = verdict(median(times) <= TARGET_MS);
  console.log(`\nA warm inbox call over MCP: ${median(times).toFixed(1)} ms. ${TARGET_MS} ms: ${met}`);
}
