import { signingApprover } from "../../authority/approver.ts";
import type { Channel } from "../../authority/channel.ts";
import { overridesOf } from "../../authority/overriding.ts";
import { Unusable } from "../../machine/errors.ts";
import {
  type Choice,
  checkChoice,
  type Decision,
  decide,
  describeAsker,
  findDecision,
} from "../../messages/decisions.ts";
import { refuseUnsealedApproval } from "../../messages/proposals.ts";
import { describeDuration } from "../../text/time.ts";
import type { Program } from "../commands.ts";
import { indented } from "../message-text.ts";
import { wholeNumber } from "../numbers.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("decide")
    .description("answer a decision, and sign the answer")
    .argument("<decision>", "its thread's number, or its id")
    .option("--option <number>", "which option, counting from 1", wholeNumber)
    .option("--text <answer>", "an answer in your own words, which allows no action")
    .option("--yes", "do not ask to confirm")
    .action(async (reference, { option, text, yes }) => {
      const choice = choiceOf(option, text);
      const channel = await session.channel();
      const approver = signingApprover(channel, session.as);
      const decision = await findDecision(channel, reference);
      checkChoice(decision, choice);
      await refuseUnsealedApproval(channel, decision.question, choice);
      await session.confirm(shown(channel, decision, choice), `Answer so, as ${approver.name}?`, yes);
      const answer = await decide(channel, approver, decision, choice);
      session.present({
        json: { ...answer, number: answer.thread, state: "decided" },
        text: `Answered ${answer.id} (#${answer.thread}, ${answer.proof}): ${answer.answer}`,
      });
    });
}

function choiceOf(option: number | undefined, text: string | undefined): Choice {
  if (option !== undefined && text === undefined) return { option: option - 1 };
  if (text !== undefined && option === undefined) return { text: text.trim() };
  throw new Unusable("usage", "Give either --option NUMBER or --text ANSWER.");
}

function shown({ authority }: Channel, { question, message, problems }: Decision, choice: Choice): string {
  const { id, thread, asker, options, action, validFor } = question;
  const answer = "text" in choice ? choice.text : options[choice.option];
  return [
    `Decision ${id} (#${thread}), asked by ${describeAsker(question, message)}`,
    ...(message.flags.length > 0 ? [`Flags: ${message.flags.join(", ")}`] : []),
    ...(message.state === "closed" ? ["Its thread was closed with no answer."] : []),
    ...problems,
    "Question:",
    indented(question.question),
    ...(options.length > 0 ? ["Options:"] : []),
    ...options.map((option, index) => indented(`${index + 1}. ${option}`)),
    action === null
      ? "Action: none, so no answer allows anything."
      : `Action: Approve allows ${asker} to do ${action} once, within ${describeDuration(validFor)}.`,
    ...overridesOf(authority, question),
    `Your answer: ${answer}`,
  ].join("\n");
}
