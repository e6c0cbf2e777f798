import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import type { Session } from "./session.ts";

export type Program = CommandUnknownOpts;

interface CommandModule {
  group: string;
  names: string[];
  load(): Promise<{ define(program: Program, session: Session): void }>;
}

const SETUP = "Setting up";
const PLUGGING = "Connecting and running agents";
const MESSAGES = "Messages";
const AGENTS = "Asking what is allowed";
const LOOP = "The work loop";
const TRUST = "Earning trust";
const COUNCIL = "Committees and rulings";
const RELAY = "Files, knowledge and pipelines";
const APPROVERS = "For approvers";
const STEWARDS = "For stewards and auditors";

/** A run loads only the module that holds its command. */
export const COMMANDS: CommandModule[] = [
  { group: SETUP, names: ["demo"], load: () => import("./commands/demo.ts") },
  { group: SETUP, names: ["init"], load: () => import("./commands/init.ts") },
  { group: SETUP, names: ["lint"], load: () => import("./commands/lint.ts") },
  { group: SETUP, names: ["labels"], load: () => import("./commands/labels.ts") },
  { group: SETUP, names: ["import"], load: () => import("./commands/import.ts") },
  { group: SETUP, names: ["doctor"], load: () => import("./commands/doctor.ts") },
  { group: PLUGGING, names: ["connect"], load: () => import("./commands/connect.ts") },
  { group: PLUGGING, names: ["mcp"], load: () => import("./commands/mcp.ts") },
  { group: PLUGGING, names: ["hook"], load: () => import("./commands/hook.ts") },
  { group: PLUGGING, names: ["cycle", "halt"], load: () => import("./commands/cycle.ts") },
  { group: PLUGGING, names: ["run"], load: () => import("./commands/run.ts") },
  { group: MESSAGES, names: ["inbox", "show"], load: () => import("./commands/inbox.ts") },
  { group: MESSAGES, names: ["send"], load: () => import("./commands/send.ts") },
  { group: MESSAGES, names: ["reply"], load: () => import("./commands/reply.ts") },
  { group: MESSAGES, names: ["check"], load: () => import("./commands/check.ts") },
  { group: AGENTS, names: ["brief"], load: () => import("./commands/brief.ts") },
  { group: AGENTS, names: ["may"], load: () => import("./commands/may.ts") },
  { group: AGENTS, names: ["rules"], load: () => import("./commands/rules.ts") },
  {
    group: AGENTS,
    names: ["ask", "answer", "wait", "withdraw", "report"],
    load: () => import("./commands/ask.ts"),
  },
  { group: AGENTS, names: ["propose"], load: () => import("./commands/propose.ts") },
  { group: LOOP, names: ["loop"], load: () => import("./commands/loop.ts") },
  { group: LOOP, names: ["task"], load: () => import("./commands/task.ts") },
  { group: LOOP, names: ["next"], load: () => import("./commands/next.ts") },
  { group: LOOP, names: ["claim", "renew", "release"], load: () => import("./commands/claim.ts") },
  { group: LOOP, names: ["submit", "review", "merge", "janitor"], load: () => import("./commands/pulls.ts") },
  { group: TRUST, names: ["onboard", "tier"], load: () => import("./commands/onboard.ts") },
  { group: TRUST, names: ["trial", "ledger"], load: () => import("./commands/ledger.ts") },
  { group: TRUST, names: ["verify"], load: () => import("./commands/verify.ts") },
  { group: TRUST, names: ["bridge", "term"], load: () => import("./commands/bridge.ts") },
  { group: COUNCIL, names: ["route", "ratify", "governance"], load: () => import("./commands/ratify.ts") },
  { group: COUNCIL, names: ["committee"], load: () => import("./commands/committee.ts") },
  { group: COUNCIL, names: ["rulings"], load: () => import("./commands/rulings.ts") },
  { group: RELAY, names: ["relay"], load: () => import("./commands/relay.ts") },
  { group: RELAY, names: ["knowledge"], load: () => import("./commands/knowledge.ts") },
  { group: RELAY, names: ["pipeline"], load: () => import("./commands/pipeline.ts") },
  { group: APPROVERS, names: ["decide"], load: () => import("./commands/decide.ts") },
  { group: APPROVERS, names: ["pair"], load: () => import("./commands/pair.ts") },
  { group: APPROVERS, names: ["serve", "enrol"], load: () => import("./commands/serve.ts") },
  { group: APPROVERS, names: ["approve"], load: () => import("./commands/approve.ts") },
  { group: APPROVERS, names: ["key"], load: () => import("./commands/key.ts") },
  { group: APPROVERS, names: ["recover"], load: () => import("./commands/recover.ts") },
  { group: STEWARDS, names: ["sweep"], load: () => import("./commands/sweep.ts") },
  { group: STEWARDS, names: ["dispatch"], load: () => import("./commands/dispatch.ts") },
  { group: STEWARDS, names: ["audit"], load: () => import("./commands/audit.ts") },
  { group: STEWARDS, names: ["why"], load: () => import("./commands/why.ts") },
];
