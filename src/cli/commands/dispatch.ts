import { stewardOf } from "../../channel/manifest.ts";
import { carryOut, requestIn } from "../../pager/control.ts";
import type { Program } from "../commands.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("dispatch")
    .description(
      "in a workflow: carry out the owner's pager-ask, pager-withdraw or pager-report, as the steward",
    )
    .argument("<event>", "the file in $GITHUB_EVENT_PATH")
    .action(async (event) => {
      const { REMIT_OWNER, GITHUB_RUN_ID } = session.host.env;
      const request = requestIn(await session.read(event), REMIT_OWNER);
      const channel = await session.channel();
      const once = GITHUB_RUN_ID ? `dispatch/${GITHUB_RUN_ID}` : undefined;
      const done = await carryOut(channel, stewardOf(channel.manifest), request, once);
      session.present({ json: done, text: `Carried out pager-${request.type}, on #${done.number}.` });
    });
}
