import { fencesIn, isBlank } from "./fences.ts";

const BLANKED = "\0";

/** These open HTML that runs on past blank lines, and backticks mean nothing inside it. */
const RAW_HTML = /^[\s>*+\d.)-]*<(?:pre|script|style|textarea|[!?])/i;
const HTML_LINE = /^[\s>*+\d.)-]*<\/?[a-z]/i;
const NESTED_FENCE = /^[\s*+\d.)-]*(?:```+[^`]*$|~~~)/;
const TABLE_RULE = /^[\s>|:-]*$/;

/** What is passed over (an escape, a bare address), backticks, or a tag or link that may swallow one. */
const INLINE =
  /(\\.|(?::\/\/|www\.)[^\s`<\]]*(?=[\s<\]]|$))|`+|<(?!\/?\w+>)[a-z/!?]|\]\((?![^\s()`]*\))|:\/\/|www\./gi;

/**
 * The same text, offset for offset, with its code blanked out. Code hides nothing, so the screen skips
 * it, and a writer could dress hidden text up as code. So only what every renderer takes for code is
 * blanked: a doubt ends that for the rest of its paragraph, or of the text if it may reach further.
 */
export function withoutCode(text: string): string {
  if (!text.includes("`") && !text.includes("~~~")) return text;
  const lines = text.split("\n");
  const fences = new Map(fencesIn(lines).map((fence) => [fence.start, fence]));
  let paragraph = { html: false, doubt: false, table: false };
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] ?? "";
    const fence = fences.get(index);
    if (RAW_HTML.test(line) || (fence ? !fence.certain || paragraph.html : NESTED_FENCE.test(line))) break;
    while (fence && index + 1 < fence.end) {
      index++;
      lines[index] = BLANKED.repeat(lines[index]?.length ?? 0);
    }
    if (fence || isBlank(line)) {
      paragraph = { html: false, doubt: false, table: false };
      continue;
    }
    const next = lines[index + 1] ?? "";
    paragraph.html ||= HTML_LINE.test(line);
    paragraph.table ||= next.includes("-") && TABLE_RULE.test(next);
    if (paragraph.html || paragraph.doubt || !/[`<\]]/.test(line)) continue;
    [lines[index], paragraph.doubt] = withoutSpans(line, paragraph.table);
  }
  return lines.join("\n");
}

/** The line with its code spans blanked, and whether it stopped at a doubt. */
function withoutSpans(line: string, inTable: boolean): [string, boolean] {
  const tokens = new RegExp(INLINE);
  let done = "";
  for (let token = tokens.exec(line); token; token = tokens.exec(line)) {
    if (token[1]) continue;
    const end = token[0].startsWith("`") ? spanEnd(line, token[0], tokens.lastIndex) : null;
    if (end === null || (inTable && line.slice(token.index, end).includes("|"))) {
      return [done + line.slice(done.length), true];
    }
    done += line.slice(done.length, token.index) + BLANKED.repeat(end - token.index);
    tokens.lastIndex = end;
  }
  return [done + line.slice(done.length), false];
}

function spanEnd(line: string, opening: string, from: number): number | null {
  const runs = /`+/g;
  runs.lastIndex = from;
  for (let run = runs.exec(line); run; run = runs.exec(line)) if (run[0] === opening) return runs.lastIndex;
  return null;
}
