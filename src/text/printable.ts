import { stripVTControlCharacters } from "node:util";

/** Text that cannot move the cursor, recolour the terminal or overwrite a line. */
export function printable(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
  return stripVTControlCharacters(text).replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f]/g, "");
}
