import type { Link } from "../../forge/forge.ts";
import { type Home, referencesIn } from "./references.ts";
import { proseLines, type Statement, statementReader, type Value, without } from "./statements.ts";

const FIRM = /blocked[- ](?:by|on)|depends[- ](?:on|upon)|dependent on|waiting (?:on|for)|waits (?:on|for)/;
export const blockerStatements = statementReader(
  new RegExp(`${FIRM.source}|blockers?|dependenc(?:y|ies)|depends|deps|prerequisites?|requires|needs|after`),
  FIRM,
);
const parentStatements = statementReader(
  /parent(?: issue| task| epic)?|epic|part of|(?:sub-?task|sub-?issue|child) of/,
);

/** A name in any script is something. Only what has no letter or digit, or says so, is nothing. */
const NOTHING =
  /^[^\p{L}\p{N}]*(?:$|(?:无|無し?|なし|없음|нет)(?![\p{L}\p{N}])|(?:none|nothing|no|n\/a|na|nil)\b)/iu;
const TICKET = /(?:^|[,;] ?|\band )((?!GH-)[A-Z]{2,10}-\d{1,9})\b/g;
const SHOWN = 80;

/** Text stands for what looks like a blocker, and is no thread of this repository. */
export function blockersIn(body: string, home: Home): Link[] {
  const statements = blockerStatements(proseLines(body));
  return [...new Set(statements.flatMap((it) => it.values.flatMap(blockersOf(it, home))))];
}

export function parentIn(body: string, home: Home): number | null {
  const named = parentStatements(proseLines(body)).flatMap(({ values }) =>
    leading(values[0]?.text ?? "", home),
  );
  return named.find((it) => typeof it === "number") ?? null;
}

/** The text with exactly these blockers, in whatever form it had others. */
export function withBlockers(body: string, home: Home, blockers: number[]): string {
  const stretches = blockerStatements(proseLines(body)).flatMap((statement): [number, number][] => {
    const named = blockersOf(statement, home);
    const naming = statement.values.filter((value) => named(value).length > 0);
    if (naming.length === statement.values.length) return [[statement.start, statement.end]];
    return naming.map(({ from, start, text }) => [from, start + text.length]);
  });
  const field = blockers.length > 0 && `Blocked-By: ${blockers.map((number) => `#${number}`).join(", ")}`;
  return [field, without(body, stretches)].filter(Boolean).join("\n\n");
}

/** Whether words that name no thread still say that the task has to wait. "Requires: Node 20" does not. */
export function isFirm({ name, form }: Statement, text: string): boolean {
  if (form === "field") return FIRM.test(name) || name.startsWith("blocker");
  return (
    form === "phrase" &&
    (name.startsWith("blocked") || (FIRM.test(name) && /\b(task|step|phase) \d/i.test(text)))
  );
}

export function saysNothing(text: string): boolean {
  return NOTHING.test(text.replaceAll("_", " "));
}

function blockersOf(statement: Statement, home: Home): (value: Value) => Link[] {
  const { form, name, values } = statement;
  const isExplained = values.some(({ text }) => saysNothing(text) || referencesIn(text, home).length > 0);
  return ({ text, listed, ticked }) => {
    const isLoose = form === "sentence" || (form === "phrase" && !FIRM.test(name));
    if (isLoose && leading(text, home).length === 0) return [];
    const named = referencesIn(text, home).map(({ to }) => to);
    if (saysNothing(text) && (named.length === 0 || /^[^\p{L}\p{N}]*no(ne|thing)\b/iu.test(text))) return [];
    if (ticked) return named.filter((it) => typeof it === "number");
    if (!isFirm(statement, text)) return named;
    if (named.length > 0) return [...named, ...[...text.matchAll(TICKET)].map(([, key = ""]) => key)];
    const bare = text.split(/[\s,;.|]+|\band\b/).filter(Boolean);
    if (bare.every((word) => /^\d{1,12}$/.test(word)) && !/\d\.\d/.test(text)) return bare.map(Number);
    return listed || !isExplained
      ? [
          text
            .trim()
            .slice(0, SHOWN)
            .replace(/[ .|]+$/, ""),
        ]
      : [];
  };
}

/** The reference that a text starts with, if it does. */
export function leading(text: string, home: Home): Link[] {
  const all = referencesIn(text, home);
  const before = text.slice(0, Math.min(all[0]?.start ?? 0, SHOWN));
  const isFirst = /^[\s*_`<[]*(?:(?:the )?(?:issue|task|epic|pr|[\w.-]+[/_-][\w.-]+) )?$/i.test(before);
  return isFirst ? all.filter(({ start }) => start === all[0]?.start).map(({ to }) => to) : [];
}
