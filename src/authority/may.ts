import { posix } from "node:path";
import { type Act, callFault, covers, parseAct } from "../channel/grant.ts";
import type { Participant } from "../channel/participant.ts";
import type { Authority, Proof, RuleFile } from "./authority.ts";

export interface Reason {
  /** `deny` is an entry of `denies`; `refuse` is any other no; `note` decides nothing. */
  effect: "allow" | "deny" | "refuse" | "note";
  text: string;
  file?: string;
  version?: number;
  entry?: string;
  approver?: string;
  decision?: number;
}

export interface Permission {
  allowed: boolean;
  proof: Proof;
  reasons: Reason[];
}

/** May this participant do this? Nothing but the authority in force is an input. */
export function may(authority: Authority, participant: Participant, written: string): Permission {
  const reasons = reasonsFor(authority, participant, written);
  const allowed = reasons.some(({ effect }) => effect === "allow");
  return { allowed, proof: authority.proof, reasons };
}

/** Why no rule and no decision can allow this call. */
export function obstaclesTo(authority: Authority, written: string): Reason[] {
  const fault = callFault(written);
  return [
    ...authority.stopped.map((why) => `${why} Every grant is stopped until an approver runs remit recover.`),
    ...(fault ? [`A call names one literal action and target, and here ${fault}.`] : []),
  ].map((text) => ({ effect: "refuse", text }));
}

export function filesFor(authority: Authority, participant: Participant): RuleFile[] {
  return authority.files.filter(({ inForce, appliesTo }) => inForce && appliesTo.includes(participant.id));
}

/** A restricted agent is bound by the shared rules, and gains nothing from them. */
export function gainsFrom(participant: Participant, file: RuleFile): boolean {
  return participant.tier !== "restricted" || !file.path.startsWith("shared/");
}

function reasonsFor(authority: Authority, participant: Participant, written: string): Reason[] {
  const obstacles = obstaclesTo(authority, written);
  if (obstacles.length > 0) return obstacles;

  const call = parseAct(written);
  const files = filesFor(authority, participant);
  const denies = files.flatMap((file) =>
    file.denies.filter((entry) => forbids(parseAct(entry), call)).map((entry) => cite("deny", file, entry)),
  );
  if (denies.length > 0) return denies;

  const allows = files.flatMap((file) =>
    file.allows
      .filter((entry) => covers(parseAct(entry), call))
      .map((entry) => cite(gainsFrom(participant, file) ? "allow" : "note", file, entry)),
  );
  const granted = allows.filter(({ effect }) => effect === "allow");
  if (granted.length > 0) return granted;
  return [
    { effect: "refuse", text: `No rule in force allows ${participant.name} to ${written}.` },
    ...allows,
  ];
}

/** A deny is not escaped by leaving the target out, or by spelling its path another way. */
function forbids(entry: Act, { action, target }: Act): boolean {
  if (target === null) return covers({ ...entry, target: null }, { action, target });
  const entries = [entry, { ...entry, target: entry.target && plainly(entry.target) }];
  return entries.some((each) =>
    [target, plainly(target)].some((spelling) => covers(each, { action, target: spelling })),
  );
}

function plainly(path: string): string {
  return posix.normalize(path.replaceAll("\\", "/")).replace(/(?<=.)\/$/, "");
}

function cite(effect: "allow" | "deny" | "note", file: RuleFile, entry: string): Reason {
  const approver = file.approvedBy.join(", ");
  const said = `${file.path}@${file.version}, approved by ${approver}, ${effect === "deny" ? "denies" : "allows"} ${entry}`;
  const text = effect === "note" ? `${said}, but a restricted agent gains only from a playbook.` : `${said}.`;
  return { effect, text, file: file.path, version: file.version, entry, approver };
}
