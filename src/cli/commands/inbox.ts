import { readInbox } from "../../messages/inbox.ts";
import type { Program } from "../commands.ts";
import { inboxText, messageText } from "../message-text.ts";
import { threadNumber, wholeNumber } from "../numbers.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("inbox")
    .description("list the messages that wait for a participant")
    .argument("[who]", "whose inbox (default: whoever acts)")
    .option("--limit <count>", "how many to list; 0 for all", wholeNumber, 50)
    .action(async (who, { limit }) => {
      const channel = await session.channel();
      const participant = session.actor(channel, who);
      const inbox = await readInbox(channel, participant, limit);
      session.present({ json: inbox, text: inboxText(participant.name, inbox) });
    });

  program
    .command("show")
    .description("show a message and its replies; a report is closed once its recipient has seen it")
    .argument("<number>", "the thread", threadNumber)
    .action(async (number) => {
      const { showMessage } = await import("../../messages/show.ts");
      const channel = await session.channel();
      const shown = await showMessage(channel, number, session.as ? session.actor(channel) : undefined);
      session.present({ json: shown, text: messageText(shown) });
    });
}
