import type { Keyword } from "../../channel/message/comment.ts";
import { Unusable } from "../../machine/errors.ts";
import { replyTo } from "../../messages/reply.ts";
import type { Program } from "../commands.ts";
import { threadNumber } from "../numbers.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("reply")
    .description("comment on a message, and move it on")
    .argument("<number>", "the thread", threadNumber)
    .argument("[text]", "what to say, or - for standard input", "")
    .option("--from <id>", "who replies (default: whoever acts)")
    .option("--ack", "as a recipient: I have it; also ends a block")
    .option("--blocked", "as a recipient: I cannot go on")
    .option("--done", "as a recipient: finished or answered; closes it")
    .option("--declined", "as a recipient: I will not do it; closes it")
    .option("--fallback", "as a question's sender, once it is due: I am going ahead")
    .option("--withdrawn", "as its sender: no longer needed; closes it")
    .option("--close", "as a recipient: close a question whose sender has gone ahead")
    .action(async (number, written, { from, close, ...flags }) => {
      const [keyword, second] = Object.keys(flags).map((flag) => flag.toUpperCase() as Keyword);
      if (second) throw new Unusable("usage", `A reply has one keyword. Choose ${keyword} or ${second}.`);
      const text = await session.textOf(written);
      const channel = await session.channel();
      const replied = await replyTo(channel, session.actor(channel, from), number, { keyword, text, close });
      const where = replied.report === undefined ? "" : ` in report #${replied.report}`;
      session.present({
        json: replied,
        text: `Replied${where}. The state of #${number} is ${replied.state}.`,
      });
    });
}
