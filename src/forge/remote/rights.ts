import * as v from "valibot";
import type { Rights } from "../forge.ts";
import { type Api, segment, shaped } from "./api.ts";

/** GitHub and Gitea answer this alike. Null if this token may not ask, or the account is unknown. */
export async function rightsOf(api: Api, root: string, login: string): Promise<Rights | null> {
  const reply = await api.read({
    path: `${root}/collaborators/${segment(login)}/permission`,
    answers: [403, 404],
  });
  if (reply.status !== 200) return null;
  const { permission } = shaped(v.object({ permission: v.string() }), reply.body);
  return permission === "owner"
    ? "admin"
    : ((["admin", "write", "read", "none"] as const).find((it) => it === permission) ?? null);
}
