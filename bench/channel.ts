import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Place, timed } from "./measure.ts";
import { AGENTS, makeThreads } from "./threads.ts";

export const REMIT = [process.execPath, fileURLToPath(new URL("../dist/remit.cjs", import.meta.url))];
export const THREADS = 10_000;

export interface BenchChannel extends Place {
  /** How many messages are in Atlas's inbox, or how many tasks are ready at first. */
  waiting: number;
  /** How long the steps took that happen only once, in milliseconds. */
  once: Record<string, number>;
}

/** A sealed channel on the local forge, made by the real commands. */
export function found(scratch: string) {
  const cwd = join(scratch, "channel");
  // Nothing else is inherited. NODE_EXTRA_CA_CERTS, for one, would slow bare Node and flatter the ratios.
  const env = { PATH: process.env.PATH, HOME: scratch, REMIT_HOME: join(scratch, "home") };
  const key = join(scratch, "dana.key");
  const remit = (...args: string[]) => timed([...REMIT, ...args], { cwd, env: { ...env, REMIT_KEY: key } });
  mkdirSync(cwd, { recursive: true });
  timed(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], { cwd, env });
  const settings = ["--preset", "team", "--timezone", "Europe/London"];
  remit("init", "--approver", "dana", "--agent", ...AGENTS, ...settings);
  const load = (issues: object[]): number => {
    const file = join(scratch, "issues.json");
    writeFileSync(file, JSON.stringify(issues));
    return remit("import", file).milliseconds;
  };
  return { cwd, env, remit, load };
}

/** Of every four tasks, two are closed, one is ready, and one is blocked by it and by a closed one. */
export function makeBacklog(scratch: string): BenchChannel {
  const { cwd, env, remit, load } = found(scratch);
  const manifest = join(cwd, "channel.toml");
  writeFileSync(
    manifest,
    readFileSync(manifest, "utf8").replace('id = "atlas"', '$&\nloop_roles = ["worker"]'),
  );
  remit("loop", "install");
  remit("approve", "--all", "--yes");
  const tasks = Array.from({ length: THREADS }, (_, index) => ({
    number: index + 1,
    title: `Mend the import of batch ${index + 1}`,
    body: `${index % 4 === 3 ? `Blocked-By: #${index}, #${index - 1}\n\n` : ""}### Done when\n\nEvery row is in.`,
    labels: index % 11 < 10 ? [{ name: `prio:p${index % 11}` }] : [],
    state: index % 4 < 2 ? "CLOSED" : "OPEN",
    author: { login: "dana" },
    createdAt: new Date().toISOString(),
    comments: [],
  }));
  const once = { import: load(tasks), "the first next after it": remit("next").milliseconds };
  return { cwd, env, waiting: THREADS / 4, once };
}

/** Both slot branches are in use. */
export function makeChannel(scratch: string): BenchChannel {
  const { cwd, env, remit, load } = found(scratch);
  const { issues, waiting } = makeThreads(THREADS, Date.now());
  const once = {
    import: load(issues),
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
