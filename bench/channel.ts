import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Place, timed } from "./measure.ts";
import { AGENTS, makeThreads } from "./threads.ts";

export const REMIT = [process.execPath, fileURLToPath(new URL("../dist/remit.cjs", import.meta.url))];
export const THREADS = 10_000;

export interface BenchChannel extends Place {
  /** How many messages are in Atlas's inbox. */
  waiting: number;
  /** How long the steps took that happen only once, in milliseconds. */
  once: Record<string, number>;
}

/** A sealed channel on the local forge, made by the real commands. Both slot branches are in use. */
export function makeChannel(scratch: string): BenchChannel {
  const cwd = join(scratch, "channel");
  // Nothing else is inherited. NODE_EXTRA_CA_CERTS, for one, would slow bare Node and flatter the ratios.
  const env = { PATH: process.env.PATH, HOME: scratch, REMIT_HOME: join(scratch, "home") };
  const key = join(scratch, "dana.key");
  const remit = (...args: string[]) => timed([...REMIT, ...args], { cwd, env: { ...env, REMIT_KEY: key } });
  mkdirSync(cwd);
  timed(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], { cwd, env });
  const settings = ["--preset", "team", "--timezone", "Europe/London"];
  remit("init", "--approver", "dana", "--agent", ...AGENTS, ...settings);

  const { issues, waiting } = makeThreads(THREADS, Date.now());
  const file = join(scratch, "issues.json");
  writeFileSync(file, JSON.stringify(issues));
  const once = {
    import: remit("import", file).milliseconds,
    "the first inbox after it": remit("inbox", "atlas").milliseconds,
  };

  const asked = remit(
    "ask",
    "release",
    "Deploy?",
    "--action",
    "deploy:production",
    "--as",
    "birch",
    "--json",
  );
  remit("decide", "release", "--option", "1", "--yes");
  remit("may", "deploy:production", "--use", String(JSON.parse(asked.stdout).number), "--as", "birch");
  return { cwd, env, waiting, once };
}
