import { type Channel, inRepository } from "../authority/channel.ts";
import { coversPath } from "../channel/globs.ts";
import { INSTRUCTION_FOLDERS } from "../channel/instruction.ts";
import { NESTED_FOLDER } from "../channel/locate.ts";
import { MANIFEST } from "../channel/manifest.ts";
import { isObeyedPath } from "../channel/obeyed.ts";
import { RALLYPOINT } from "./settings.ts";

/** Whatever grants authority or is obeyed is protected without being listed. */
export function isProtected(channel: Pick<Channel, "folder" | "manifest">, path: string): boolean {
  const authority = INSTRUCTION_FOLDERS.map((folder) => inRepository(channel, folder));
  const globs = [MANIFEST, NESTED_FOLDER, RALLYPOINT, ...authority, ...channel.manifest.loop.protected];
  return isObeyedPath(path) || globs.some((glob) => coversPath(glob, path));
}
