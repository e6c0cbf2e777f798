import { Unusable } from "../machine/errors.ts";
import { BODY_LIMIT, LABEL_LIMIT, type ThreadDraft, TITLE_LIMIT } from "./forge.ts";

/** A character is one or two UTF-16 units, so only the lengths in between need counting. */
export function isWithin(text: string, limit: number): boolean {
  return text.length <= limit || (text.length <= 2 * limit && [...text].length <= limit);
}

function requireWithin(what: string, text: string, limit: number): void {
  if (isWithin(text, limit)) return;
  throw new Unusable("too-large", `${what} is longer than the limit of ${limit} characters. Shorten it.`);
}

function requireText(what: string, text: string, limit: number): void {
  requireWithin(what, text, limit);
  if (text.trim() === "") throw new Unusable("empty-text", `${what} is empty. Write something there.`);
}

export function requireLabels(names: string[]): void {
  for (const name of names) requireText(`The label "${name.slice(0, LABEL_LIMIT)}"`, name, LABEL_LIMIT);
}

export function requireDraft({ title, body, labels }: ThreadDraft): void {
  requireText("The title", title, TITLE_LIMIT);
  requireWithin("The body", body, BODY_LIMIT);
  requireLabels(labels);
}

export function requireComment(body: string): void {
  requireText("The comment", body, BODY_LIMIT);
}
