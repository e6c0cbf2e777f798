import { route } from "../../council/route.ts";
import type { Program } from "../commands.ts";
import type { Session } from "../session.ts";

const ADVICE = {
  decide: "Decide it yourself, and say what you chose.",
  ask: "Ask an approver, with remit ask.",
  convene: "Convene a committee, with remit committee convene.",
};

export function define(program: Program, session: Session): void {
  program
    .command("route")
    .description("say who decides a choice: a precedent, you, an approver, or a committee")
    .argument("<domain>", "one of those in governance/jurisdictions.yml")
    .option("--one-way", "it cannot be undone")
    .option("--about <words>", "key words, to find a precedent by")
    .action(async (domain, { oneWay = false, about }) => {
      const channel = await session.channel();
      const found = route(channel, session.actor(channel), session.role, { domain, oneWay, about });
      const { answer, precedents, otherwise, why } = found;
      const follow = `Follow the precedent: ${precedents.slice(0, 20).join(", ")}. Read it with remit rulings ID. If none covers this:`;
      session.present({
        json: found,
        text: answer === "precedent" ? [follow, `${ADVICE[otherwise]} ${why}`] : `${ADVICE[answer]} ${why}`,
      });
    });
}
