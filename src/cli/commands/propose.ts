import { editsOf } from "../../authority/edits.ts";
import { propose } from "../../messages/proposals.ts";
import type { Program } from "../commands.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("propose")
    .description("ask the approvers for a change to the rules")
    .argument("<path...>", "authority files, taken from the work tree")
    .option("--title <text>", "the change in a few words")
    .option("--why <text>", "the reason")
    .option("--retire", "propose to retire the files")
    .action(async (paths, { title, why, retire }) => {
      const channel = await session.channel();
      const edits = editsOf(channel, paths, retire);
      const { pull, decision } = await propose(channel, session.actor(channel), { edits, title, why });
      const where =
        pull === null ? "The steward will open the pull request." : `The pull request is #${pull}.`;
      session.present({
        json: { pull, decision },
        text: `Asked in #${decision}. ${where} Nothing changes until an approver seals it.`,
      });
    });
}
