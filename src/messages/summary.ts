import type { Authority, Proof } from "../authority/authority.ts";
import type { Message } from "../channel/message/parse.ts";
import type { MessageType } from "../channel/message/types.ts";
import { BODY_LIMIT, TITLE_LIMIT } from "../forge/forge.ts";
import { screen, screenLine } from "../text/screen.ts";
import { isPast } from "../text/time.ts";
import { isHigh, SHELVES } from "./catalogue.ts";
import type { Messages, MessageThread } from "./messages.ts";
import type { MessageState } from "./state.ts";

export type Flag =
  | "malformed"
  | "hidden-text"
  | "stale-basis"
  | "unverified"
  | "overdue"
  | "unadopted"
  | "reaches-nobody"
  | "edited"
  | "too-long";

/** A message as lists show it. All its text is screened. */
export interface Summary {
  number: number;
  type: MessageType | null;
  title: string;
  from: string | null;
  to: string[];
  proof: Proof;
  flags: Flag[];
  state: MessageState;
  high: boolean;
  due: string | null;
  url: string;
  /** A decision's id. */
  id?: string;
  /** Why it is only data. */
  quarantine?: string;
}

export function summarise(messages: Messages, read: MessageThread): Summary {
  const { thread, message, standing, sender, asked, quarantine } = read;
  const { authority, manifest, host } = messages.channel;
  const title = screenLine(thread.title.slice(0, 2 * TITLE_LIMIT));
  const raised: Record<Flag, boolean> = {
    malformed: problemsOf(read).length > 0,
    "hidden-text": title.hidden.length > 0 || screen(cut(read.text)).hidden.length > 0,
    "stale-basis": staleBasis(authority, message).length > 0,
    unverified: sender?.tier === "restricted",
    overdue: !standing.ended && message.due !== null && isPast(message.due, manifest.timezone, host.now()),
    unadopted: sender !== undefined && messages.shelf(SHELVES.notices(sender.id), 1).total > 0,
    "reaches-nobody": message.to.length === 0,
    edited: asked?.edited === true,
    "too-long": cut(read.text) !== read.text,
  };
  return {
    number: thread.number,
    type: message.type,
    title: title.text,
    from: message.from,
    to: message.to,
    proof: read.proof,
    flags: (Object.keys(raised) as Flag[]).filter((flag) => raised[flag]),
    state: standing.state,
    high: isHigh(read),
    due: message.due,
    url: thread.url,
    ...(asked && { id: asked.question.id }),
    ...(quarantine !== null && { quarantine: screenLine(quarantine).text }),
  };
}

export function problemsOf({ message, asked }: MessageThread): string[] {
  return [...message.problems, ...(asked?.problems ?? [])];
}

/** One sentence for each file of the Basis that is not in force at the version cited. */
export function staleBasis({ files }: Authority, { basis }: Message): string[] {
  return basis.flatMap(({ path, version }) => {
    const current = files.find((file) => file.inForce && (file.path === path || file.id === path));
    if (current?.version === version) return [];
    const cited = `${screenLine(path).text}@${version}`;
    return current
      ? `${cited} is not the version in force, which is ${current.version}.`
      : `${cited} is not in force.`;
  });
}

/** At most as many characters as a body may have. */
export function cut(text: string): string {
  return text.length <= BODY_LIMIT ? text : [...text.slice(0, 2 * BODY_LIMIT)].slice(0, BODY_LIMIT).join("");
}
