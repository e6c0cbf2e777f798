import { InvalidArgumentError } from "@commander-js/extra-typings";
import { convene } from "../../council/convene.ts";
import { allMinutes, SEATS, type Seat } from "../../council/record.ts";
import { present, type ShownCommittee } from "../../council/show.ts";
import { readSitting, type Sitting } from "../../council/sitting.ts";
import { takeTurn } from "../../council/take-turn.ts";
import { Unusable } from "../../machine/errors.ts";
import { screenLine } from "../../text/screen.ts";
import { HOUR } from "../../text/time.ts";
import type { Program } from "../commands.ts";
import { indented } from "../message-text.ts";
import { interval, threadNumber } from "../numbers.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  const committee = program
    .command("committee")
    .description("have agents debate a question, for an approver to ratify");
  const told = (sitting: Sitting, whole: boolean): void => {
    const shown = present(sitting);
    session.present({ json: shown, text: [...(whole ? debateText(shown) : []), standing(shown)] });
  };

  committee
    .command("convene")
    .description("seat a committee, and open its thread")
    .argument("<question>", "the question, or the number of the issue that raises it")
    .requiredOption("--seat <seat=id,model,evidence...>", `who sits as ${SEATS.join(", ")}`, seatsIn)
    .option("--proposal <text...>", "what is on the table from the start, as P1, P2 and so on")
    .option("--blind", "commit to the first round's posts by hash before any is shown")
    .option("--domain <name>", "for the ruling")
    .option("--turn <duration>", "how long a seat has (default: 24h)", interval)
    .action(
      async (
        question,
        { seat: seats, proposal: proposals = [], blind = false, domain = null, turn: patience = 24 * HOUR },
      ) => {
        const channel = await session.channel();
        const convened = await convene(channel, session.actor(channel), {
          question,
          seats,
          proposals,
          blind,
          domain,
          patience,
        });
        session.present({
          json: convened,
          text: `Committee ${convened.id} is sitting, in the ${convened.venue} of that number.`,
        });
      },
    );

  committee
    .command("post")
    .description("speak in your turn")
    .argument("<id>", "the committee", threadNumber)
    .requiredOption("--position <text>", "what you hold, and why")
    .requiredOption("--evidence <text>", "sources, each with its quote")
    .requiredOption("--concerns <text>", "what could go wrong")
    .option("--recommend <id>", "a proposal that has been made, such as P1")
    .option("--propose <text>", "a new or changed one")
    .action(async (id, { recommend, propose, ...said }) => {
      if ((recommend === undefined) === (propose === undefined))
        throw new Unusable("usage", "Give either --recommend or --propose.");
      const channel = await session.channel();
      told(
        await takeTurn(channel, session.runner(channel), id, {
          ...said,
          recommendation: recommend ?? `Propose: ${propose}`,
        }),
        false,
      );
    });

  committee
    .command("reveal")
    .description("show the blind post that you committed to on this machine")
    .argument("<id>", "the committee", threadNumber)
    .action(async (id) => {
      const channel = await session.channel();
      told(await takeTurn(channel, session.runner(channel), id, null), false);
    });

  committee
    .command("show")
    .description("show the proposals, the posts that count, and whose turn it is")
    .argument("<id>", "the committee", threadNumber)
    .action(async (id) => told(await readSitting(await session.channel(), id), true));

  committee
    .command("list")
    .description("list the newest 50")
    .action(async () => {
      const all = allMinutes((await session.channel()).state.view()).sort((a, b) => b.id - a.id);
      const committees = all.slice(0, 50).map(({ id, convened, closed }) => ({
        id,
        state: closed?.state ?? "debating",
        question: screenLine(convened.question).text,
      }));
      const lines = committees.map(({ id, state, question }) => `${id}  ${state}  ${question}`);
      session.present({
        json: { committees, total: all.length },
        text: [...lines, `${lines.length} of ${all.length} shown.`],
      });
    });
}

function seatsIn(written: string, earlier: Seat[] = []): Seat[] {
  const [, name, id, model, evidence] =
    /^(\w+)=([^,]+),([^,]+),(.+)$/s.exec(written)?.map((part) => part.trim()) ?? [];
  const seat = SEATS.find((known) => known === name?.toLowerCase());
  if (seat && id && model && evidence) return [...earlier, { seat, id, model, evidence }];
  throw new InvalidArgumentError(`Write SEAT=ID,MODEL,EVIDENCE, where SEAT is ${SEATS.join(", ")}.`);
}

function standing({ id, state, round, turn, step, until, decision }: ShownCommittee): string {
  if (state === "debating")
    return `Round ${round}: it is ${turn}'s turn to ${step === "reveal" ? step : "post"}, until ${until}.`;
  const next =
    decision === null
      ? "remit cycle puts that to the approvers"
      : `That binds nobody: the approvers are asked in #${decision}`;
  return `Committee ${id} ${state} in round ${round}. ${next}.`;
}

function debateText({ question, seats, proposals, posts, silent, ignored }: ShownCommittee): string[] {
  return [
    question,
    ...seats.map(({ seat, id, model, evidence }) => `  ${seat}: ${id}, on ${model}, with ${evidence}`),
    ...proposals.flatMap(({ id, by, text }) => ["", `${id}, from ${by ?? "the convener"}:`, indented(text)]),
    ...posts.flatMap(({ round, from, proof, recommendation, ...said }) => [
      "",
      `Round ${round}: ${from} (${proof}) recommends ${recommendation}`,
      ...Object.entries(said).map(([heading, text]) => indented(`${heading}: ${text}`)),
    ]),
    "",
    ...silent.map(({ round, from }) => `${from} was silent in round ${round}.`),
    ...ignored.map(
      ({ comment, from, why }) =>
        `Comment ${comment}, from ${from ?? "nobody known"}, does not count: ${why}.`,
    ),
  ];
}
