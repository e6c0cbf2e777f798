import { screenLine } from "../text/screen.ts";
import { plainWords } from "../text/words.ts";
import type { Checked } from "../trust/evidence/verify.ts";
import { type Debate, type Turn, votesIn } from "./debate.ts";
import { PROPOSAL_LIMIT } from "./posts.ts";
import type { Convened, Seat } from "./record.ts";

// All of it is counted from the record. No member and no model writes the summary.

const MOST_OPTIONS = 3;

export interface Facts {
  /** By member. */
  citations: Map<string, Checked[]>;
  /** The program that Remit started, for each member all of whose posts came from one of its runs. */
  launched: Map<string, string>;
}

export interface Summary {
  /** The proposals that were recommended last, with the most support first. */
  leading: number[];
  recommendation: string;
  sections: { heading: string; text: string }[];
}

const idOf = (proposal: number | null): string => (proposal === null ? "nothing" : `P${proposal + 1}`);

/** One line of a member's words, which can start no heading or list of its own. */
export function words(text: string, most: number): string {
  const line = [...screenLine(text).text];
  return `"${line.slice(0, most).join("")}${line.length > most ? "…" : ""}"`;
}

/** One name for each model or body of evidence, however it is spelt. */
export function kindsOf(seats: Seat[], key: "model" | "evidence"): string[] {
  return [...new Map(seats.map((seat) => [plainWords(seat[key]).join(""), seat[key]])).values()];
}

export function summarise({ seats, blind }: Convened, debate: Debate, facts: Facts): Summary {
  const { state, round, turns, proposals } = debate;
  const rounds = Array.from({ length: round }, (_, at) => votesIn(seats, turns, at + 1));
  const final = rounds.at(-1) ?? [];
  const backers = (proposal: number | null): string[] =>
    seats.filter((_, at) => final[at] === proposal).map(({ id }) => id);
  const leading = [...new Set(rounds.toReversed().flat())]
    .filter((it) => it !== null)
    .sort((a, b) => backers(b).length - backers(a).length);
  const [top = null, second = null] = leading;
  const leads =
    top !== null && backers(top).length > (second === null ? 0 : backers(second).length) ? top : null;
  const postsOf = (id: string): Turn[] => turns.filter((turn) => turn.seat.id === id && turn.post);
  const standingOf = (id: string, at: number): string =>
    turns.findLast((turn) => turn.seat.id === id && turn.round === at)?.outcome === "void"
      ? "void"
      : "silent";

  const tally = rounds.map(
    (votes, at) =>
      `Round ${at + 1}: ${seats.map(({ id }, seat) => `${id} ${votes[seat] === null ? standingOf(id, at + 1) : idOf(votes[seat] ?? null)}`).join(", ")}`,
  );
  const moves = seats.flatMap(({ id }) =>
    postsOf(id).flatMap(({ round: at, post }, index, all) => {
      const before = all[index - 1]?.post?.proposal;
      return before === undefined || before === post?.proposal
        ? []
        : `${id} moved from ${idOf(before)} to ${idOf(post?.proposal ?? null)} in round ${at}: ${words(post?.position ?? "", 300)}`;
    }),
  );
  const disputes = leading
    .filter((proposal) => proposal !== (leads ?? top))
    .map((proposal) => {
      const held = turns.filter(({ post }) => post?.proposal === proposal);
      const ending =
        backers(proposal).length > 0
          ? `It is unresolved: ${backers(proposal).join(", ")} still held it`
          : `Nobody held it after round ${held.at(-1)?.round}`;
      return `${idOf(proposal)} against ${idOf(leads ?? top)}, first held by ${held[0]?.seat.id} in round ${held[0]?.round}. ${ending}.`;
    });
  const dissent = seats.flatMap(({ id }, at) => {
    const post = postsOf(id).at(-1)?.post;
    if (final[at] === null || !post)
      return `${id} has no post that counts in the last round, which is not agreement.`;
    return final[at] === leads
      ? []
      : `${id} holds ${idOf(post.proposal)}: ${words(post.position, 600)} Concerns: ${words(post.concerns, 600)}`;
  });
  const concerns = seats.flatMap(({ id }, at) =>
    leads !== null && final[at] === leads
      ? `${id}: ${words(postsOf(id).at(-1)?.post?.concerns ?? "", 300)}`
      : [],
  );
  const offered = leading.slice(0, state === "agreed" ? 1 : MOST_OPTIONS);
  const lists = {
    Proposals: proposals.map(
      ({ text, by }, at) =>
        `${idOf(at)}, from ${by ?? "the convener"}: ${words(text, offered.includes(at) ? 2 * PROPOSAL_LIMIT : 600)}`,
    ),
    Tally: tally,
    Disputes: disputes,
    Dissent: dissent,
    "Concerns of those who agree": concerns,
    "Who moved": moves,
    "What it is worth": worthOf({ seats, blind }, debate, facts),
  };
  const support = leads === null ? "" : `${idOf(leads)}, by ${backers(leads).length} of ${seats.length}`;
  return {
    leading: offered,
    recommendation:
      state === "agreed"
        ? `${support}, in round ${round}.`
        : `None: it split after ${round} rounds.${support && ` The most support is for ${support}.`}`,
    sections: Object.entries(lists).map(([heading, lines]) => ({
      heading,
      text: lines.map((line) => `- ${line}`).join("\n") || "None.",
    })),
  };
}

function worthOf(
  { seats, blind }: Pick<Convened, "seats" | "blind">,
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
    `Models, as the convener claims: ${models.length} (${words(models.join(", "), 300)}).`,
    `Launched by Remit: ${launched.size} of ${seats.length} members${programs.length > 0 ? `, with ${words(programs.join(", "), 200)}` : ""}. Remit cannot see which model a program uses.`,
    `Bodies of evidence, as claimed: ${kindsOf(seats, "evidence").length}. Of ${kinds(sources).length} cited sources, ${shared.length} are cited by more than one member.`,
    `Of ${all.length} citations, ${count("found")} held, ${count("not-found")} did not, and ${count("unchecked")} could not be checked.`,
    `Of ${turns.filter(({ post }) => post).length} posts, ${proved} have a signature or an account behind their name.`,
  ];
}
