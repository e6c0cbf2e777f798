import type { Option } from "@commander-js/extra-typings";
import type { Program } from "../commands.ts";

/** What can stand for the last of `words`, which is being typed. With none, the shell offers files. */
export function candidates(program: Program, words: string[]): string[] {
  const typed = words.at(-1) ?? "";
  let command = program;
  let awaitsValue: Option | undefined;
  let operands = 0;
  for (const word of words.slice(0, -1)) {
    const sub = operands === 0 && command.commands.find((each) => each.name() === word);
    if (word === "--") return [];
    if (word.startsWith("-"))
      awaitsValue = optionsOf(command).find(({ long, required }) => long === word && required);
    else if (awaitsValue) awaitsValue = awaitsValue.variadic || word === "=" ? awaitsValue : undefined;
    else if (sub) command = sub;
    else if (command !== program || word !== "help") operands++;
  }

  const names = operands === 0 ? command.commands.map((each) => each.name()) : [];
  const offered = typed.startsWith("-")
    ? optionsOf(command).flatMap(({ long }) => long ?? [])
    : ((awaitsValue ?? command.registeredArguments[operands])?.argChoices ?? (awaitsValue ? [] : names));
  return offered.filter((word) => word.startsWith(typed));
}

function optionsOf(command: Program): Option[] {
  const help = command.createHelp();
  return [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
}
