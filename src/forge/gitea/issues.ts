import * as v from "valibot";
import { Unusable } from "../../machine/errors.ts";
import type { Comment, ListChange, Thread, ThreadDraft } from "../forge.ts";
import { shaped } from "../remote/api.ts";
import { account, type Service } from "../remote/service.ts";
import type { Client } from "./client.ts";
import { idsOf } from "./labels.ts";
import { CommentItem, commentOf, IssueItem, threadOf } from "./threads.ts";

const TITLE_WIDTH = 255;

/** Gitea cuts a longer title without a word, which would break its signature. */
export function requireWhole(title: string): void {
  const width = [...title].reduce((sum, character) => sum + (character > "\xff" ? 2 : 1), 0);
  if (width <= TITLE_WIDTH) return;
  const limit = `Gitea keeps ${TITLE_WIDTH} characters of a title, and counts those beyond Latin-1 twice`;
  throw new Unusable("too-large", `The title is too long: ${limit}. Shorten it.`);
}

export async function createIssue(client: Client, { title, body, labels }: ThreadDraft): Promise<Thread> {
  requireWhole(title);
  const call = { path: `${client.root}/issues`, body: { title, body, labels: await idsOf(client, labels) } };
  return threadOf(shaped(IssueItem, (await client.api.create(call)).body), [], null);
}

export async function createComment({ api, root }: Client, number: number, body: string): Promise<Comment> {
  const reply = await api.create({ path: `${root}/issues/${number}/comments`, body: { body } });
  return commentOf(shaped(CommentItem, reply.body));
}

export async function newest(client: Client): ReturnType<Service["newest"]> {
  const items = await client.get("/issues?state=all&limit=50", v.array(IssueItem));
  return items.map((item) => ({ ...threadOf(item, [], null), kind: item.pull_request ? "pull" : "issue" }));
}

/** Gitea sets the whole list. Given a login that it cannot assign, it drops the others and answers 500. */
export async function assign(
  client: Client,
  { number }: Thread,
  { add = [], remove = [] }: ListChange,
): Promise<string[]> {
  const among = (logins: string[], login: string): boolean =>
    logins.some((each) => each.toLowerCase() === login.toLowerCase());
  const { assignees: now } = await client.get(`/issues/${number}`, IssueItem);
  const assignees = (await client.get("/assignees", v.array(account))).filter(
    (login) => among(add, login) || (among(now, login) && !among(remove, login)),
  );
  return (await edit(client, number, { assignees })).assignees;
}

/** Gitea does not record why. */
export async function close(client: Client, { number, state }: Thread): Promise<null> {
  if (state === "open") await edit(client, number, { state: "closed" });
  return null;
}

async function edit(
  { api, root }: Client,
  number: number,
  body: object,
): Promise<v.InferOutput<typeof IssueItem>> {
  return shaped(
    IssueItem,
    (await api.change({ method: "PATCH", path: `${root}/issues/${number}`, body })).body,
  );
}
