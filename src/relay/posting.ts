import { posix } from "node:path";
import { leaksIn } from "../channel/disclosure.ts";
import { findParticipant, type Manifest } from "../channel/manifest.ts";
import { leadingKeyword } from "../channel/message/comment.ts";
import type { MessageDraft } from "../channel/message/compose.ts";
import { type Participant, usesFiles } from "../channel/participant.ts";
import { noteOn } from "../loop/show.ts";
import { Refused, Unusable } from "../machine/errors.ts";
import { toText } from "../machine/files.ts";
import { partiesTo } from "../messages/judge.ts";
import { Messages } from "../messages/messages.ts";
import { replyTo } from "../messages/reply.ts";
import { approversFor, phraseFrom, sendMessage, sentOnce } from "../messages/send.ts";
import { screenLine } from "../text/screen.ts";
import { commentedAs } from "./catalogue.ts";
import { RELAYED } from "./deliveries.ts";
import type { Duty } from "./duty.ts";
import { type Letter, partiesIn } from "./letter.ts";
import type { Posted } from "./outbox.ts";

/** Makes a message or a reply of a letter, unless that was done before. Returns the thread. */
export async function post(
  { channel, steward }: Duty,
  { key, path }: Posted,
  written: Letter,
): Promise<number> {
  // What its sender cannot do on the forge, the relay does for it.
  const letter = { ...written, from: { ...written.from, cannot: [] } };
  const messages = await Messages.open(channel, steward);
  await messages.recall();
  const once = `relay/${key}`;
  const earlier = commentedAs(messages, key) ?? sentOnce(messages, letter.from.id, once)?.number;
  if (earlier !== undefined) return earlier;

  const asks = letter.type !== "reply" ? [] : letter.re === null ? asksOf(messages, letter) : [letter.re];
  const [ask] = asks;
  const text = `${letter.body}\n\nRelayed-File: ${key}`;
  if (ask !== undefined && asks.length === 1 && (await answer(messages, letter, ask, text))) return ask;
  const draft = draftOf(letter, path, letter.re === null ? asks.slice(0, 20) : [letter.re]);
  return (await sendMessage(channel, draft, { once, force: true })).number;
}

/** Tells a file's sender, or else the approvers, why it stays where it is. */
export async function reportUnread(
  { channel, steward }: Duty,
  file: Posted,
  why: string,
  author?: string,
): Promise<number> {
  const { manifest } = channel;
  const sender = (author && findParticipant(manifest, author)) || senderOf(manifest, file);
  const to = sender ? [sender] : approversFor(channel, steward);
  const whole = screenLine(`${file.path} was not relayed. ${why}`).text;
  const said =
    leaksIn(manifest, whole).length > 0
      ? "A file was not relayed, since its name or a party's may not be told."
      : whole;
  const sections = [
    { heading: "Report", text: `${said}\n\nIt stays where it is. Mend it, or send it under a new name.` },
  ];
  const draft = {
    from: steward,
    to: to.length > 0 ? to : [steward],
    phrase: "A relay file could not be read",
    sections,
  };
  return (
    await sendMessage(channel, { ...draft, type: "report" }, { once: `unread/${file.key}`, force: true })
  ).number;
}

/** The fault lies with what was written, and trying again would change nothing. */
export function isSendersFault(error: unknown): error is Refused | Unusable {
  const codes =
    /^(bad-(letter|file|message|front-matter)|not-(utf8|a-task)|too-large|credential|untellable|no-such-thread|comment-limit|out-of-turn|empty.*)$/;
  return (error instanceof Refused || error instanceof Unusable) && codes.test(error.code);
}

function senderOf(manifest: Manifest, { path, bytes }: Posted): Participant | undefined {
  const named = findParticipant(manifest, partiesIn(toText(bytes ?? Buffer.alloc(0)))?.from ?? "");
  const name = `-${posix
    .basename(path)
    .toLowerCase()
    .replace(/\.\w+$/, "")}-`;
  const place = ({ id }: Participant): number => name.indexOf(`-${id}-`);
  const inName = manifest.participants.filter((each) => usesFiles(each) && place(each) >= 0);
  return named ?? inName.sort((a, b) => place(a) - place(b) || b.id.length - a.id.length)[0];
}

/** What a reply that names no thread could be answering. */
function asksOf(messages: Messages, { from, to }: Letter): number[] {
  const asked = messages
    .inbox(from.id)
    .cards.filter((card) => card.type !== "report" && to.some(({ id }) => id === card.from));
  return asked.map(({ number }) => number);
}

/** False if a comment there would go unread, so that it has to be a new message. */
async function answer(
  messages: Messages,
  { from, to, body }: Letter,
  number: number,
  text: string,
): Promise<boolean> {
  const { channel } = messages;
  const read = await messages.get(number);
  if (!read) {
    await noteOn(channel, from, number, text);
    return true;
  }
  const { standing, message, quarantine } = read;
  const others = partiesTo(read).filter(({ id }) => id !== from.id);
  const { keyword } = leadingKeyword(body);
  const heard = !standing.ended || (keyword === null && others.every(usesFiles));
  if (!heard || quarantine !== null || !to.some((each) => others.includes(each))) return false;
  const ending = message.type === "report" ? "ACK" : "DONE";
  await replyTo(channel, from, number, {
    text,
    keyword: keyword ?? (standing.waitingOn.includes(from.id) ? ending : undefined),
  });
  return true;
}

function draftOf({ from, to, type, body }: Letter, path: string, re: number[]): MessageDraft {
  const text = body || "(It has no content.)";
  const opening = text.split("\n").find((line) => /^[^#|`~]*[\p{L}\p{N}]/u.test(line)) ?? type;
  const common = {
    from,
    to,
    phrase: phraseFrom(opening.replace(/^[\s>*-]+/, "")),
    re: re.map((number) => `#${number}`),
    extra: [{ heading: RELAYED, text: `${type}, from ${posix.basename(path)}` }],
  };
  if (type !== "task") return { ...common, type: "report", sections: [{ heading: "Report", text }] };
  const sections = [
    { heading: "Ask", text },
    { heading: "Why", text: "It came by the relay, with no reason apart from the ask." },
    { heading: "Done when", text: "You have replied." },
  ];
  return { ...common, type: "request", sections };
}
