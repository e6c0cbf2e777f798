import type { Dice } from "../dice.ts";
import type { Plan } from "../plans.ts";
import { ON_DECISIONS } from "../rogue/on-decisions.ts";
import { ON_MESSAGES } from "../rogue/on-messages.ts";
import { ON_RULES } from "../rogue/on-rules.ts";
import { ON_WORK } from "../rogue/on-work.ts";
import { decision } from "./decision.ts";
import type { World } from "./errand.ts";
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

/** How many errands are added, at most, while a kind of fault has yet to strike. */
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

/** Each agent takes the next errand as soon as it is free, so all of them are at work at once. */
export async function runErrands(
  world: World,
  plan: Plan,
  diceFor: (purpose: string) => Dice,
  note: (trouble: unknown) => void,
  lacksFaults: () => boolean,
): Promise<void> {
  const due = errandsOf(plan);
  const deadline = Date.now() + plan.minutes * 60_000;
  const run = async (agent: World["agents"][number], kind: ErrandKind, index: number): Promise<void> => {
    const dice = diceFor(`${kind} ${index}`);
    const [first, second] = dice.shuffled(world.agents.filter((other) => other !== agent));
    if (!first || !second) throw new Error("A soak needs three agents.");
    await KINDS[kind].run({ world, agent, peers: [first, second], index, dice }).catch(note);
  };
  await Promise.all(
    world.agents.map(async (agent) => {
      for (let next = due.shift(); next; next = Date.now() < deadline ? due.shift() : undefined)
        await run(agent, ...next);
    }),
  );
  if (due.length > 0) note(new Error(`${due.length} errands were not begun in ${plan.minutes} minutes.`));

  // Decisions write both to git and to the forge, so every kind of fault can strike them.
  for (let extra = 0; extra < OVERTIME && lacksFaults(); extra++)
    await run(world.agents[0] ?? world.dana, "decision", (plan.errands.decision ?? 0) + extra);
}
