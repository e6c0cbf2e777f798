import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { GithubDouble, tokenOf } from "../test/rig/github/server.ts";
import { REMIT } from "./channel.ts";
import { AGENTS } from "./threads.ts";

const SECTIONS = ["--section", "Ask=Check the import.", "Why=It failed.", "Done when=Every row is in."];

export type Hosted = Awaited<ReturnType<typeof hostChannel>>;

/** A sealed channel on a double of its own, and a way to run Remit on any number of machines. */
export async function hostChannel(scratch: string) {
  const double = await new GithubDouble(join(scratch, "origin.git")).start();
  const cwd = join(scratch, "channel");
  const key = join(scratch, "dana.key");
  const forge = { GITHUB_API_URL: double.url, GITHUB_TOKEN: tokenOf("dana"), REMIT_WRITE_BUDGET: "off" };
  const run = async (machine: string, [file = "", ...args]: string[], where = cwd): Promise<string> => {
    const env = { PATH: process.env.PATH, HOME: scratch, REMIT_HOME: join(scratch, machine), ...forge };
    return (
      await promisify(execFile)(file, args, {
        cwd: where,
        env: machine === "dana" ? { ...env, REMIT_KEY: key } : env,
      })
    ).stdout;
  };
  const remit = async (machine: string, ...args: string[]) =>
    JSON.parse(await run(machine, [...REMIT, "--json", ...args]));
  await run("dana", ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], scratch);
  await run(
    "dana",
    ["git", "-c", "init.defaultBranch=main", "clone", double.hub.origin.directory, cwd],
    scratch,
  );
  const place = ["--forge", "github", "--repository", double.hub.name];
  await remit("dana", "init", ...place, "--key", key, "--approver", "dana", "--agent", ...AGENTS);
  const send = (machine: string, title: string, ...more: string[]) =>
    remit(
      machine,
      "send",
      "request",
      "--from",
      "birch",
      "--to",
      "atlas",
      "--title",
      title,
      ...SECTIONS,
      ...more,
    );
  return { cwd, double, run, remit, send };
}
