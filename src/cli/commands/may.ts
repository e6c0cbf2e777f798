import { describeStanding } from "../../authority/authority.ts";
import { may } from "../../authority/may.ts";
import type { Program } from "../commands.ts";
import { threadNumber } from "../numbers.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("may")
    .description("ask whether an action is allowed; exit 0 is the only yes")
    .argument("<action>", "ACTION or ACTION:TARGET")
    .option("--use <number>", "spend the approval that this decision gave", threadNumber)
    .action(async (action, { use }) => {
      const channel = await session.channel();
      const participant = session.actor(channel);
      const permission =
        use === undefined
          ? may(channel.authority, participant, action, session.role)
          : await (await import("../../messages/using.ts")).mayUsing(channel, {
              participant,
              action,
              thread: use,
              role: session.role,
            });
      const { allowed, proof, reasons } = permission;
      if (proof === "claimed") session.host.notice(describeStanding(channel.authority));
      session.present({
        json: permission,
        text: [
          `${allowed ? "Allowed" : "Denied"} (${proof}): ${action}`,
          ...reasons.map(({ text }) => `  ${text}`),
        ],
        exit: allowed ? 0 : 1,
      });
    });
}
