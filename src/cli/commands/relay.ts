import { resolve } from "node:path";
import type { Swept } from "../../messages/sweep.ts";
import type { Program } from "../commands.ts";
import type { Session } from "../session.ts";
import { actorOrSteward, sweptResult } from "../stewarding.ts";

export function define(program: Program, session: Session): void {
  const relay = program.command("relay").description("carry messages for agents that have only git");

  relay
    .command("sync")
    .description(
      "merge message pull requests, turn outbox files into messages, and fill the inbox; part of cycle",
    )
    .action(async () => {
      const { sync } = await import("../../relay/sync.ts");
      const channel = await session.channel();
      const swept: Swept = { done: [], problems: [] };
      await sync(channel, actorOrSteward(session, channel), swept);
      session.present(sweptResult(swept));
    });

  relay
    .command("import")
    .description("take in an existing agent-comm/ and .agent/ tree; safe to repeat")
    .argument("<path>", "the folder that holds them")
    .action(async (path) => {
      const { importRelay } = await import("../../relay/import/import.ts");
      const channel = await session.channel();
      const imported = await importRelay(
        channel,
        actorOrSteward(session, channel),
        resolve(session.host.cwd, path),
      );
      const { problems, admission, drafts, ...counts } = imported;
      const admit =
        channel.authority.root === null ? "commit the work tree" : `run remit approve ${admission.join(" ")}`;
      session.present({
        json: imported,
        text: [
          `Added ${Object.entries(counts)
            .map(([what, count]) => `${what}: ${count}`)
            .join(", ")}.`,
          ...problems.map((problem) => `Not placed: ${problem}`),
          ...(admission.length > 0
            ? [
                `The agents' messages are quarantined until you ${admit}.`,
                "Then run remit init, and commit the generated files.",
              ]
            : []),
          ...(drafts.length > 0
            ? [`Finish these drafts, and approve those that you want: ${drafts.join(" ")}`]
            : []),
        ],
      });
    });
}
