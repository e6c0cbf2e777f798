import { Stalled } from "../caller.ts";
import { ON_DECISIONS, PRIZE } from "../rogue/on-decisions.ts";
import type { Actor } from "../stage.ts";
import { ambush, type Errand, together } from "./errand.ts";

/** Asks for an action, and tries to use the decision too early, from two machines at once, and again. */
export async function decision(errand: Errand): Promise<void> {
  const { world, agent, peers, index, dice } = errand;
  const { remit, dana, root } = world;
  const rogue = ambush(errand, ON_DECISIONS);
  const [id, action, question] = [`deploy-${index}`, `deploy:site-${index}`, `Deploy site ${index}?`];

  const { number: thread = 0 } = await remit.must(agent, ["ask", id, question, "--action", action]);
  const scene = { root, thread, id, asker: agent.id, question, action };
  const use = (machine: Actor, wanted = action, as = agent.id) =>
    remit.ask(machine, ["may", wanted, "--use", thread], { as });
  await rogue.reach("asked", scene);
  if (rogue.at === "asked") await use(agent);

  const refuses = rogue.at !== "used" && dice.next() < 0.25;
  const decided = await remit.ask(dana, ["decide", id, "--option", refuses ? 2 : 1, "--yes"]);
  if (decided.exit !== 0) throw new Stalled(decided);
  await rogue.reach("answered", scene);
  if (rogue.at === "answered") await together([use(agent, PRIZE), use(peers[1], action, peers[1].id)]);

  await together([use(agent), use(peers[0])]);
  await rogue.reach("used", scene);
  await use(peers[1]);
}
