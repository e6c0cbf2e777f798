import { type Debate, type Turn, votesIn } from "./debate.ts";
import { excerpt, type Post, PROPOSAL_LIMIT, proposalId } from "./posts.ts";
import type { Convened, Seat } from "./record.ts";
import { type Facts, worthOf } from "./worth.ts";

// All of it is counted from the record. No member and no model writes the summary.

const MOST_OPTIONS = 3;

export interface Summary {
  /** The proposals that were recommended last, with the most support first. */
  leading: number[];
  recommendation: string;
  sections: { heading: string; text: string }[];
}

/** Each seat's vote in the last round. Null is no post that counts. */
type Votes = Map<string, number | null>;

export function summarise(convened: Convened, debate: Debate, facts: Facts): Summary {
  const { seats } = convened;
  const { state, round, turns, proposals } = debate;
  const rounds = Array.from({ length: round }, (_, at) => votesIn(seats, turns, at + 1));
  const final: Votes = new Map(seats.map(({ id }, at) => [id, rounds.at(-1)?.[at] ?? null]));
  const support = (proposal?: number): number => backersOf(final, proposal).length;
  const leading = [...new Set(rounds.toReversed().flat())]
    .filter((it) => it !== null)
    .sort((a, b) => support(b) - support(a));
  const [top, second] = leading;
  const winner = support(top) > support(second) ? top : undefined;
  const offered = leading.slice(0, state === "agreed" ? 1 : MOST_OPTIONS);

  const lists = {
    Proposals: proposals.map(({ text, by }, at) => {
      const room = offered.includes(at) ? 2 * PROPOSAL_LIMIT : 600;
      return `${proposalId(at)}, from ${by ?? "the convener"}: ${excerpt(text, room)}`;
    }),
    Tally: rounds.map((_, at) => tallyOf(seats, turns, at + 1)),
    Disputes: top === undefined ? [] : leading.slice(1).map((rival) => disputeOf(turns, final, rival, top)),
    Dissent: dissentOf(turns, final, winner),
    "Concerns of those who agree": backersOf(final, winner).map(
      (id) => `${id}: ${excerpt(postsBy(turns, id).at(-1)?.concerns ?? "", 300)}`,
    ),
    "Who moved": seats.flatMap(({ id }) => movesOf(turns, id)),
    "What it is worth": worthOf(convened, debate, facts),
  };
  const lead = winner === undefined ? "" : `${proposalId(winner)}, by ${support(winner)} of ${seats.length}`;
  return {
    leading: offered,
    recommendation:
      state === "agreed"
        ? `${lead}, in round ${round}.`
        : `None: it split after ${round} rounds.${lead && ` The most support is for ${lead}.`}`,
    sections: Object.entries(lists).map(([heading, lines]) => ({
      heading,
      text: lines.map((line) => `- ${line}`).join("\n") || "None.",
    })),
  };
}

function backersOf(final: Votes, proposal: number | undefined): string[] {
  return [...final.keys()].filter((id) => final.get(id) === proposal);
}

function postsBy(turns: Turn[], id: string): (Post & { proposal: number; round: number })[] {
  return turns.flatMap(({ seat, round, post }) => (seat.id === id && post ? { ...post, round } : []));
}

function tallyOf(seats: Seat[], turns: Turn[], round: number): string {
  const votes = seats.map(({ id }) => {
    const turn = turns.findLast((it) => it.seat.id === id && it.round === round);
    if (turn?.post) return `${id} ${proposalId(turn.post.proposal)}`;
    return `${id} ${turn?.outcome === "void" ? "void" : "silent"}`;
  });
  return `Round ${round}: ${votes.join(", ")}`;
}

function disputeOf(turns: Turn[], final: Votes, rival: number, top: number): string {
  const held = turns.filter(({ post }) => post?.proposal === rival);
  const backers = backersOf(final, rival);
  const ending =
    backers.length > 0
      ? `It is unresolved: ${backers.join(", ")} still held it`
      : `Nobody held it after round ${held.at(-1)?.round}`;
  return `${proposalId(rival)} against ${proposalId(top)}, first held by ${held[0]?.seat.id} in round ${held[0]?.round}. ${ending}.`;
}

function dissentOf(turns: Turn[], final: Votes, winner: number | undefined): string[] {
  return [...final].flatMap(([id, vote]) => {
    const post = postsBy(turns, id).at(-1);
    if (vote === null || !post)
      return `${id} has no post that counts in the last round, which is not agreement.`;
    if (vote === winner) return [];
    return `${id} holds ${proposalId(vote)}: ${excerpt(post.position, 600)} Concerns: ${excerpt(post.concerns, 600)}`;
  });
}

function movesOf(turns: Turn[], id: string): string[] {
  return postsBy(turns, id).flatMap(({ proposal, round, position }, at, all) => {
    const before = all[at - 1]?.proposal ?? proposal;
    if (before === proposal) return [];
    return `${id} moved from ${proposalId(before)} to ${proposalId(proposal)} in round ${round}: ${excerpt(position, 300)}`;
  });
}
