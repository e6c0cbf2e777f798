import { stripVTControlCharacters } from "node:util";

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/g;

/** Text that cannot move the cursor, recolour the terminal or overwrite a line. */
export function printable(text: string): string {
  // Every escape starts with a control character, and Node's pattern for escapes is slow to compile.
  return text.search(CONTROL) === -1 ? text : stripVTControlCharacters(text).replace(CONTROL, "");
}
