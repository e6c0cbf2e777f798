import { stringify } from "yaml";
import { readChain } from "../authority/approval.ts";
import { signingApprover } from "../authority/approver.ts";
import type { Channel } from "../authority/channel.ts";
import { textsAt, textsIn } from "../authority/sources.ts";
import { casesAmong } from "../channel/case-law.ts";
import { RULING_ID, RULINGS_FOLDER } from "../channel/governance-paths.ts";
import { LOOP_ROLES } from "../channel/loop-roles.ts";
import { findParticipant } from "../channel/manifest.ts";
import { Refused, Unusable } from "../machine/errors.ts";
import { type Approved, approve, type Confirm } from "../messages/approving.ts";
import { checkChoice, type Decision, decide, findDecision } from "../messages/decisions.ts";
import { phraseFrom } from "../messages/send.ts";
import { quoted } from "../text/screen.ts";
import { allMinutes, type Minutes } from "./record.ts";

export interface Ratifying {
  as: string | undefined;
  /** From 0, for a committee's decision that has no answer yet. */
  option?: number | undefined;
  /** In place of the proposal's words, or of the question and its answer. */
  text?: string | undefined;
  title?: string | undefined;
  domain?: string | undefined;
  reviewBy?: string | undefined;
  roles: string[];
  paths: string[];
  situations: string[];
  allows: string[];
  denies: string[];
  amends: string[];
  supersedes: string[];
}

/**
 * Drafts a ruling from a committee or from any answered decision, and seals it. Only one seal can follow
 * another, so two approvers who pick the same id cannot both land it.
 */
export async function ratify(
  channel: Channel,
  reference: string,
  ratifying: Ratifying,
  confirm: Confirm,
): Promise<Approved & { id: string }> {
  const all = allMinutes(channel.state.view());
  const named = all.find(({ id }) => `${id}` === reference.replace(/^#/, ""));
  if (named && !named.closed)
    throw new Refused(
      "debating",
      `Committee ${named.id} has not reported yet. See remit committee show ${named.id}.`,
    );
  const decision = await findDecision(channel, `${named?.closed?.decision ?? reference}`);
  const { thread } = decision.question;
  const minutes = all.find(({ closed }) => closed?.decision === thread);
  const earlier = casesAmong(channel.authority.files).find(
    ({ ruling, status }) => ruling.question === `#${thread}` && status !== "draft",
  );
  if (earlier)
    throw new Refused(
      "ratified",
      `#${thread} is ${earlier.id} already. To change that, ask anew, and ratify with --amends.`,
      { id: earlier.id },
    );
  signingApprover(channel, ratifying.as);
  const stranger = ratifying.roles.find(
    (role) => !LOOP_ROLES.some((it) => it === role) && findParticipant(channel.manifest, role)?.id !== role,
  );
  if (stranger)
    throw new Unusable("usage", `${quoted(stranger)} is neither a loop role nor a participant's id.`);

  const { option, text } = minutes ? adopted(minutes, decision, ratifying.option) : answered(decision);
  const id = nextId(channel, thread);
  const [path, record] = draft(channel, id, { decision, minutes, text: ratifying.text ?? text }, ratifying);
  const approved = await approve(
    channel,
    { as: ratifying.as, edits: new Map([[path, record]]), cosign: "paths" },
    confirm,
    async (sealed, approver) => {
      if (option !== null) await decide(sealed, approver, decision, { option });
    },
  );
  return { ...approved, id };
}

function answered({ outcome, question }: Decision): { option: null; text: string } {
  if (outcome?.kind !== "answered")
    throw new Refused("unanswered", `#${question.thread} has no answer. Use remit decide first.`);
  return { option: null, text: `Asked: ${question.question}\n\nAnswered: ${outcome.answer.answer}` };
}

function adopted(
  { id, closed }: Minutes,
  decision: Decision,
  given: number | undefined,
): { option: number | null; text: string } {
  const { outcome } = decision;
  const chosen =
    outcome?.kind === "answered"
      ? outcome.answer.choice
      : (given ?? (closed?.state === "agreed" ? 0 : undefined));
  if (chosen === null) return answered(decision);
  if (chosen === undefined)
    throw new Unusable(
      "usage",
      `Committee ${id} split, so say which to adopt, with --option. See remit show ${closed?.decision}.`,
    );
  checkChoice(decision, { option: given ?? chosen });
  const text = closed?.options[chosen];
  if (text === undefined)
    throw new Refused(
      "rejected",
      "That option adopts nothing, so there is no ruling to make. Use remit decide.",
    );
  return { option: outcome ? null : chosen, text };
}

/** Past every id that was ever sealed or is lying about. One that waits for other approvers keeps its own. */
function nextId(channel: Channel, thread: number): string {
  const { repository, branches, defaultBranch, folder, directory } = channel;
  const { links, pending, objects } = readChain(channel);
  const waiting = pending
    .filter(({ previous }) => previous === links.at(-1))
    .flatMap(({ statement }) => Object.entries(statement.files));
  const own = waiting.find(
    ([path, digest]) =>
      path.startsWith(RULINGS_FOLDER) && `${objects.get(digest)}`.includes(`\nquestion: "#${thread}"\n`),
  );
  if (own) return RULING_ID.exec(own[0])?.[0] ?? "";
  const head = branches.head(defaultBranch);
  const names = [
    ...[...links, ...pending].flatMap(({ statement }) => Object.keys(statement.files)),
    ...[...textsIn(directory).keys(), ...(head ? textsAt(repository, head, folder).keys() : [])],
    ...channel.authority.files.map(({ id }) => id),
  ];
  const highest = names.reduce(
    (most, name) => Math.max(most, Number(RULING_ID.exec(name)?.[0].slice(4) ?? 0)),
    0,
  );
  return `GOV-${`${highest + 1}`.padStart(4, "0")}`;
}

function draft(
  channel: Channel,
  id: string,
  { decision, minutes, text }: { decision: Decision; minutes: Minutes | undefined; text: string },
  given: Ratifying,
): [string, string] {
  const { thread, question, asker } = decision.question;
  const [amends, supersedes] = [given.amends, given.supersedes].map((ids) =>
    ids.map((it) => it.toUpperCase()),
  );
  // An amendment that names no scope of its own must not reach further than what it amends.
  const base = casesAmong(channel.authority.files).find((file) => file.id === amends?.[0])?.ruling;
  const scope = (key: "roles" | "paths" | "situations"): string[] =>
    given[key].length > 0 ? given[key] : (base?.[key] ?? []);
  const title = given.title ?? phraseFrom(minutes?.convened.question ?? question);
  const matter = {
    ...{ id, title, status: "proposed", kind: "ruling", question: `#${thread}` },
    domain: given.domain ?? minutes?.convened.domain ?? base?.domain ?? null,
    shape: minutes ? "committee" : "ask",
    decided_by: minutes
      ? minutes.convened.seats.map((seat) => seat.id)
      : decision.outcome?.kind === "answered"
        ? decision.outcome.answer.by
        : asker,
    ...{ ratified_by: null, date: null, review_by: given.reviewBy ?? null, supersedes, amends },
    applies_to: { paths: scope("paths"), roles: scope("roles"), situations: scope("situations") },
    ...{ allows: given.allows, denies: given.denies },
  };
  const history = minutes
    ? `Committee ${minutes.id} ${minutes.closed?.state}. Its tally and any dissent are in #${thread}.`
    : `It was decided in #${thread}.`;
  const slug =
    title
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .slice(0, 40)
      .replace(/^-|-$/g, "") || "ruling";
  // A heading of its own would end the section that binds.
  const ruling = text.trim().replace(/^(#{1,2}) /gm, "### ");
  return [
    `${RULINGS_FOLDER}/${id}-${slug}.md`,
    `---\n${stringify(matter, { lineWidth: 0 })}---\n\n## Ruling\n\n${ruling}\n\n## Record\n\n${history}\n`,
  ];
}
