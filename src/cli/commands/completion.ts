import { Argument } from "@commander-js/extra-typings";
import { defineCommands, type Program } from "../commands.ts";
import { candidates } from "../completion/candidates.ts";
import bash from "../completion/remit.bash?raw";
import fish from "../completion/remit.fish?raw";
import zsh from "../completion/remit.zsh?raw";
import { newProgram } from "../program.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("completion")
    .description("print the script with which a shell completes commands, flags and their choices")
    .addArgument(new Argument("<shell>", "yours").choices(["bash", "zsh", "fish"] as const))
    .argument("[line...]", "for that script: the words typed so far, after --")
    .action(async (shell, line) => {
      if (line.length === 0) {
        const script = { bash, zsh, fish }[shell].trimEnd();
        return session.present({ json: { script }, text: script });
      }
      const whole = newProgram(session.terminal);
      await defineCommands(whole, session, line.length > 2 ? line[1] : undefined);
      const offered = candidates(whole, line.slice(1));
      session.present({ json: { candidates: offered }, text: offered });
    });
}
