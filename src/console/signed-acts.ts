import * as v from "valibot";
import { type Choice, outcomeOf } from "../authority/answers.ts";
import { requireApproverKey, signingApprover } from "../authority/approver.ts";
import { type Channel, inRepository } from "../authority/channel.ts";
import { haltIn, lift } from "../authority/halt.ts";
import { recover } from "../authority/recover.ts";
import { textsAt } from "../authority/sources.ts";
import type { Participant } from "../channel/participant.ts";
import { ratify } from "../council/ratify.ts";
import { admitTask } from "../loop/tasks.ts";
import { RemitError, Unusable } from "../machine/errors.ts";
import { type Approved, approve, approvePull } from "../messages/approving.ts";
import { checkChoice, type Decision, decide, findDecision } from "../messages/decisions.ts";
import { Count, Line, Words } from "./input.ts";
import { describeSealing, plainReview, type Signing, showingSeal } from "./review.ts";

/** What an approver can do with a signature. */
export const SignedAct = v.variant("act", [
  v.object({
    act: v.literal("decide"),
    thread: Count,
    choice: v.union([v.strictObject({ option: Count }), v.strictObject({ text: Line })]),
  }),
  v.object({ act: v.literal("approve"), pull: Count }),
  v.object({
    act: v.literal("ratify"),
    thread: Count,
    option: v.optional(Count),
    roles: Words,
    paths: Words,
  }),
  v.object({ act: v.literal("accept"), path: Line }),
  v.object({ act: v.picklist(["cosign", "checkpoint", "lift"]) }),
  v.object({ act: v.literal("admit"), task: Count }),
  v.object({ act: v.literal("recover"), keep: v.optional(Line) }),
]);
export type SignedAct = v.InferOutput<typeof SignedAct>;

const NO_TERMS = { situations: [], allows: [], denies: [], amends: [], supersedes: [] };

export function signingOf(input: SignedAct, approver: Participant): Signing {
  const as = approver.id;
  return async (channel, show) => {
    // This runs again once the passkey has signed, by when the key may have been revoked.
    requireApproverKey(channel, signingApprover(channel, as));
    const confirm = showingSeal(channel, show);
    switch (input.act) {
      case "decide": {
        const decision = await findDecision(channel, `#${input.thread}`);
        checkChoice(decision, input.choice);
        await show(plainReview(decision.question));
        return answering(channel, approver, decision, input.choice);
      }
      case "approve": {
        const closing = () =>
          show(plainReview(input.pull, "This is in force already. Signing closes the proposal."));
        const approved = await approvePull(channel, as, input.pull, confirm, closing);
        return approved.state === "unchanged" ? `#${input.pull} is closed.` : describeSealing(approved);
      }
      case "ratify": {
        const { thread, option, roles, paths } = input;
        const ratified = await ratify(
          channel,
          `#${thread}`,
          { ...NO_TERMS, roles, paths, option, as },
          confirm,
        );
        return `The ruling is ${ratified.id}. ${describeSealing(ratified)}`;
      }
      case "accept":
        return sealed(
          approve(channel, { as, edits: asOnBranch(channel, input.path), cosign: "same" }, confirm),
        );
      case "cosign":
        return sealed(approve(channel, { as, edits: new Map(), cosign: "any" }, confirm));
      case "checkpoint":
        return sealed(approve(channel, { as, edits: new Map(), cosign: "none", checkpoint: true }, confirm));
      case "lift":
        await show(plainReview(haltIn(channel), `${haltIn(channel) ?? "The channel is not halted"}.`));
        return (await lift(channel, approver)) ? "The halt is lifted." : "The channel is not halted.";
      case "admit": {
        const admitted = await admitTask(channel, approver, input.task, (text) =>
          show(plainReview(text, text)),
        );
        return admitted ? `Agents can now claim #${input.task}.` : `#${input.task} needs no admitting.`;
      }
      case "recover": {
        const { restored, freshStart, stopped } = await recover(channel, {
          ...{ as, keep: input.keep },
          confirm: (approval, why) =>
            showingSeal(channel, show, ...why, "A fresh start voids every unused approval.")(approval),
        });
        const steps = restored.map((what) => `Put back ${what}.`);
        if (freshStart) steps.push(describeSealing(freshStart));
        return [...steps, ...(stopped.length > 0 ? stopped : ["No grant is stopped."])].join(" ");
      }
    }
  };
}

/** The slot is written first, so a failure after that must not read as though nothing was answered. */
async function answering(
  channel: Channel,
  approver: Participant,
  decision: Decision,
  choice: Choice,
): Promise<string> {
  const { id, thread } = decision.question;
  try {
    return `You answered #${thread}: ${(await decide(channel, approver, decision, choice)).answer}`;
  } catch (error) {
    if (!(error instanceof RemitError) || error.code === "answered") throw error;
    const outcome = outcomeOf(channel, id);
    if (outcome?.kind !== "answered" || !outcome.answer.signers.includes(approver.id)) throw error;
    return `Your answer to #${thread} stands, though its thread does not show it yet. ${error.message}`;
  }
}

async function sealed(approving: Promise<Approved>): Promise<string> {
  return describeSealing(await approving);
}

/** `written` is from the repository's root, as the audit names it. A file that is gone is retired. */
function asOnBranch(channel: Channel, written: string): Map<string, string | null> {
  const { repository, branches, defaultBranch, folder } = channel;
  const [head, prefix] = [branches.head(defaultBranch), inRepository(channel, "")];
  if (!head || !written.startsWith(prefix))
    throw new Unusable("not-authority", "That is not an authority file.");
  const path = written.slice(prefix.length);
  return new Map([[path, textsAt(repository, head, folder).get(path) ?? null]]);
}
