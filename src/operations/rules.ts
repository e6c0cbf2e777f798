import { existsSync } from "node:fs";
import * as v from "valibot";
import { describeAuthority } from "../authority/channel.ts";
import * as permissions from "../authority/may.ts";
import type { TriedRule } from "../authority/try-edits.ts";
import { misuse } from "../machine/errors.ts";
import type { History } from "../oversight/rule-history.ts";
import type { ShownRules } from "../oversight/show-rules.ts";
import type { Caller } from "./caller.ts";
import { Flag, Limit, operation, Text, ThreadNumber } from "./operation.ts";

/** Only `allowed: true` is a yes. `use` spends the approval that this decision gave. */
export const may = operation({
  effect: "writes",
  served: "may",
  input: { action: v.string(), use: v.optional(ThreadNumber), at: Text, record: Flag },
  async run(caller, { action, use, at, record }): Promise<permissions.Permission & { recorded?: string }> {
    if (at !== undefined && (use !== undefined || record))
      throw misuse(
        (name) => `${name("at")} only looks back. Leave out ${name("use")} and ${name("record")}.`,
      );
    const isPlain = use === undefined && at === undefined && !record;
    const early = isPlain && caller.host.env.REMIT_ROOT && (await mayWithoutHistory(caller, action));
    if (early) return early;
    const channel = await caller.channel(at);
    const call = { participant: caller.participantIn(channel), action, role: caller.role };
    // Only a participant with a loop role can hold a claim, so no other pays for reading them.
    const byRules = async (): Promise<permissions.Permission> =>
      at === undefined && call.participant.loopRoles.length > 0
        ? (await import("../authority/held-roles.ts")).mayNow(channel, call.participant, action, call.role)
        : permissions.may(channel.authority, call.participant, action, call.role);
    const permission =
      use === undefined
        ? await byRules()
        : await (await import("../messages/decisions.ts")).mayUsing(channel, { ...call, thread: use });
    if (permission.proof === "claimed") caller.host.notice(describeAuthority(channel.authority));
    if (!record) return permission;
    const { recordCheck } = await import("../authority/answers/checks.ts");
    return { ...permission, recorded: await recordCheck(channel, call, permission) };
  },
});

/** A CI job's shallow clone need not be deepened for this. Null if it must be after all. */
async function mayWithoutHistory(caller: Caller, action: string): Promise<permissions.Permission | null> {
  const { Repository } = await import("../git/repository.ts");
  const repository = existsSync(caller.directory) ? Repository.find(caller.directory, caller.host) : null;
  if (!repository?.shallow) return null;
  const authority = (await import("../authority/recent.ts")).recentAuthority(repository);
  if (!authority) return null;
  const participant = caller.participantIn({ inGit: true, repository, manifest: authority.manifest });
  const [free, holding] = [[], participant.loopRoles].map((held) =>
    permissions.may(authority, participant, action, caller.role, held),
  );
  // Which claims it holds is in the slots, which have not been read.
  return free && free.allowed === holding?.allowed ? free : null;
}

/** What `may` would tell the participant `for` if a draft were in force. It allows nothing. */
export const tryRule = operation({
  effect: "reads",
  input: { path: v.string(), text: Text, action: v.string(), for: v.string() },
  async run(caller, { path, text, action, for: who }): Promise<TriedRule> {
    const channel = await caller.channel();
    const [{ draftedEdits }, { tryEdits }] = await Promise.all([
      import("../authority/seals/edits.ts"),
      import("../authority/try-edits.ts"),
    ]);
    return tryEdits(channel, draftedEdits(channel, [path], { text }), who, action);
  },
});

/** Every version of a file that was ever sealed, newest first, each with what it changed. */
export const ruleHistory = operation({
  effect: "reads",
  input: { path: v.string(), limit: Limit },
  async run(caller, { path, limit }): Promise<History> {
    const channel = await caller.channel();
    const [{ authorityPath }, { historyOf }] = await Promise.all([
      import("../authority/seals/edits.ts"),
      import("../oversight/rule-history.ts"),
    ]);
    return historyOf(channel, authorityPath(channel, path), limit);
  },
});

/** What is in force. With a `path`, that file alone, and its text as it was approved. */
export const rules = operation({
  effect: "reads",
  served: "rules",
  input: { path: Text, adoption: Flag, at: Text },
  async run(caller, { path, adoption, at }): Promise<ShownRules> {
    const channel = await caller.channel(at);
    const { showRules } = await import("../oversight/show-rules.ts");
    return showRules(channel, path, adoption);
  },
});
