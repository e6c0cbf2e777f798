import * as v from "valibot";
import type { Protection } from "../forge.ts";
import { segment } from "../remote/api.ts";
import type { Client } from "./client.ts";

export async function protection(client: Client, branch: string): Promise<Protection> {
  const Branch = v.object({
    protected: v.boolean(),
    required_approvals: v.number(),
    enable_status_check: v.boolean(),
    status_check_contexts: v.nullable(v.array(v.string()), []),
  });
  const found = await client.find("/branches", segment(branch), Branch);
  return {
    protected: found?.protected ?? false,
    approvals: found?.required_approvals ?? 0,
    checks: found?.enable_status_check ? found.status_check_contexts : [],
  };
}
