import { stewardOf } from "../../channel/manifest.ts";
import type { Swept } from "../../messages/sweep.ts";
import { sweep } from "../../steward/sweep.ts";
import type { Program } from "../commands.ts";
import type { Result, Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("sweep")
    .description(
      "as the steward: label, close, pass on and commit for those who cannot; then the janitor's pass",
    )
    .action(async () => {
      const channel = await session.channel();
      session.present(
        sweptResult(await sweep(channel, session.as ? session.actor(channel) : stewardOf(channel.manifest))),
      );
    });
}

export function sweptResult({ done, problems }: Swept): Result {
  const lines = [...done, ...problems.map((problem) => `Not done: ${problem}`)];
  return {
    json: { done, problems },
    text: lines.length > 0 ? lines : "Nothing to do.",
    exit: problems.length > 0 ? 1 : 0,
  };
}
