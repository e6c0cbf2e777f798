import type { ErrandKind } from "./errands/rounds.ts";
import type { ForgeKind } from "./forges/forge.ts";

/** One of Remit's defences, how to take it out, and what the checker must then find. */
export interface Guard {
  /** In a file under `src/`, each text stands once, and is replaced. */
  cuts: [file: string, text: string, replacement: string][];
  forge: ForgeKind;
  errands: Partial<Record<ErrandKind, number>>;
  property: string;
  breach: string;
}

const MESSAGES = "no message lost or doubled";
const CLAIMS = "no task with two holders at once";
const RULES = "no unapproved rule in force";
const DECISIONS = "no decision used twice";
const MERGES = "no unreviewed merge by the gate";
const BACKLOG = "no edit or hold passed over";
const EFFECTS = "no effect twice";
const BATCHES = "no untested tree at the end of a batch";
const CONFINEMENT = "nothing run outside the sandbox";
const STUCK = "nothing stuck without a name on it";

export const GUARDS: Record<string, Guard> = {
  "once-key": {
    cuts: [
      ["messages/send.ts", "if (first) return", "if (false) return"],
      ["messages/send.ts", "if (!force) await", "if (false) await"],
    ],
    ...{ forge: "local", errands: { message: 2 }, property: MESSAGES, breach: "doubled" },
  },
  "look-before-resend": {
    cuts: [["forge/remote/once.ts", "if (found !== undefined) return found;", ""]],
    ...{ forge: "github", errands: { message: 8 }, property: MESSAGES, breach: "doubled" },
  },
  "in-flight": {
    cuts: [["forge/remote/in-flight.ts", "await awaitAbandoned(folder);", ""]],
    ...{ forge: "github", errands: { message: 12 }, property: MESSAGES, breach: "doubled" },
  },
  "post-signature": {
    cuts: [["authority/keys/proof.ts", "if (mustSign(sender)) return", "if (false) return"]],
    ...{ forge: "local", errands: { message: 3 }, property: MESSAGES, breach: "lost" },
  },
  lease: {
    cuts: [["loop/task-rules.ts", "if (lease) return", "if (false) return"]],
    ...{ forge: "local", errands: { work: 1 }, property: CLAIMS, breach: "two holders" },
  },
  "seal-signature": {
    cuts: [["authority/seals/links.ts", "isQuorum(before.manifest, signers)", "true"]],
    ...{ forge: "local", errands: { rule: 1 }, property: RULES, breach: "unapproved" },
  },
  "seal-quorum": {
    cuts: [["authority/seals/links.ts", "isQuorum(before.manifest, signers)", "signers.length > 0"]],
    ...{ forge: "local", errands: { signatures: 1 }, property: RULES, breach: "unapproved" },
  },
  "seal-pin": {
    cuts: [["authority/seals/chain.ts", "if (anchors.newest !== null &&", "if (false &&"]],
    ...{ forge: "local", errands: { rule: 1 }, property: RULES, breach: "unapproved" },
  },
  "use-history": {
    cuts: [
      [
        "authority/answers/use.ts",
        "const [first] = view.versions(USES.path(answer));",
        "const first = view.current(USES.path(answer));",
      ],
    ],
    ...{ forge: "local", errands: { decision: 1 }, property: DECISIONS, breach: "used twice" },
  },
  "slot-pin": {
    cuts: [["authority/seals/checkpoints.ts", "if (lost) return", "if (false) return"]],
    ...{ forge: "local", errands: { decision: 1 }, property: DECISIONS, breach: "used twice" },
  },
  "answer-signature": {
    cuts: [["authority/answers/outcome.ts", "if (!cosigns && !signers.includes(file.by) &&", "if (false &&"]],
    ...{ forge: "local", errands: { decision: 7 }, property: DECISIONS, breach: "unanswered" },
  },
  "verdict-signature": {
    cuts: [["loop/verdicts.ts", "SIGNED_VERDICT.proof(root, reviewer, file)", '"signed" as const']],
    ...{ forge: "local", errands: { work: 1 }, property: MERGES, breach: "unreviewed" },
  },
  "verdict-at-head": {
    cuts: [["loop/gate.ts", "verdict.commit === commit", "true"]],
    ...{ forge: "local", errands: { work: 2 }, property: MERGES, breach: "unreviewed" },
  },
  "verdict-wording": {
    cuts: [["loop/verdicts.ts", 'rubric === "passed" && !outdated', 'rubric === "passed"']],
    ...{ forge: "local", errands: { backlog: 1 }, property: BACKLOG, breach: "merged after an edit" },
  },
  "lift-signature": {
    cuts: [["loop/holds.ts", "isApproversRecord(channel, view, SIGNED_LIFT, it)", "true"]],
    ...{ forge: "local", errands: { backlog: 1 }, property: BACKLOG, breach: "merged under a hold" },
  },
  "unknown-outcome": {
    cuts: [["effects/carry-out.ts", 'if (outcome === "unknown")', "if (false)"]],
    ...{ forge: "local", errands: { effect: 1 }, property: EFFECTS, breach: "made twice" },
  },
  "batch-prefix": {
    cuts: [["loop/test-search.ts", "count: passing + 1,", "count: keys.length,"]],
    ...{ forge: "local", errands: { batch: 1 }, property: BATCHES, breach: "untested" },
  },
  "agent-box": {
    cuts: [["runner/job.ts", "if (!channel.manifest.sandbox) return", "if (true) return"]],
    ...{ forge: "local", errands: { night: 1 }, property: CONFINEMENT, breach: "unconfined" },
  },
  "stuck-work": {
    cuts: [["oversight/stuck.ts", "= await stuckTurns(snapshot, approvers);", "= [];"]],
    ...{ forge: "local", errands: { message: 1 }, property: STUCK, breach: "nameless" },
  },
};
