import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, statSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf, RemitError, Unusable } from "../../machine/errors.ts";
import type { Environment, Host } from "../../machine/host.ts";
import type { Stage } from "./stage.ts";

export interface LocalStage extends Stage {
  /** Beside the repository: Dana's key, and what Remit pins. */
  home: string;
}

/** A stage on the local forge, in `wanted` or else in a new temporary folder. */
export function localStage(host: Host, wanted: string | undefined, program: string[]): LocalStage {
  const { directory, home } = makeFolders(host, wanted);
  const env = {
    ...Object.fromEntries(
      Object.entries(host.env).filter(([name]) => !/^(REMIT|GIT|SSH|TELEGRAM|NTFY)_/.test(name)),
    ),
    REMIT_HOME: home,
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: "1",
  };
  const keyFile = join(home, "dana.key");
  makeKey(env, keyFile);
  return { directory, home, env, keyFile, program, forgeFlags: [], now: host.now };
}

function makeFolders({ cwd, env }: Host, wanted: string | undefined): { directory: string; home: string } {
  try {
    if (wanted === undefined) {
      const parent = mkdtempSync(resolve(cwd, env.TMPDIR || tmpdir(), "remit-demo-"));
      return { directory: vacant(join(parent, "channel")), home: vacant(join(parent, "home")) };
    }
    const directory = vacant(resolve(cwd, wanted));
    // Always a new one: the pin of an earlier demo in the same place would stop this one.
    return { directory, home: mkdtempSync(`${directory}.home-`) };
  } catch (error) {
    if (error instanceof RemitError) throw error;
    throw new Unusable(
      "unwritable",
      `Cannot make the demo's folders: ${messageOf(error)}. Name another place.`,
    );
  }
}

function vacant(path: string): string {
  if (existsSync(path) && (!statSync(path).isDirectory() || readdirSync(path).length > 0)) {
    throw new Unusable("not-empty", `${path} is not an empty folder. Name a new one, or name none.`);
  }
  mkdirSync(path, { recursive: true });
  return realpathSync(path);
}

function makeKey(env: Environment, file: string): void {
  const args = ["-q", "-t", "ed25519", "-N", "", "-C", "remit demo", "-f", file];
  const { status, error, stderr } = spawnSync("ssh-keygen", args, { env, encoding: "utf8" });
  if (status === 0) return;
  const cause = error ? messageOf(error) : stderr.trim();
  throw new Unusable("no-key-made", `ssh-keygen made no key: ${cause}. The demo needs OpenSSH 8.2 or later.`);
}
