import type { Channel } from "../authority/channel.ts";
import { sealedText } from "../authority/sealed-text.ts";
import { bodyOf } from "../channel/front-matter.ts";
import { roleFileOf } from "../channel/loop-roles.ts";
import { findParticipant } from "../channel/manifest.ts";
import { renderMarkdown } from "../channel/render.ts";
import memberText from "../council/templates/member.md?raw";
import { type Board, openDesk } from "../loop/board.ts";
import type { Dossier } from "../loop/dossier.ts";
import { type Plan, plan } from "../loop/plan.ts";
import { ROLE_TEXTS } from "../loop/role-texts.ts";
import template from "../loop/templates/prompt.md?raw";
import type { Action } from "../loop/turn.ts";
import { unrepliedIn } from "../messages/asking-back.ts";
import { type Open, SHELVES } from "../messages/catalogue.ts";
import { citedBy } from "../messages/judge.ts";
import { Messages } from "../messages/messages.ts";
import ownerText from "../relay/templates/owner.md?raw";
import { screen } from "../text/screen.ts";
import messageText from "./message-prompt.md?raw";

/** A plan, and all that it was made from. */
export interface Outlook {
  plan: Plan;
  messages: Messages;
  board: Board;
  pulls: Dossier[];
}

/** Reads the channel, and changes nothing. */
export async function next(channel: Channel): Promise<Plan> {
  return (await outlookOf(channel)).plan;
}

export async function outlookOf(channel: Channel): Promise<Outlook> {
  const messages = await Messages.open(channel);
  const desk = await openDesk(channel, messages.forge, messages.threads);
  const { board } = desk;
  const pulls = board.pulls.length > 0 ? await (await import("../loop/dossier.ts")).openDossiers(desk) : [];

  // A decision's answer is in a slot, so its card may not know that it has ended. Asking back hands it over.
  const [readers, asked, parked] = [
    new Map<number, string[]>(),
    new Set<string>(),
    new Map<number, number>(),
  ];
  for (const number of messages.shelf(SHELVES.openDecisions).numbers) {
    const read = await messages.get(number);
    if (read?.standing.ended) readers.set(number, []);
    if (!read?.asked || read.standing.ended) continue;
    asked.add(read.asked.question.id.replace(/\.\d$/, ""));
    if (unrepliedIn(read) !== null) readers.set(number, [read.asked.question.asker]);
    for (const cited of citedBy(read.message)) parked.set(cited, number);
  }
  const open = messages
    .allOpen()
    .map((it): Open => (readers.has(it.number) ? { ...it, readers: readers.get(it.number) ?? [] } : it));
  const view = channel.state.view();
  const others = [
    ...(view.everUnder("committees").length > 0
      ? await (await import("./council-turns.ts")).councilTurns(channel)
      : []),
    ...(view.list("pipelines").length > 0
      ? await (await import("./stage-turns.ts")).stageTurns(messages)
      : []),
  ];
  return { plan: plan({ board, pulls, messages: open, asked, parked, others }), messages, board, pulls };
}

/** All that a fresh agent needs in order to take the action. No text of a thread is in it. */
export async function promptFor(
  channel: Channel,
  { role, number, why }: Action,
  who: string,
): Promise<string> {
  const text = await textFor(channel, role);
  const hasRole = findParticipant(channel.manifest, who)?.loopRoles.some((each) => each === role);
  const flags = hasRole ? `--as ${who} --role ${role}` : `--as ${who}`;
  return renderMarkdown(template, { who, role, number, why, flags, text: text.trim() }).trim();
}

/** What a run in this role is told to do, as it was approved. */
export async function textFor(channel: Channel, role: Action["role"]): Promise<string> {
  if (role === "recipient" || role === "steward") return messageText;
  if (role === "member") return memberText;
  if (role === "owner") return ownerText;
  const file = channel.authority.files.find(({ path, inForce }) => path === roleFileOf(role) && inForce);
  if (!file) return ROLE_TEXTS[role];
  const text =
    file.sealedIn === null
      ? (await import("../authority/approved.ts")).approvedTexts(channel).get(file.path)
      : sealedText(channel, file.digest);
  return screen(bodyOf(text ?? ""), { quotesAsData: false }).text;
}
