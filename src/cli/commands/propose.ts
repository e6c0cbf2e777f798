import { authorityPath, editsOf } from "../../authority/edits.ts";
import { Unusable } from "../../machine/errors.ts";
import { propose } from "../../messages/proposals.ts";
import type { Program } from "../commands.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("propose")
    .description("ask the approvers for a change to the rules")
    .argument("<path...>", "authority files, taken from the work tree")
    .option("--from <file>", "take the one file's new text from here, or - for standard input")
    .option("--title <text>", "the change in a few words")
    .option("--why <text>", "the reason")
    .option("--retire", "propose to retire the files")
    .action(async (paths, { from, title, why, retire }) => {
      if (from !== undefined && (paths.length > 1 || retire))
        throw new Unusable("usage", "--from gives the text of one file that stays in force.");
      const channel = await session.channel();
      const edits =
        from === undefined
          ? editsOf(channel, paths, retire)
          : new Map([[authorityPath(channel, `${paths[0]}`), await session.read(from)]]);
      const { pull, decision } = await propose(channel, session.actor(channel), { edits, title, why });
      const where =
        pull === null ? "The steward will open the pull request." : `The pull request is #${pull}.`;
      session.present({
        json: { pull, decision },
        text: `Asked in #${decision}. ${where} Nothing changes until an approver seals it.`,
      });
    });
}
