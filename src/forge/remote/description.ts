import * as v from "valibot";
import type { Description } from "../forge.ts";
import { type Api, shaped } from "./api.ts";
import { account } from "./service.ts";

const Repository = v.object({
  private: v.boolean(),
  default_branch: v.string(),
  clone_url: v.string(),
  permissions: v.optional(v.object({ admin: v.boolean(), push: v.boolean(), pull: v.boolean() })),
});

/** GitHub and Gitea describe a repository alike. */
export async function describe(api: Api, root: string): Promise<Description> {
  const { permissions: may, ...repository } = shaped(Repository, (await api.read({ path: root })).body);
  // An app's token belongs to no user, and a narrow one may not ask whose it is.
  const user = await api.read({ path: "/user", answers: [403] });
  return {
    public: !repository.private,
    defaultBranch: repository.default_branch,
    account: user.status === 403 ? null : shaped(account, user.body),
    rights: may?.admin ? "admin" : may?.push ? "write" : may?.pull ? "read" : null,
    cloneUrl: repository.clone_url,
  };
}
