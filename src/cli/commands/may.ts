import { describeStanding } from "../../authority/authority.ts";
import { may } from "../../authority/may.ts";
import { Unusable } from "../../machine/errors.ts";
import type { Program } from "../commands.ts";
import { threadNumber } from "../numbers.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("may")
    .description("ask whether an action is allowed; exit 0 is the only yes")
    .argument("<action>", "ACTION or ACTION:TARGET")
    .option("--use <number>", "spend the approval that this decision gave", threadNumber)
    .option("--at <time>", "ask the rules that were in force then")
    .option("--record", "keep the question and its answer in the repository, for remit why")
    .action(async (action, { use, at, record }) => {
      if (at !== undefined && (use !== undefined || record))
        throw new Unusable("usage", "--at only looks back. Leave out --use and --record.");
      const channel = await session.channel(at);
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
      const checks = record && (await import("../../authority/checks.ts"));
      const recorded = await checks?.recordCheck(
        channel,
        { participant, role: session.role, action },
        permission,
      );
      session.present({
        json: { ...permission, recorded },
        text: [
          `${allowed ? "Allowed" : "Denied"} (${proof}): ${action}`,
          ...reasons.map(({ text }) => `  ${text}`),
          ...(recorded ? [`Recorded in ${recorded}.`] : []),
        ],
        exit: allowed ? 0 : 1,
      });
    });
}
