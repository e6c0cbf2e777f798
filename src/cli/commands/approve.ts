import { allEdits, editsOf } from "../../authority/edits.ts";
import { Unusable } from "../../machine/errors.ts";
import { approve, approvePull } from "../../messages/approving.ts";
import type { Program } from "../commands.ts";
import { threadNumber } from "../numbers.ts";
import type { Session } from "../session.ts";
import { confirmation, sealingResult } from "../signing.ts";

export function define(program: Program, session: Session): void {
  program
    .command("approve")
    .description("show a change to the rules, sign it, and put it in force")
    .argument("[path...]", "authority files, taken from the work tree")
    .option("--all", "the manifest and every instruction file that differs from what is sealed")
    .option("--pull <number>", "the authority files of a proposal", threadNumber)
    .option("--checkpoint", "change no file, and draw a line under what the audit has shown")
    .option("--retire", "retire the named files")
    .option("--fresh", "start a new statement, rather than co-sign the one that is waiting")
    .option("--yes", "sign without asking")
    .action(async (paths, { all, pull, checkpoint, retire, fresh, yes }) => {
      if ([paths.length > 0, all, pull !== undefined, checkpoint].filter(Boolean).length !== 1) {
        throw new Unusable(
          "usage",
          "Name the files to approve, or give one of --all, --pull and --checkpoint.",
        );
      }
      if (retire && paths.length === 0) throw new Unusable("usage", "Name the files to retire.");
      const channel = await session.channel();
      const confirm = confirmation(session, channel, yes);
      if (pull !== undefined) {
        session.present(sealingResult(await approvePull(channel, session.as, pull, confirm)));
        return;
      }
      const edits = all ? allEdits(channel) : editsOf(channel, paths, retire);
      const cosign = fresh ? "none" : paths.length > 0 ? "paths" : "any";
      const approved = await approve(channel, { as: session.as, edits, cosign, checkpoint }, confirm);
      if (approved.state === "unchanged" && paths.length > 0 && !retire)
        channel.host.notice(
          "Approving sets status and version itself. To take a file out of force, add --retire.",
        );
      session.present(sealingResult(approved));
    });
}
