import { fencedLines, isBlank } from "../../text/fences.ts";

// Where a text says "Blocked by" or "Parent", in the forms that people type: a field, a heading over a list, a sentence.

export interface Line {
  text: string;
  /** Its offset in the whole text. */
  start: number;
}

export interface Value extends Line {
  /** It stands in a list, and so by itself. Other lines may only explain. */
  listed: boolean;
  ticked: boolean;
  /** Where its bullet starts. */
  from: number;
}

export interface Statement {
  /** The words that introduce it, in lower case. */
  name: string;
  /** A `field` has a colon, or a heading. A `phrase` starts a line without one, and a `sentence` stands inside a line. */
  form: "field" | "phrase" | "sentence";
  start: number;
  end: number;
  values: Value[];
}

const BULLET = String.raw`(?:[-*+]|\d{1,9}[.)])[ \t]{1,8}(?:\[(?<box>[ x])\] {1,8})?`;
export const LIST_ITEM = new RegExp(String.raw`^[ \t>]{0,40}${BULLET}`, "i");
export const HEADING = /^ {0,3}#{1,6}(?:[ \t]|$)/;
const LEAD = String.raw`^(?:[ \t>]{0,40}${BULLET}| {0,3}(?:[>|] ?){0,3})(?<heading>#{1,6} {1,8})?(?:[^\0-\x7f]{1,4} ?|:\w{1,30}: ?)?[*_]{0,3}`;
const COLON = String.raw`[*_]{0,3} {0,8}(?<colon>[:：|])?(?:[*_]{1,3}(?=\s|$))?\s{0,40}`;
const SUBJECT = String.raw`(?<=^|[.;,!] |[([（［【。，；]|[-–—] )(?:(?:this(?: \w{2,7})?|it)(?: is|'s)? )?(?:(?:also|still|currently) )?`;
/** What follows these is another relation. */
const ANOTHER =
  /[.,;|(] ?[*_]{0,2}(?:(?:un)?blocks|blocking|relate[ds]|see also|part of|parent|closes|fixes)\b/i;
export const LINE_BREAK = /<br ?\/?>/i;
/** Other words after a line break may go on with the value. */
const NEXT_FIELD =
  /<br ?\/?> ?[*_]{0,3}(?:done when|acceptance|prio|files|paths|notes?|parent|(?:un)?blocks|relate[ds])[\w ]{0,10}[*_]{0,3}[:：]|$/i;
const SENTENCE_END = /[.!?](?= +[^#\s])|$/;

/** The lines of a text, with spaces in place of code blocks, comments and what is struck out. */
export function proseLines(body: string): Line[] {
  const parts = body
    .replace(/^\uFEFF/, " ")
    .replaceAll("\u00a0", " ")
    .split(/(\r\n?|\n)/);
  const fenced = fencedLines(parts.filter((_, index) => index % 2 === 0));
  const blank = (text: string): string => text.replace(/[^\r\n]/g, " ");
  const shown = parts
    .map((part, index) => (fenced[index / 2] ? blank(part) : part))
    .join("")
    .replace(/<!--(?:(?!<!--).)*?-->/gs, blank)
    .replace(/~~[^~\r\n]+~~/g, blank);
  return [...shown.matchAll(/^.*/gm)]
    .filter(({ index }) => shown[index - 1] !== "\r" || shown[index] !== "\n")
    .map(({ 0: text, index }) => ({ text, start: index }));
}

/** `names` may start a line. Those of `inSentence` may also start a clause. */
export function statementReader(names: RegExp, inSentence?: RegExp): (lines: Line[]) => Statement[] {
  const anywhere = new RegExp(names.source, "i");
  const opening = new RegExp(`${LEAD}(?<name>${names.source})(?![a-z-])${COLON}`, "i");
  const clause =
    inSentence && new RegExp(`${SUBJECT}[*_]{0,2}(?<name>${inSentence.source})\\b${COLON}`, "gi");
  return (written) => {
    const lines = written.flatMap((line) => (line.text.includes("<") ? brokenBefore(opening, line) : line));
    const found: Statement[] = [];
    for (let index = 0; index < lines.length; index++) {
      const line = lines[index] as Line;
      if (!anywhere.test(line.text)) continue;
      const match = opening.exec(line.text);
      const isBare = match?.[0].length === line.text.length;
      const below = isBare ? blockAfter(lines, index, opening) : [];
      const own = match && statementAt(line, match, match.groups?.colon || isBare ? "field" : "phrase");
      const last = below.at(-1);
      if (own && last) found.push({ ...own, end: last.start + last.text.length, values: below });
      else if (own && !isBare) found.push(own);
      while (last && (lines[index + 1]?.start ?? Infinity) <= last.start) index++;
      for (const inner of clause ? line.text.matchAll(clause) : [])
        if (line.start + inner.index >= (found.at(-1)?.end ?? 0))
          found.push(statementAt(line, inner, "sentence"));
    }
    return found;
  };
}

/** A `<br>` starts a new line if a statement follows it. Inside a code span it is only text. */
function brokenBefore(opening: RegExp, { text, start }: Line): Line[] {
  const lines: Line[] = [];
  let from = 0;
  for (const { 0: found, index } of text.matchAll(/`[^`]*`|<br ?\/?> ?/gi)) {
    const end = index + found.length;
    if (found.startsWith("`") || !opening.test(text.slice(end, end + 200))) continue;
    lines.push({ text: text.slice(from, index), start: start + from });
    from = end;
  }
  return [...lines, { text: text.slice(from), start: start + from }];
}

function statementAt(line: Line, match: RegExpExecArray, form: Statement["form"]): Statement {
  const { name = "", box } = match.groups ?? {};
  const at = match.index + match[0].length;
  const after = line.text.slice(at);
  const rest = after.includes("<") ? after.slice(0, after.search(NEXT_FIELD)) : after;
  const whole = form === "field" ? rest : rest.slice(0, rest.search(SENTENCE_END) + 1);
  const text = whole.slice(0, ANOTHER.exec(whole)?.index);
  const start = line.start + match.index;
  const value = { text, start: line.start + at, from: start, listed: true, ticked: /x/i.test(box ?? "") };
  return { name: name.toLowerCase(), form, start, end: value.start + text.length, values: [value] };
}

/** The paragraph or list under a heading, and any list that follows it. Under an item, only what is nested in it. */
function blockAfter(lines: Line[], head: number, opening: RegExp): Value[] {
  const indentOf = (text = ""): number => text.search(/\S/);
  const least = LIST_ITEM.test(lines[head]?.text ?? "") ? indentOf(lines[head]?.text) + 1 : 0;
  const isHeading = HEADING.test(lines[head]?.text ?? "");
  const values: Value[] = [];
  for (let index = head + 1, gap = false; index < lines.length; index++) {
    const { text, start } = lines[index] as Line;
    if (isBlank(text) || /^(?:-{3,}|={3,}) *$/.test(text)) {
      gap = true;
      continue;
    }
    const item = LIST_ITEM.exec(text);
    const isApart = gap && !item && (values.length > 0 || !(isHeading || text.startsWith("#")));
    if (isApart || HEADING.test(text) || indentOf(text) < least || opening.test(text)) break;
    const lead = item?.[0].length ?? indentOf(text);
    const ticked = /x/i.test(item?.groups?.box ?? "");
    values.push({ text: text.slice(lead), start: start + lead, from: start, listed: item !== null, ticked });
    gap = false;
  }
  return values;
}

/** The text less these stretches, which are in order. A line that is left empty goes too. */
export function without(body: string, stretches: [start: number, end: number][]): string {
  let [kept, at] = ["", 0];
  for (const [start, end] of stretches) {
    kept += body.slice(at, start).replace(/<br ?\/?> ?$/i, "");
    const isWholeLine = start === 0 || /[\r\n]/.test(body[start - 1] ?? "");
    const gap = /(?:^|\n\r?\n)$/.test(kept.slice(-3)) ? /^(?:\r?\n)+/ : /^\r?\n/;
    at = end + (isWholeLine ? (gap.exec(body.slice(end, end + 20))?.[0].length ?? 0) : 0);
  }
  return (kept + body.slice(at)).trim();
}
