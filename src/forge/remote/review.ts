import * as v from "valibot";
import type { Review, ReviewDraft } from "../forge.ts";
import { type Api, shaped } from "./api.ts";
import { account } from "./service.ts";

/** GitHub and Gitea take a review alike, but for the names of its events and the field that is its id. */
export async function postReview(
  api: Api,
  path: string,
  draft: ReviewDraft,
  dialect: { events: Record<Review["verdict"], string>; id: "id" | "node_id" },
): Promise<Review> {
  const { commit, verdict, body } = draft;
  const reply = await api.create({
    path,
    body: { commit_id: commit, event: dialect.events[verdict], body },
    answers: verdict === "comment" ? [] : [422],
  });
  // That is the answer to an account that judges its own pull request. Any other cause fails again.
  if (reply.status === 422) return postReview(api, path, { ...draft, verdict: "comment" }, dialect);
  const made = shaped(v.looseObject({ user: account }), reply.body);
  return {
    ...draft,
    id: `${shaped(v.union([v.string(), v.number()]), made[dialect.id])}`,
    author: made.user,
  };
}
