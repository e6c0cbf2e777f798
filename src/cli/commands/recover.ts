import { describeRevisions } from "../../authority/difference.ts";
import { forget, recover } from "../../authority/recover.ts";
import type { Program } from "../commands.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("recover")
    .description("put back lost seals and slots, or seal a fresh start after rival seals")
    .option("--keep <hash>", "the rival to go on from (default: the one that this machine had pinned)")
    .option("--forget", "drop this machine's pin, for a channel that was replaced on purpose")
    .option("--yes", "go ahead without asking")
    .action(async ({ keep, yes, ...options }) => {
      if (options.forget) {
        const warning = "This machine will trust whatever seals the repository shows next.";
        await session.confirm(warning, "Forget the pin?", yes);
        forget(session.host, session.directory);
        session.present({ json: { forgotten: true }, text: "The pin is forgotten." });
        return;
      }
      const recovery = await recover(await session.channel(), {
        as: session.as,
        keep,
        confirm({ approver, statement, revisions }, stopped) {
          const effect = `A fresh start goes on from seal ${statement.previous}, and voids every unused approval.`;
          const shown = [...stopped, effect, describeRevisions(revisions)].join("\n");
          return session.confirm(shown, `Sign a fresh start as ${approver.name}?`, yes);
        },
      });
      const { restored, freshStart, stopped } = recovery;
      const waits = freshStart !== null && freshStart.state !== "sealed";
      session.present({
        json: recovery,
        text: [
          ...restored.map((what) => `Put back ${what}.`),
          ...(freshStart ? [`Signed a fresh start, seal ${freshStart.sequence}.`] : []),
          ...(waits
            ? [
                `It waits for ${freshStart.pull ? `pull request #${freshStart.pull}` : freshStart.waitingFor.join(", ")}.`,
              ]
            : []),
          ...(stopped.length > 0 ? stopped : ["No grant is stopped."]),
        ],
        exit: waits ? 3 : stopped.length > 0 ? 1 : 0,
      });
    });
}
