import type { Channel } from "../authority/channel.ts";
import { sealedText } from "../authority/sealed-text.ts";
import { bodyOf } from "../channel/front-matter.ts";
import { type LoopRole, roleFileOf } from "../channel/loop-roles.ts";
import { renderMarkdown } from "../channel/render.ts";
import { openDesk } from "../loop/board.ts";
import { type Plan, plan } from "../loop/plan.ts";
import { ROLE_TEXTS } from "../loop/role-texts.ts";
import template from "../loop/templates/prompt.md?raw";
import type { Action } from "../loop/turn.ts";
import { unrepliedIn } from "../messages/asking-back.ts";
import { type Open, SHELVES } from "../messages/catalogue.ts";
import { Messages } from "../messages/messages.ts";
import { screen } from "../text/screen.ts";
import messageText from "./message-prompt.md?raw";

/** Reads the channel, and changes nothing. */
export async function next(channel: Channel): Promise<Plan> {
  const messages = await Messages.open(channel);
  const desk = await openDesk(channel, messages.forge, messages.threads);
  const pulls =
    desk.board.pulls.length > 0 ? await (await import("../loop/dossier.ts")).openDossiers(desk) : [];

  // A decision's answer is in a slot, so its card may not know that it has ended. Asking back hands it over.
  const [readers, asked] = [new Map<number, string[]>(), new Set<string>()];
  for (const number of messages.shelf(SHELVES.openDecisions).numbers) {
    const read = await messages.get(number);
    if (read?.standing.ended) readers.set(number, []);
    if (!read?.asked || read.standing.ended) continue;
    asked.add(read.asked.question.id.replace(/\.\d$/, ""));
    if (unrepliedIn(read) !== null) readers.set(number, [read.asked.question.asker]);
  }
  const open = messages
    .allOpen()
    .map((it): Open => (readers.has(it.number) ? { ...it, readers: readers.get(it.number) ?? [] } : it));
  return plan({ board: desk.board, pulls, messages: open, asked });
}

/** All that a fresh agent needs in order to take the action. No text of a thread is in it. */
export async function promptFor(
  channel: Channel,
  { role, number, why }: Action,
  who: string,
): Promise<string> {
  const ofMessages = role === "recipient" || role === "steward";
  const text = ofMessages ? messageText : await roleText(channel, role);
  const named =
    ofMessages || !channel.manifest.participants.some((it) => it.id === who && it.loopRoles.includes(role));
  const flags = named ? `--as ${who}` : `--as ${who} --role ${role}`;
  return renderMarkdown(template, { who, role, number, why, flags, text: text.trim() }).trim();
}

async function roleText(channel: Channel, role: LoopRole): Promise<string> {
  const file = channel.authority.files.find(({ path, inForce }) => path === roleFileOf(role) && inForce);
  if (!file) return ROLE_TEXTS[role];
  const text =
    file.sealedIn === null
      ? (await import("../authority/approved.ts")).approvedTexts(channel).get(file.path)
      : sealedText(channel, file.digest);
  return screen(bodyOf(text ?? ""), { quotesAsData: false }).text;
}
