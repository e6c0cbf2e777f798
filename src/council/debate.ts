import type { Proof } from "../authority/authority.ts";
import { commitmentIn, commitmentTo, type Post, postIn, recommendationIn } from "./posts.ts";
import type { Minutes, Seat } from "./record.ts";

// The rules of a debate, as a pure fold over its minutes and its comments.

export const ROUNDS = 3;

/** A comment, with who is believed to have made it. */
export interface Speech {
  id: string;
  from: string | null;
  text: string;
  time: string;
  proof: Proof;
  quarantined: boolean;
  /** As far as the forge tells. */
  edited: boolean;
}

export interface Slot {
  round: number;
  seat: Seat;
  /** A blind first round is spoken twice: the hashes, and then the posts. */
  step: "commit" | "reveal" | "post";
}

export interface Turn extends Slot {
  comment: string;
  /** Whether the minutes have it yet. */
  pinned: boolean;
  time: string;
  run: string | null;
  outcome: "spoke" | "silent" | "void";
  commitment?: string;
  post?: Post & { proposal: number; proof: Proof };
}

export interface Debate {
  state: "debating" | "agreed" | "split";
  round: number;
  /** Null once it has ended. */
  due: Slot | null;
  turns: Turn[];
  /** P1 is the first. */
  proposals: { text: string; by: string | null }[];
  /** Comments that look like posts, and why each does not count. */
  ignored: { comment: string; from: string | null; why: string; inTurn: boolean }[];
}

export function debateOf({ convened, taken, closed }: Minutes, speeches: Speech[]): Debate {
  const debate: Debate = {
    state: "debating",
    round: 1,
    due: null,
    turns: [],
    ignored: [],
    proposals: convened.proposals.map((text) => ({ text, by: null })),
  };
  const advance = (): void => void Object.assign(debate, standingOf(convened, debate.turns));
  const ignore = ({ id, from, text }: Speech, why: string, inTurn = false): void => {
    if (inTurn || postIn(text) || commitmentIn(text)) debate.ignored.push({ comment: id, from, why, inTurn });
  };
  advance();

  for (const { comment, digest, time, run, proposed } of taken) {
    if (!debate.due) break;
    const speech = speeches.find(({ id }) => id === comment);
    const intact =
      speech &&
      speech.from === debate.due.seat.id &&
      !speech.quarantined &&
      !speech.edited &&
      commitmentTo(speech.text) === digest;
    const said = intact ? hear(debate, debate.due, speech) : "it was edited or deleted after it was made";
    const outcome = digest === null ? "silent" : typeof said === "string" ? "void" : "spoke";
    if (outcome === "void")
      debate.ignored.push({ comment, from: debate.due.seat.id, why: `${said}`, inTurn: false });
    // Its proposal keeps its id and its words, so that what others recommended still means the same.
    if (outcome === "void" && proposed) debate.proposals.push({ text: proposed, by: debate.due.seat.id });
    debate.turns.push({
      ...debate.due,
      comment,
      pinned: true,
      time,
      run,
      outcome,
      ...(typeof said === "object" && said),
    });
    advance();
  }

  const last = taken.at(-1);
  const start = speeches.findLastIndex(
    ({ id, time }) =>
      last && (id === last.comment || (!speeches.some((it) => it.id === last.comment) && time <= last.time)),
  );
  for (const [at, speech] of speeches.entries()) {
    const { due } = debate;
    if (taken.some(({ comment }) => comment === speech.id)) continue;
    if (speech.quarantined || !convened.seats.some(({ id }) => id === speech.from))
      ignore(speech, "it is not from a member");
    else if (at < start || closed || speech.from !== due?.seat.id) ignore(speech, "it is out of turn");
    else if (speech.edited) ignore(speech, "it was edited");
    else {
      const said = hear(debate, due, speech);
      if (typeof said === "string") ignore(speech, said, /^#|COMMIT/m.test(speech.text));
      else
        debate.turns.push({
          ...due,
          comment: speech.id,
          pinned: false,
          time: speech.time,
          run: null,
          outcome: "spoke",
          ...said,
        });
      advance();
    }
  }
  return closed ? { ...debate, state: closed.state, due: null } : debate;
}

/** What the speech adds to its turn, or why it cannot take it. A new proposal gets the next id. */
export function hear(
  debate: Debate,
  { step, seat }: Slot,
  { text, proof }: Pick<Speech, "text" | "proof">,
): Pick<Turn, "commitment" | "post"> | string {
  if (step === "commit") {
    const commitment = commitmentIn(text);
    return commitment ? { commitment } : "a blind round opens with COMMIT and the SHA-256 of the post";
  }
  const post = postIn(text);
  if (!post) return "it needs the headings Position, Evidence, Concerns and Recommendation, each with text";
  const committed = debate.turns.find(
    (turn) => turn.step === "commit" && turn.seat.id === seat.id,
  )?.commitment;
  if (step === "reveal" && committed !== commitmentTo(text))
    return "it is not the post that was committed to";
  const wanted = recommendationIn(post);
  if (!wanted)
    return 'its Recommendation has to be one id, such as P1, or "Propose:" and up to 2,000 characters';
  const { proposals } = debate;
  if ("index" in wanted) {
    const known = step === "reveal" ? proposals.filter(({ by }) => by === null) : proposals;
    return known[wanted.index]
      ? { post: { ...post, proposal: wanted.index, proof } }
      : `there is no P${wanted.index + 1} to recommend`;
  }
  if (!proposals.some((it) => it.text === wanted.propose))
    proposals.push({ text: wanted.propose, by: seat.id });
  return { post: { ...post, proposal: proposals.findIndex((it) => it.text === wanted.propose), proof } };
}

/** What each seat recommended in a round; null for one that was silent, void, or has yet to speak. */
export function votesIn(seats: Seat[], turns: Turn[], round: number): (number | null)[] {
  return seats.map(
    ({ id }) =>
      turns.find((it) => it.round === round && it.seat.id === id && it.post)?.post?.proposal ?? null,
  );
}

function standingOf(
  { seats, blind }: Minutes["convened"],
  turns: Turn[],
): Pick<Debate, "state" | "round" | "due"> {
  for (let round = 1; round <= ROUNDS; round++) {
    const steps = blind && round === 1 ? (["commit", "reveal"] as const) : (["post"] as const);
    for (const step of steps) {
      const spoken = (seat: Seat, kind: Slot["step"]): Turn | undefined =>
        turns.find((it) => it.round === round && it.step === kind && it.seat.id === seat.id);
      // Whoever made no commitment has nothing to reveal.
      const seat = seats.find(
        (it) => !spoken(it, step) && (step !== "reveal" || spoken(it, "commit")?.outcome !== "silent"),
      );
      if (seat) return { state: "debating", round, due: { round, seat, step } };
    }
    const [first = null, ...others] = votesIn(seats, turns, round);
    if (first !== null && others.every((vote) => vote === first))
      return { state: "agreed", round, due: null };
  }
  return { state: "split", round: ROUNDS, due: null };
}
