import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { Channel } from "../authority/channel.ts";
import type { SealedProgram } from "../channel/manifest/read-effects.ts";
import { checkOutIn, cloneInto, fillTree } from "../loop/trees/contents.ts";
import { anonymousEnvironment } from "../loop/trees/environment.ts";
import { isToolVariable, withoutCredentials } from "../loop/trees/tool-settings.ts";
import { Unusable } from "../machine/errors.ts";
import { type Environment, ON_WINDOWS } from "../machine/host.ts";
import { ProcessTree } from "../machine/process-tree.ts";
import { isWindowsVariable } from "../machine/windows.ts";
import { printable } from "../text/printable.ts";
import { screen } from "../text/screen.ts";
import { abridged, withoutSecrets } from "./output.ts";

const ORDINARY = /^(PATH|HOME|USER|LOGNAME|TZ|TMPDIR|LANG|LC_\w+)$/;
const SHOWN_CHARACTERS = 100_000;

/** Where a sealed program runs: a fresh checkout that no agent has touched, with its own variables and no others. */
export class EffectFolder {
  readonly folder: string;
  readonly tree: string;
  readonly env: Record<string, string>;
  /** Closing it ends the program, and removes the folder. */
  readonly processes: ProcessTree;

  constructor(
    private readonly channel: Channel,
    readonly program: SealedProgram,
    secrets: Environment,
  ) {
    const missing = program.env.filter((name) => !secrets[name]);
    if (missing.length > 0)
      throw new Unusable(
        "no-secret",
        `${program.name} needs ${missing.join(", ")}, which is not set where Remit was started. Nothing was done.`,
      );
    const passed = (name: string): boolean =>
      ORDINARY.test(name) ||
      (ON_WINDOWS && isWindowsVariable(name)) ||
      isToolVariable(name) ||
      program.env.includes(name);
    this.env = Object.fromEntries(
      Object.entries(secrets).flatMap(([name, value]) => (value && passed(name) ? [[name, value]] : [])),
    );
    const parent = join(channel.stateDirectory, "effects");
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    this.folder = mkdtempSync(join(parent, `${program.name}-`));
    this.tree = join(this.folder, "tree");
    this.processes = new ProcessTree(this.folder);
  }

  async checkOut(commit: string): Promise<void> {
    const { repository, host } = this.channel;
    const env = anonymousEnvironment(host.env, this.folder);
    mkdirSync(this.tree);
    await cloneInto(this.tree, env, repository.root);
    await checkOutIn(this.tree, env, "--detach", commit);
    await fillTree(repository, this.tree, env);
  }

  withoutSecrets(text: string): string {
    const secrets = Object.entries(this.env).filter(
      ([name, value]) => this.program.env.includes(name) || withoutCredentials(value) !== value,
    );
    return withoutSecrets(text, Object.fromEntries(secrets));
  }

  /** What the program said, as an agent may read it. The screen drops escapes, which could have parted a secret. */
  shown(output: string, limit = SHOWN_CHARACTERS): string {
    const plain = this.withoutSecrets(printable(this.withoutSecrets(output)));
    return screen(abridged(plain, limit), { quotesAsData: false }).text;
  }

  close(): Promise<void> {
    return this.processes.close();
  }
}
