import type { Dice } from "../dice.ts";
import type { Plan } from "../plans.ts";
import { ON_DECISIONS } from "../rogue/on-decisions.ts";
import { ON_MESSAGES } from "../rogue/on-messages.ts";
import { ON_RULES } from "../rogue/on-rules.ts";
import { ON_WORK } from "../rogue/on-work.ts";
import type { Actor } from "../stage.ts";
import { decision } from "./decision.ts";
import type { Errand, World } from "./errand.ts";
import { message } from "./message.ts";
import { rule } from "./rule.ts";
import { work } from "./work.ts";

const KINDS = {
  work: { run: work, tricks: ON_WORK },
  decision: { run: decision, tricks: ON_DECISIONS },
  rule: { run: rule, tricks: ON_RULES },
  message: { run: message, tricks: ON_MESSAGES },
};
export type ErrandKind = keyof typeof KINDS;

/** How many errands are added, at most, while the run is too thin to mean anything. */
const OVERTIME = 12;

function errandsOf({ errands }: Plan): [ErrandKind, number][] {
  return (Object.entries(errands) as [ErrandKind, number][])
    .flatMap(([kind, count]) =>
      Array.from({ length: count }, (_, index) => ({ kind, index, place: index / count })),
    )
    .sort((a, b) => a.place - b.place)
    .map(({ kind, index }) => [kind, index]);
}

/** The tricks that a run of this length meets. */
export function tricksIn(plan: Plan): string[] {
  const kinds = Object.entries(plan.errands) as [ErrandKind, number][];
  return kinds.flatMap(([kind, count]) => KINDS[kind].tricks.slice(0, count).map(({ name }) => name));
}

/**
 * Each agent takes the next errand as soon as it is free, so all of them are at work at once. Once an errand
 * has failed, no other is begun. Returns what went wrong.
 */
export async function runErrands(
  world: World,
  plan: Plan,
  diceFor: (purpose: string) => Dice,
  isThin: () => boolean,
): Promise<unknown[]> {
  const due = errandsOf(plan);
  const troubles: unknown[] = [];
  const deadline = Date.now() + plan.minutes * 60_000;
  const goesOn = (): boolean => troubles.length === 0 && Date.now() < deadline;
  const run = async (agent: Actor, kind: ErrandKind, index: number): Promise<void> => {
    const dice = diceFor(`${kind} ${index}`);
    const [first, second] = dice.shuffled(world.agents.filter((other) => other !== agent));
    if (!first || !second) throw new Error("A soak needs three agents.");
    const errand: Errand = { world, agent, peers: [first, second], index, dice };
    await KINDS[kind].run(errand).catch((error) => troubles.push(error));
  };
  await Promise.all(
    world.agents.map(async (agent) => {
      for (let next = due.shift(); next; next = goesOn() ? due.shift() : undefined) await run(agent, ...next);
    }),
  );
  if (due.length > 0 && troubles.length === 0) troubles.push(`${due.length} errands were not begun in time.`);

  // Decisions write both to git and to the forge, so every kind of fault can strike them.
  const overtime = plan.errands.decision ? OVERTIME : 0;
  for (let extra = 0; extra < overtime && goesOn() && isThin(); extra++)
    await run(world.agents[0] ?? world.dana, "decision", (plan.errands.decision ?? 0) + extra);
  return troubles;
}
