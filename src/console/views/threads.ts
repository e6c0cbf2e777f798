import { openDesk } from "../../loop/board.ts";
import { SHELVES } from "../../loop/catalogue.ts";
import type { ShownWork } from "../../loop/show.ts";
import { showWork } from "../../loop/show.ts";
import { Messages } from "../../messages/messages.ts";
import type { ShownMessage } from "../../messages/show.ts";
import { presentMessage } from "../../messages/show.ts";
import type { Summary } from "../../messages/summary.ts";
import { summarise } from "../../messages/summary.ts";
import type { Seat } from "../sign-in.ts";
import { limitIn, line, numberIn, type Query } from "./query.ts";

export interface ThreadList {
  /** Newest first. An issue or a pull request has no `message`. */
  threads: { number: number; title: string; kind: string; state: string; message: Summary | null }[];
  total: number;
  /** Whom the approver can write to. */
  people: { id: string; name: string }[];
}

export type OneThread = { message: ShownMessage } | { work: ShownWork };

export async function threads({ channel, approver }: Seat, query: Query): Promise<ThreadList> {
  const messages = await Messages.open(channel);
  const limit = limitIn(query);
  const { catalogue } = await openDesk(channel, messages.forge, messages.threads);
  const own = query.whose === "mine" && messages.inbox(approver.id, limit);
  const { numbers, total } = own
    ? { numbers: own.cards.map(({ number }) => number), total: own.total }
    : messages.threads.shelf(catalogue, SHELVES.all, limit);
  const listed: ThreadList["threads"] = [];
  for (const { number, title, kind, state } of numbers.flatMap((it) => messages.thread(it) ?? [])) {
    const read = await messages.get(number);
    listed.push({ number, title: line(title), kind, state, message: read && summarise(messages, read) });
  }
  const people = channel.manifest.participants.filter(({ id }) => id !== approver.id);
  return { threads: listed, total, people: people.map(({ id, name }) => ({ id, name: line(name) })) };
}

export async function thread({ channel }: Seat, query: Query): Promise<OneThread> {
  const messages = await Messages.open(channel);
  const read = await messages.get(numberIn(query));
  return read
    ? { message: presentMessage(messages, read) }
    : { work: await showWork(channel, numberIn(query)) };
}
