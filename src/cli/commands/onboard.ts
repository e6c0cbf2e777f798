import { Argument, Option } from "@commander-js/extra-typings";
import { requireParticipant } from "../../channel/manifest.ts";
import { TIERS } from "../../channel/read-participants.ts";
import { type Onboarded, onboard } from "../../trust/onboarding/onboard.ts";
import { lowerTier, raiseTier } from "../../trust/tiers.ts";
import type { Program } from "../commands.ts";
import type { Session } from "../session.ts";
import { confirmation, sealingResult } from "../signing.ts";
import { actorOrSteward } from "../stewarding.ts";

export function define(program: Program, session: Session): void {
  program
    .command("onboard")
    .description(
      "take a new agent one step on: admit it as restricted, have it try each operation, and record what the forge shows",
    )
    .argument("<id>", "the agent")
    .addOption(
      new Option("--preset <reach>", "it has nothing but these, and cannot read files").choices([
        "issues",
        "comments",
      ] as const),
    )
    .option("--name <name>", "for one that is not in the manifest yet")
    .option("--login <login>", "likewise: its account on the forge")
    .option("--post-rules", "put its rules in the request")
    .option("--finish", "judge now, though it has not said that it is done")
    .option("--again", "try it anew")
    .action(async (id, onboarding) => {
      const channel = await session.channel();
      const onboarded = await onboard(channel, actorOrSteward(session, channel), id, onboarding);
      session.present({
        json: onboarded,
        text: linesOf(id, onboarded),
        exit: onboarded.state === "done" ? 0 : 3,
      });
    });

  program
    .command("tier")
    .description("show an agent's tier, lower it at once, or have it raised on its trials")
    .argument("<id>", "the agent")
    .addArgument(new Argument("[tier]", "the new tier").choices(TIERS))
    .option("--yes", "sign without asking")
    .action(async (id, tier, { yes }) => {
      const channel = await session.channel();
      const agent = requireParticipant(channel.manifest, id);
      if (tier === "standard")
        return session.present(
          sealingResult(
            await raiseTier(channel, session.actor(channel), agent, confirmation(session, channel, yes)),
          ),
        );
      if (tier) await lowerTier(channel, session.actor(channel), agent);
      const lasting =
        tier && agent.tier !== tier
          ? ["Until an approver seals channel.toml, any writer can undo that."]
          : [];
      session.present({
        json: { id: agent.id, tier: tier ?? agent.tier },
        text: [`${agent.name} is ${tier ?? agent.tier ?? "a person, with no tier"}.`, ...lasting],
      });
    });
}

function linesOf(id: string, onboarded: Onboarded): string[] {
  if (onboarded.state === "unapproved")
    return [
      `No approved rules apply to ${id} yet. It is drafted into the work tree, and an approver now runs:`,
      `  remit approve ${onboarded.files.join(" ")}`,
      "Then run remit init, commit its brief and the generated files, and run this again.",
    ];
  if (onboarded.state === "asked")
    return [
      `${id} is restricted, and is asked in #${onboarded.request} to try each operation. Seen so far: ${onboarded.seen.join(", ") || "nothing"}.`,
      "Run this again once it has reported.",
    ];
  return [
    ...onboarded.results.map(({ capability, result }) => `${result}  ${capability}`),
    onboarded.cannot.length > 0
      ? `Remit now uses the fallbacks for: ${onboarded.cannot.join(", ")}.`
      : `${id} needs no fallback.`,
  ];
}
