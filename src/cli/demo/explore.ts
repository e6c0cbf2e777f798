import { writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { LocalStage } from "./local-stage.ts";
import { PLAYBOOK } from "./scenes/founding.ts";
import { commandLine, quoted } from "./shell.ts";

/**
 * Leaves a script that runs `program` as Dana, and returns commands that use it. So they need no `remit`
 * on the PATH, and neither read nor change the user's own settings.
 */
export function leaveOpen({ directory, home, keyFile }: LocalStage, program: string[]): string[] {
  const script = join(home, "remit");
  const lines = [
    "#!/bin/sh",
    "unset REMIT_ROOT REMIT_ROLE REMIT_RUN",
    `export REMIT_HOME=${quoted(home)} REMIT_KEY=${quoted(keyFile)} REMIT_AS=dana`,
    `exec ${commandLine(program)} "$@"`,
  ];
  writeFileSync(script, `${lines.join("\n")}\n`, { mode: 0o755 });

  const remit = relative(directory, script);
  return [
    ["cd", directory],
    ["git", "log", "--all", "--graph", "--oneline"],
    [remit, "inbox"],
    [remit, "rules", PLAYBOOK],
    [remit, "brief", "--as", "atlas"],
    [remit, "--help"],
  ].map(commandLine);
}
