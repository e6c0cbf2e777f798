import * as v from "valibot";
import type { Closing, Comment, ListChange, Thread, ThreadDraft } from "../forge.ts";
import { noSuchThread } from "../refusals.ts";
import { shaped } from "../remote/api.ts";
import { account, instant } from "../remote/service.ts";
import type { Client } from "./client.ts";
import { Names } from "./labels.ts";
import { closingOf, readNumbered } from "./threads.ts";

const GONE = [404, 410];
/** How many threads a lagging list is taken to lack, at most. */
const UNLISTED = 25;
const NEWEST_FIRST = "sort=created&direction=desc&per_page=100";

const Assigned = v.object({ assignees: v.nullish(v.array(account), []) });
const text = v.nullish(v.string(), "");
const CommentItem = v.object({
  url: v.string(),
  issue_url: v.string(),
  body: text,
  user: account,
  created_at: instant,
});

/** What the replies for a new issue and for a new pull request have in common. */
export const Opened = v.pipe(
  v.object({
    ...Assigned.entries,
    number: v.number(),
    title: v.string(),
    body: text,
    user: account,
    labels: Names,
    created_at: instant,
    html_url: v.string(),
  }),
  v.transform(
    ({ user, created_at, html_url, ...same }): Thread => ({
      ...same,
      kind: "issue",
      author: user,
      editors: [],
      createdAt: created_at,
      state: "open",
      closedAs: null,
      url: html_url,
      comments: [],
    }),
  ),
);

export async function createIssue(
  { api, root }: Client,
  { title, body, labels }: ThreadDraft,
): Promise<Thread> {
  return shaped(Opened, (await api.create({ path: `${root}/issues`, body: { title, body, labels } })).body);
}

export async function createComment({ api, root }: Client, number: number, body: string): Promise<Comment> {
  const reply = await api.create({
    path: `${root}/issues/${number}/comments`,
    body: { body },
    answers: GONE,
  });
  if (GONE.includes(reply.status)) throw noSuchThread(number);
  return commentOf(shaped(CommentItem, reply.body));
}

/** An id has 64 bits, which a JSON number loses. The address has it as text. */
function commentOf({ url, user, body, created_at }: v.InferOutput<typeof CommentItem>): Comment {
  return { id: url.split("/").at(-1) ?? "", author: user, editors: [], body, createdAt: created_at };
}

/** A list may trail a write, so the numbers after its end are asked for one by one. */
export async function newest(client: Client, first: number): Promise<Thread[]> {
  const { body } = await client.api.read({ path: `${client.root}/issues?state=all&${NEWEST_FIRST}` });
  const kinds = shaped(v.array(v.object({ pull_request: v.optional(v.unknown()) })), body);
  const listed = shaped(v.array(Opened), body).map(
    (thread, index): Thread => ({
      ...thread,
      editors: null,
      kind: kinds[index]?.pull_request ? "pull" : "issue",
    }),
  );
  const next = Math.max(first, ...listed.map(({ number }) => number + 1));
  const { threads } = await readNumbered(
    client,
    Array.from({ length: UNLISTED }, (_, step) => next + step),
  );
  return [...listed, ...threads];
}

/** From both interfaces, since either may trail the other. */
export async function lastComments(client: Client, number: number): Promise<Comment[]> {
  const { body } = await client.api.read({ path: `${client.root}/issues/comments?${NEWEST_FIRST}` });
  const listed = shaped(v.array(CommentItem), body).filter(({ issue_url }) =>
    issue_url.endsWith(`/${number}`),
  );
  const [read] = (await readNumbered(client, [number])).threads;
  return [...(read?.comments ?? []), ...listed.map((item) => ({ ...commentOf(item), editors: null }))];
}

export async function assign(
  { api, root }: Client,
  thread: Thread,
  { add = [], remove = [] }: ListChange,
): Promise<string[]> {
  let { assignees } = thread;
  for (const [method, logins] of [
    ["DELETE", remove],
    ["POST", add],
  ] as const) {
    if (logins.length === 0) continue;
    const call = { method, path: `${root}/issues/${thread.number}/assignees`, body: { assignees: logins } };
    assignees = shaped(Assigned, (await api.change(call)).body).assignees;
  }
  return assignees;
}

export async function close({ api, root }: Client, thread: Thread, as: Closing): Promise<Closing | null> {
  if (thread.state === "closed") return thread.closedAs;
  if (thread.kind === "pull") {
    await api.change({ method: "PATCH", path: `${root}/pulls/${thread.number}`, body: { state: "closed" } });
    return "not-planned";
  }
  const body = { state: "closed", state_reason: as.replace("-", "_") };
  const reply = await api.change({ method: "PATCH", path: `${root}/issues/${thread.number}`, body });
  return closingOf(shaped(v.object({ state_reason: v.nullish(v.string()) }), reply.body).state_reason);
}
