import { plainWords } from "../text/words.ts";
import type { Checked } from "../trust/evidence/checking.ts";
import type { Debate } from "./debate.ts";
import { excerpt } from "./posts.ts";
import type { Convened, Seat } from "./record.ts";

export interface Facts {
  /** By member. */
  citations: Map<string, Checked[]>;
  /** The program that Remit started, for each member all of whose posts came from one of its runs. */
  launched: Map<string, string>;
}

/** One name for each model or body of evidence, however it is spelt. */
export function kindsOf(seats: Seat[], key: "model" | "evidence"): string[] {
  return [...new Map(seats.map((seat) => [plainWords(seat[key]).join(""), seat[key]])).values()];
}

/** How independent the members were, and how much of what they cited held. */
export function worthOf(
  { seats, blind }: Convened,
  { state, round, turns }: Debate,
  { citations, launched }: Facts,
): string[] {
  const kinds = (texts: string[]): string[] => [...new Set(texts.map((text) => text.toLowerCase()))];
  const all = [...citations.values()].flat();
  const sources = [...citations.values()].flatMap((own) => kinds(own.flatMap(({ source }) => source ?? [])));
  const shared = kinds(sources.filter((source, at) => sources.indexOf(source) !== at));
  const count = (outcome: Checked["outcome"]): number => all.filter((it) => it.outcome === outcome).length;
  const [models, programs] = [kindsOf(seats, "model"), kinds([...launched.values()])];
  const timing =
    blind && round === 1 ? "before the members had read each other" : "after the members had read each other";
  const proved = turns.filter(({ post }) => post && post.proof !== "claimed").length;
  return [
    state === "agreed"
      ? `Agreement came ${timing}.`
      : `There is no agreement. The first round was ${blind ? "" : "not "}blind.`,
    `Models, as the convener claims: ${models.length} (${excerpt(models.join(", "), 300)}).`,
    `Launched by Remit: ${launched.size} of ${seats.length} members${programs.length > 0 ? `, with ${excerpt(programs.join(", "), 200)}` : ""}. Remit cannot see which model a program uses.`,
    `Bodies of evidence, as claimed: ${kindsOf(seats, "evidence").length}. Of ${kinds(sources).length} cited sources, ${shared.length} are cited by more than one member.`,
    `Of ${all.length} citations, ${count("found")} held, ${count("not-found")} did not, and ${count("unchecked")} could not be checked.`,
    `Of ${turns.filter(({ post }) => post).length} posts, ${proved} have a signature or an account behind their name.`,
  ];
}
