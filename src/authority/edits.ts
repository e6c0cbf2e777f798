import { existsSync } from "node:fs";
import { isAbsolute, join, posix, relative, resolve } from "node:path";
import { FILE_LIMIT } from "../channel/instruction.ts";
import { Unusable } from "../machine/errors.ts";
import { readText } from "../machine/files.ts";
import { approvedTexts } from "./approved.ts";
import type { Channel } from "./channel.ts";
import type { Edits } from "./revision.ts";
import { isAuthorityPath, textsIn } from "./sources.ts";

/** A path from the channel's folder, or else from where the user stands. */
export function authorityPath({ directory, host }: Channel, written: string): string {
  const fromHere = relative(directory, resolve(host.cwd, written));
  const spellings = isAbsolute(written) ? [fromHere] : [written, fromHere];
  const path = spellings.map((each) => posix.normalize(each.replaceAll("\\", "/"))).find(isAuthorityPath);
  if (path) return path;
  throw new Unusable(
    "not-authority",
    `${written} is not an authority file. Those are channel.toml, shared/*.md and playbooks/*.md.`,
  );
}

/** These files as the work tree has them, or their retirement. */
export function editsOf(channel: Channel, written: string[], retire = false): Edits {
  return new Map(
    written.map((each) => {
      const path = authorityPath(channel, each);
      if (retire) return [path, null];
      const file = join(channel.directory, path);
      if (existsSync(file)) return [path, readText(file, FILE_LIMIT, path)];
      throw new Unusable("no-such-file", `${path} is not in the work tree. To retire it, add --retire.`);
    }),
  );
}

/** The whole work tree: an approved file that is missing from it is retired. */
export function allEdits(channel: Channel): Edits {
  const retired = [...approvedTexts(channel).keys()].map((path): [string, null] => [path, null]);
  return new Map<string, string | null>([...retired, ...textsIn(channel.directory)]);
}
