import { matches } from "./grant.ts";

/** Taken literally, another syntax's glob would match nothing, and so protect nothing. */
export function globFault(glob: string): string | null {
  if (/[{}?\\,\p{Cc}]|^!/u.test(glob)) return "the only wildcards are * and **, and folders end in /";
  if (glob.length > 300) return "it is longer than 300 characters";
  return glob.trim() === "" || glob.split("/").includes("..") ? "it names no path in the repository" : null;
}

/** A folder covers its files. */
export function coversPath(glob: string, path: string): boolean {
  const [pattern, wanted] = [partsOf(glob).join("/") || "**", partsOf(path).join("/")];
  return matches(pattern, wanted) || matches(`${pattern}/**`, wanted);
}

/** Whether some file could be under both globs. In doubt, it could. */
export function overlap(one: string, other: string): boolean {
  const theirs = partsOf(other);
  for (const [index, part] of partsOf(one).entries()) {
    const their = theirs[index];
    if (their === undefined || part.includes("**") || their.includes("**")) return true;
    if (!couldBeSame(part, their)) return false;
  }
  return true;
}

function couldBeSame(one: string, other: string): boolean {
  if (!one.includes("*") || !other.includes("*")) return matches(one, other) || matches(other, one);
  const [[start = "", ...ours], [begin = "", ...theirs]] = [one.split("*"), other.split("*")];
  const [end = "", finish = ""] = [ours.at(-1), theirs.at(-1)];
  return (
    (start.startsWith(begin) || begin.startsWith(start)) && (end.endsWith(finish) || finish.endsWith(end))
  );
}

/** Case is ignored, as some file systems ignore it. */
function partsOf(glob: string): string[] {
  return glob
    .trim()
    .normalize()
    .toLowerCase()
    .split("/")
    .filter((part) => part !== "" && part !== ".");
}
