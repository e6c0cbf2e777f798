import { type Channel, inRepository } from "../authority/channel.ts";
import { matches } from "../channel/grant.ts";
import { INSTRUCTION_FOLDERS } from "../channel/instruction.ts";
import { NESTED_FOLDER } from "../channel/locate.ts";
import { MANIFEST } from "../channel/manifest.ts";
import { isObeyedPath } from "../channel/obeyed.ts";
import { RALLYPOINT } from "./settings.ts";

/** Case is ignored, as some file systems ignore it. */
function partsOf(glob: string): string[] {
  return glob
    .trim()
    .normalize()
    .toLowerCase()
    .split("/")
    .filter((part) => part !== "" && part !== ".");
}

/** Whatever grants authority or is obeyed is protected without being listed. A folder covers its files. */
export function isProtected(channel: Pick<Channel, "folder" | "manifest">, path: string): boolean {
  const authority = INSTRUCTION_FOLDERS.map((folder) => inRepository(channel, folder));
  const globs = [MANIFEST, NESTED_FOLDER, RALLYPOINT, ...authority, ...channel.manifest.loop.protected];
  const wanted = partsOf(path).join("/");
  const covers = (glob: string): boolean => matches(glob, wanted) || matches(`${glob}/**`, wanted);
  return isObeyedPath(path) || globs.some((glob) => covers(partsOf(glob).join("/") || "**"));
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
