import { Command } from "@commander-js/extra-typings";
import { version } from "../../package.json";
import type { Program } from "./commands.ts";
import examples from "./examples.txt?raw";
import type { GlobalOptions } from "./session.ts";
import type { Terminal } from "./terminal.ts";

/** `remit` itself, with the options that every command takes and no command yet. */
export function newProgram(terminal: Terminal): Command<[], Partial<GlobalOptions>> {
  return new Command("remit")
    .description("People and agents work through one git repository, and a program checks who decides.")
    .version(version)
    .option("--dir <path>", "the repository or channel (default: found from here)")
    .option("--as <id>", "who acts (default: $REMIT_AS)")
    .option(
      "--role <role>",
      "the one loop role of this run (default: $REMIT_ROLE, or the one that the command needs)",
    )
    .option("--run <name>", "tells parallel runs of one participant apart (default: $REMIT_RUN)")
    .option("--json", "print one JSON object and nothing else")
    .commandsGroup("For everyone:")
    .helpCommand("help [command]", "show a command's flags and examples")
    .addHelpText("afterAll", ({ command }) => examplesText(command))
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: terminal.out, writeErr: terminal.err, outputError: () => {} })
    .exitOverride();
}

/** The file's first paragraph is for `remit --help`, and its second has every command. */
export function examplesOf(command: Program): string[] {
  const [first = [], each = []] = examples.split("\n\n").map((paragraph) => paragraph.trim().split("\n"));
  return command.parent ? each.filter((line) => `${line} `.includes(`${pathOf(command)} `)) : first;
}

function examplesText(command: Program): string {
  return ["", "Examples:", ...examplesOf(command).map((line) => `  ${line}`)].join("\n");
}

/** The deepest command that the first words name. */
export function commandNamed(command: Program, [word, ...rest]: string[]): Program {
  const sub = command.commands.find((each) => each.name() === word);
  return sub ? commandNamed(sub, rest) : command;
}

export function pathOf(command: Program): string {
  return command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
}
