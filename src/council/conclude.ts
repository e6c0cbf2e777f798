import * as v from "valibot";
import { approversOf } from "../channel/manifest.ts";
import type { Participant } from "../channel/participant.ts";
import { Refused } from "../machine/errors.ts";
import { ask } from "../messages/ask.ts";
import { decisionWithId } from "../messages/decisions.ts";
import { citationsIn } from "../trust/evidence/citations.ts";
import { type Checked, checkAll } from "../trust/evidence/verify.ts";
import { minute } from "./record.ts";
import { readSitting, type Sitting } from "./sitting.ts";
import { type Facts, summarise, words } from "./summary.ts";

const REJECT = "Reject";
const CITATIONS_A_POST = 50;
const Launch = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ run: v.string(), participant: v.string(), program: v.string() }),
);

/** Puts the outcome to the approvers, and closes the committee. Safe to repeat after a crash. */
export async function conclude(sitting: Sitting, actor: Participant): Promise<Sitting> {
  const { channel, forge, minutes, debate } = sitting;
  const { id, convened } = minutes;
  if (debate.state === "debating" || minutes.closed) return sitting;
  const { leading, recommendation, sections } = summarise(convened, debate, await factsOf(sitting));
  const texts = leading.map((proposal) => debate.proposals[proposal]?.text ?? "");
  const room = Math.floor(540 / Math.max(1, leading.length));
  const question = [
    `Committee ${id} ${debate.state === "agreed" ? "agreed" : "split"} on ${words(convened.question, 240)}`,
    ...leading.map((proposal, at) => `P${proposal + 1}: ${words(texts[at] ?? "", room)}`),
    `Nothing binds until an approver runs remit ratify ${id}.`,
  ].join("\n");
  const options = [
    ...leading.map((proposal) => `Adopt P${proposal + 1}`),
    REJECT,
    ...(leading.length === 0 ? ["Convene again"] : []),
  ];
  const re = [convened.about, id].filter((number) => number !== null).map((number) => `#${number}`);
  const asking = {
    id: `committee-${id}`,
    question,
    options,
    recommendation,
    re,
    to: approversOf(channel.manifest),
    extra: sections,
  };
  const decision = await ask(channel, actor, asking).then(
    ({ number }) => number,
    async (error) => {
      // Another member's machine has asked already. Anything else under that id is not this committee's word.
      const theirs =
        error instanceof Refused && error.code.startsWith("id-")
          ? await decisionWithId(channel, asking.id)
          : null;
      if (theirs?.question.question === question) return theirs.question.thread;
      if (!theirs) throw error;
      return (await ask(channel, actor, { ...asking, id: `${asking.id}-${theirs.question.thread}` })).number;
    },
  );
  if (sitting.url !== null && actor.cannot.every((it) => it !== "issues.close"))
    await (convened.venue === "discussion" ? forge.discussions?.close(id) : forge.close(id, "completed"));
  await minute(channel, actor, id, { event: "closed", state: debate.state, decision, options: texts });
  return readSitting(channel, id, actor);
}

async function factsOf({ channel, forge, minutes, debate, url }: Sitting): Promise<Facts> {
  const citations = new Map<string, Checked[]>();
  for (const { id: author } of minutes.convened.seats) {
    const cited = debate.turns
      .flatMap(({ seat, post }) => (seat.id === author && post ? post.evidence : []))
      .flatMap((text) =>
        citationsIn({ sections: [{ heading: "Evidence", text }] }).slice(0, CITATIONS_A_POST),
      );
    const distinct = [...new Map(cited.map((each) => [JSON.stringify(each), each])).values()];
    const reader = {
      channel,
      forge,
      citing: { number: minutes.id, url: url ?? "" },
      author,
      allowedHosts: [],
    };
    citations.set(author, await checkAll(reader, distinct, undefined));
  }

  const launches = channel.state
    .view()
    .everUnder("launches")
    .flatMap(({ content }) => {
      const read = v.safeParse(Launch, content);
      return read.success ? [read.output] : [];
    });
  const launched = minutes.convened.seats.flatMap(({ id }): [string, string][] => {
    const own = debate.turns.filter(
      ({ seat, step, outcome }) => seat.id === id && step !== "reveal" && outcome === "spoke",
    );
    const programs = own.map(
      ({ run }) => launches.find((it) => it.run === run && it.participant === id)?.program,
    );
    return programs[0] && programs.every(Boolean) ? [[id, programs[0]]] : [];
  });
  return { citations, launched: new Map(launched) };
}
