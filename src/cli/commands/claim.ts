import { claim, release, renew } from "../../loop/claim.ts";
import type { Lease } from "../../loop/leases.ts";
import { parseDuration } from "../../text/time.ts";
import type { Program } from "../commands.ts";
import { threadNumber } from "../numbers.ts";
import type { Session } from "../session.ts";

const TTL = "how long the lease lasts (default: 3h)";

export function define(program: Program, session: Session): void {
  const present = ({ format: _, ...lease }: Lease): void => {
    const { number, role, expires, branch, commit } = lease;
    const where = `on the branch ${branch}${commit ? ` at ${commit.slice(0, 12)}` : ""}`;
    session.present({ json: lease, text: `You hold #${number} as ${role} until ${expires}, ${where}.` });
  };

  program
    .command("claim")
    .description("take a task; as a reviewer or fixer, a pull request. Exits 3 if there is none to take")
    .argument("[number]", "which one (default: the first that is free)", threadNumber)
    .option("--ttl <duration>", TTL, parseDuration)
    .option("--paths <glob...>", "reserve these, beside those that the task names")
    .action(async (number, options) => {
      const channel = await session.channel();
      present(await claim(channel, session.runner(channel), { number, ...options }));
    });

  program
    .command("renew")
    .description("extend your lease")
    .argument("<number>", "the task or pull request", threadNumber)
    .option("--ttl <duration>", TTL, parseDuration)
    .action(async (number, { ttl }) => {
      const channel = await session.channel();
      present(await renew(channel, session.runner(channel), number, ttl));
    });

  program
    .command("release")
    .description("give up your lease")
    .argument("<number>", "the task or pull request", threadNumber)
    .action(async (number) => {
      const channel = await session.channel();
      const { branch, expires, generation } = await release(channel, session.runner(channel), number);
      session.present({ json: { number, branch, expires, generation }, text: `#${number} is free.` });
    });
}
