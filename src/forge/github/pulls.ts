import * as v from "valibot";
import type { Check, Merge, Pull, PullDraft, Review, ReviewDraft, Thread } from "../forge.ts";
import { conflictWith, methodAmong, settledMerge } from "../merging.ts";
import { noSuchPull } from "../refusals.ts";
import { complaintIn, segment, shaped } from "../remote/api.ts";
import { once } from "../remote/once.ts";
import { postReview } from "../remote/review.ts";
import { account } from "../remote/service.ts";
import type { Client } from "./client.ts";
import { Opened } from "./issues.ts";

const EVENTS = { approve: "APPROVE", "request-changes": "REQUEST_CHANGES", comment: "COMMENT" } as const;
const VERDICTS = new Map<string, Review["verdict"]>([
  ["APPROVED", "approve"],
  ["CHANGES_REQUESTED", "request-changes"],
  ["COMMENTED", "comment"],
]);
/** The conclusions that satisfy a required check. */
const PASSING = ["success", "neutral", "skipped"];

const Standing = v.object({
  mergeCommitAllowed: v.boolean(),
  squashMergeAllowed: v.boolean(),
  rebaseMergeAllowed: v.boolean(),
  pullRequest: v.nullable(
    v.object({
      state: v.pipe(v.string(), v.toLowerCase(), v.picklist(["open", "closed", "merged"])),
      head: v.string(),
      base: v.string(),
      commit: v.string(),
      fork: v.boolean(),
      draft: v.boolean(),
      mergeable: v.string(),
      mergeCommit: v.nullable(v.object({ oid: v.string() })),
    }),
  ),
});
const ReviewItem = v.object({
  node_id: v.string(),
  user: account,
  body: v.string(),
  state: v.string(),
  commit_id: v.nullable(v.string()),
});

export async function createPull(
  { api, root }: Client,
  { title, body, head, base }: PullDraft,
): Promise<Thread> {
  const reply = await api.create({ path: `${root}/pulls`, body: { title, body, head, base } });
  const pull = { head, base, fork: false, draft: false, merged: false };
  return { ...shaped(Opened, reply.body), kind: "pull", pull };
}

export async function openPullBetween(
  { api, root, owner }: Client,
  { head, base }: Pick<PullDraft, "head" | "base">,
): Promise<number | null> {
  const query = new URLSearchParams({ state: "open", head: `${owner}:${head}`, base });
  const { body } = await api.read({ path: `${root}/pulls?${query}` });
  return shaped(v.array(v.object({ number: v.number() })), body)[0]?.number ?? null;
}

export async function pull(client: Client, number: number): Promise<Pull | null> {
  const { pullRequest } = await standingOf(client, number);
  if (!pullRequest) return null;
  const { state, head, base, commit, fork, draft } = pullRequest;
  return { number, head, base, fork, draft, commit, state };
}

export function createReview({ api, root }: Client, number: number, draft: ReviewDraft): Promise<Review> {
  return postReview(api, `${root}/pulls/${number}/reviews`, draft, { events: EVENTS, id: "node_id" });
}

export async function reviews(client: Client, number: number): Promise<Review[]> {
  if (!(await pull(client, number))) throw noSuchPull(number);
  const listed = await client.api.list(
    `${client.root}/pulls/${number}/reviews?per_page=100`,
    v.array(ReviewItem),
  );
  return listed.flatMap(({ node_id: id, user: author, body, state, commit_id: commit }) => {
    const verdict = VERDICTS.get(state);
    return verdict && commit ? { commit, verdict, body, id, author } : [];
  });
}

/** GitHub has two systems, check runs and commit statuses, and a repository may use both. */
export async function checks({ api, root }: Client, commit: string): Promise<Check[]> {
  const path = `${root}/commits/${segment(commit)}`;
  const Run = v.object({ name: v.string(), conclusion: v.nullable(v.string()) });
  const Status = v.object({ context: v.string(), state: v.string() });
  const runs = await api.list(
    `${path}/check-runs?filter=latest&per_page=100`,
    v.pipe(
      v.object({ check_runs: v.array(Run) }),
      v.transform((page) => page.check_runs),
    ),
  );
  const statuses = await api.list(
    `${path}/status?per_page=100`,
    v.pipe(
      v.object({ statuses: v.array(Status) }),
      v.transform((page) => page.statuses),
    ),
  );
  const stateOf = (result: string): Check["state"] =>
    result === "pending" ? "pending" : PASSING.includes(result) ? "passed" : "failed";
  return [
    ...runs.map(({ name, conclusion }) => ({ name, state: stateOf(conclusion ?? "pending") })),
    ...statuses.map(({ context, state }) => ({ name: context, state: stateOf(state) })),
  ];
}

export async function merge(
  client: Client,
  number: number,
  { commit, title }: { commit: string; title: string },
): Promise<Merge> {
  const look = async (): Promise<Merge | undefined> =>
    settledIn(await standingOf(client, number), number, commit);
  const before = await standingOf(client, number);
  const method = methodAmong({
    merge: before.mergeCommitAllowed,
    squash: before.squashMergeAllowed,
    rebase: before.rebaseMergeAllowed,
  });
  const write = async (): Promise<Merge> => {
    const reply = await client.api.create({
      method: "PUT",
      path: `${client.root}/pulls/${number}/merge`,
      body: { sha: commit, commit_title: title, merge_method: method },
      answers: [405, 409],
    });
    if (reply.status === 200)
      return { outcome: "merged", commit: shaped(v.object({ sha: v.string() }), reply.body).sha };
    return (await look()) ?? { outcome: reply.status === 409 ? "moved" : "blocked", why: complaintIn(reply) };
  };
  return settledIn(before, number, commit) ?? once(write, look);
}

function settledIn(
  { pullRequest }: v.InferOutput<typeof Standing>,
  number: number,
  commit: string,
): Merge | undefined {
  if (!pullRequest) throw noSuchPull(number);
  const settled = settledMerge({ ...pullRequest, number }, pullRequest.mergeCommit?.oid ?? null, commit);
  return settled ?? (pullRequest.mergeable === "CONFLICTING" ? conflictWith(pullRequest.base) : undefined);
}

/** By GraphQL, since newer versions of the REST interface drop the merge commit. */
function standingOf(client: Client, number: number): Promise<v.InferOutput<typeof Standing>> {
  const fields = `mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed pullRequest(number: $number) {
    state head: headRefName base: baseRefName commit: headRefOid fork: isCrossRepository draft: isDraft
    mergeable mergeCommit { oid } }`;
  return client.ask(
    Standing,
    { fields, declared: "$number: Int!" },
    { number: Math.min(number, 2 ** 31 - 1) },
  );
}
