import { join } from "node:path";
import { Option } from "@commander-js/extra-typings";
import { findChannelDirectory } from "../../channel/locate.ts";
import { MANIFEST, type Manifest } from "../../channel/manifest.ts";
import { checkMessage } from "../../channel/message/check.ts";
import { listOf } from "../../channel/message/envelope.ts";
import { TYPE_NAMES } from "../../channel/message/types.ts";
import { MANIFEST_LIMIT, requireManifest } from "../../channel/read-manifest.ts";
import { readText } from "../../machine/files.ts";
import type { Program } from "../commands.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("check")
    .description("check a message's body before it is sent")
    .argument("<file>", "the body, or - for standard input")
    .option("--title <title>", "its title, as [type] phrase")
    .option("--labels <labels>", "its labels, with commas between them", listOf)
    .addOption(new Option("--type <type>", "its type, if no title is given").choices(TYPE_NAMES))
    .action(async (file, options) => {
      const body = await session.read(file);
      const errors = checkMessage({ ...options, body }, nearestManifest(session));
      session.present({
        json: { errors },
        text: errors.length > 0 ? errors.map((error) => `error: ${error}`) : "ok: the message is well formed",
        exit: errors.length > 0 ? 1 : 0,
      });
    });
}

function nearestManifest({ directory, host }: Session): Manifest | null {
  const channel = findChannelDirectory(directory);
  if (channel) return requireManifest(readText(join(channel, MANIFEST), MANIFEST_LIMIT, MANIFEST));
  host.notice(`There is no ${MANIFEST} at or above ${directory}, so names were not checked.`);
  return null;
}
