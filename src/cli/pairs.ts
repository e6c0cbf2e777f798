import { Unusable } from "../machine/errors.ts";

/** Values may also be separated by commas. */
export function listOf(values: string[] = []): string[] {
  return values
    .flatMap((value) => value.split(",").map((entry) => entry.trim()))
    .filter((entry) => entry !== "");
}

export function pairsOf(flag: string, values: string[] = []): [string, string][] {
  return values.map((value) => {
    const equals = value.indexOf("=");
    if (equals < 1)
      throw new Unusable("usage", `${flag} takes NAME=VALUE. Put quotes round one that has spaces.`);
    return [value.slice(0, equals).trim(), value.slice(equals + 1)];
  });
}
