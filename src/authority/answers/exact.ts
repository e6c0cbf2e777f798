import { parseJson } from "../../machine/format.ts";

// An approval is bound to a call's arguments by the question itself, which begins with them. So every interface shows
// them, the answer signs them, and no reader has a second place to look.

const OPENING = "Allow exactly this call?\n\n```json\n";
const CLOSING = "\n```";

/** Characters. A question has to fit a thread, and a person has to read it. */
export const EXACT_LIMIT = 20_000;

const DEEPEST = 64;

/** How a question about this call begins. Two calls have the same text only if they are the same. */
export function exactText(call: object): string {
  return OPENING + visibleJson(call, 2) + CLOSING;
}

/** JSON in which every character shows as itself, whatever the order of the keys was. */
export function visibleJson(call: object, indent = 0): string {
  const json = JSON.stringify(call, (_, value) => (isPlainObject(value) ? sorted(value) : value), indent);
  // The screen's own marks count as unseen. The pattern is slow to make, so it is not made when the module loads.
  return json.replace(/[^\S\n ]|[^\P{C}\n]|\p{Default_Ignorable_Code_Point}|[`⟦⟧]/gu, escaped);
}

/** The part of a question that binds its answer to one call. Null if it names no arguments. */
export function exactPartOf(question: string): string | null {
  const end = question.startsWith(OPENING) ? question.indexOf(CLOSING, OPENING.length) : -1;
  return end === -1 ? null : question.slice(0, end + CLOSING.length);
}

/** The call that a question shows, if it shows one. */
export function callIn(question: string): Record<string, unknown> | null {
  const call = parseJson(exactPartOf(question)?.slice(OPENING.length, -CLOSING.length) ?? "");
  return isCall(call) ? call : null;
}

/** The commit at which a question's command would run, if it is about a sealed command. */
export function commitIn(question: string): string | undefined {
  return /^ {2}"commit": "([\da-f]{40,64})",?$/m.exec(exactPartOf(question) ?? "")?.[1];
}

/** Writing JSON takes a frame of the stack for each level, so a deeper object would stop whoever showed it. */
export function isCall(value: unknown): value is Record<string, unknown> {
  const fits = (it: unknown, levels: number): boolean =>
    typeof it !== "object" ||
    it === null ||
    (levels > 0 && Object.values(it).every((inner) => fits(inner, levels - 1)));
  return isPlainObject(value) && fits(value, DEEPEST);
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** From z to a, which puts a tool before its arguments, and a recipient before a body. */
function sorted(value: object): object {
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? 1 : -1)));
}

function escaped(character: string): string {
  return character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
