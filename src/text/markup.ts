/** Puts `text` in place of the characters from `start` up to `end`. */
export interface Edit {
  start: number;
  end: number;
  text: string;
  /** The kind of hidden content that this brings to light, if any. */
  hidden?: string;
}

const TAG =
  /<\/?([a-z][a-z\d-]*)((?:\s+[a-z_:][\w.:-]*(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'=<>`]+))?)*)\s*\/?>/gi;
const LAYOUT_ATTRIBUTE =
  /\s(?:href|src|width|height|align|colspan|rowspan)=(?:"[^\s"]*"|'[^\s']*'|[^\s"']+)/gi;
const CONCEALING = /<(details|dialog|iframe|math|noscript|rp|script|style|svg|template)(?=[\s/>]|$)>?/gi;
const DECLARATION = /<(?:\?|!(?=[a-z[]))/gi;
const LINK_TITLE =
  /\]\(\s*(?:<[^<>\n]*>|(?:[^\s()\\]|\\\S|\([^\s()]*\))+)(\s+)("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\((?:[^()\\]|\\.)*\))(\s*\))/gs;
const DEFINITION =
  /^([ \t>*+\d.)-]*)\[(?:\^[^\s[\]]+\]:|(?:[^[\]\\]|\\.){1,999}\]:(?=[\s>]{0,99}(?:<[^<>\n]*>|\S{1,2000})(?:[ \t]*$|[ \t]+["'(])))/gms;
const FENCE_REMARK = /^([ \t>*+\d.)-]*(?:`{3,}(?=[^`\n]*$)|~{3,})[ \t]*[\w+#.-]{0,32}[ \t]*)(.*)$/gm;
const QUOTE = /^ *(?:(?:[-*+]|\d{1,9}[.)]) +)?>+ ?/;

/** What a forge would not show of this Markdown, whose code has been blanked out. */
export function hiddenMarkup(prose: string): Edit[] {
  const finders = [
    ...(prose.includes("<") ? [comments, concealingHtml, wordyTags] : []),
    ...(prose.includes("](") ? [linkTitles, brackets] : []),
    ...(prose.includes("]:") ? [definitions] : []),
    ...(/```|~~~/.test(prose) ? [fenceRemarks] : []),
  ];
  return finders.flatMap((find) => find(prose));
}

/** A mark at the head of each block quote. */
export function quoteMarks(prose: string): Edit[] {
  const edits: Edit[] = [];
  let offset = 0;
  let quoting = false;
  for (const line of prose.split("\n")) {
    const start = offset + (QUOTE.exec(line)?.[0].length ?? 0);
    if (start > offset && !quoting) edits.push({ start, end: start, text: "⟦quoted data⟧ " });
    quoting = start > offset;
    offset += line.length + 1;
  }
  return edits;
}

function opening(hidden: string, start: number, length: number, label: string): Edit {
  return { start, end: start + length, text: `⟦hidden ${label}`, hidden };
}

function closing(start: number, length: number, text = "⟧"): Edit {
  return { start, end: start + length, text };
}

function comments(prose: string): Edit[] {
  return [...prose.matchAll(/(<!-- ?).*?( ?-->|$)/gs)].flatMap(
    ({ 0: all, 1: open = "", 2: close = "", index }) => [
      opening("html-comment", index, open.length, "comment: "),
      closing(index + all.length - close.length, close.length),
    ],
  );
}

function concealingHtml(prose: string): Edit[] {
  return [...prose.matchAll(CONCEALING), ...prose.matchAll(DECLARATION)].map(({ 0: all, index }) =>
    opening("hidden-html", index, all.length, `HTML: ${all.replace(/[<>]/g, "")}⟧`),
  );
}

/** A forge shows nothing of a tag itself. `<T>` loses no more than a word, but a tag can hold a sentence. */
function wordyTags(prose: string): Edit[] {
  return [...prose.matchAll(TAG)].flatMap(({ 0: all, 1: name = "", 2: attributes = "", index }) => {
    const rest = attributes.replace(LAYOUT_ATTRIBUTE, "").replace(/^ extends\b/, "");
    const wordy = /=|\bhidden\b|\S\s+\S/i.test(rest) || name.length + rest.length > 32;
    if (!wordy || all.search(CONCEALING) === 0) return [];
    return [opening("hidden-html", index, 1, "HTML: "), closing(index + all.length - 1, 1)];
  });
}

function linkTitles(prose: string): Edit[] {
  return [...prose.matchAll(LINK_TITLE)].flatMap(
    ({ 0: all, 1: gap = "", 2: title = "", 3: tail = "", index }) => {
      const end = index + all.length - tail.length;
      const start = end - title.length - gap.length;
      return [
        { start, end: start + gap.length + 1, text: ") ⟦hidden link title: ", hidden: "link-title" },
        closing(end - 1, tail.length + 1),
      ];
    },
  );
}

/** The alt text of images, and links with no text. Brackets nest, which is beyond a pattern. */
function brackets(prose: string): Edit[] {
  const edits: Edit[] = [];
  const open: number[] = [];
  for (const { 0: token, index } of prose.matchAll(/\\.|!?\[|\]/g)) {
    if (token.endsWith("[") && token[0] !== "\\") open.push(index);
    const start = token === "]" ? open.pop() : undefined;
    if (start === undefined || prose[index + 1] !== "(") continue;
    if (prose[start] === "!" && index > start + 2) {
      edits.push(opening("alt-text", start, 2, "alt text: "), closing(index, 1, "⟧ ![]"));
    } else if (
      index === start + 1 &&
      /^(?:^|\s)\[\]\([^)]/.test(prose.slice(Math.max(start - 1, 0), index + 3))
    ) {
      edits.push(opening("empty-link", start, 2, "link⟧"));
    }
  }
  return edits;
}

function definitions(prose: string): Edit[] {
  return [...prose.matchAll(DEFINITION)].map(({ 1: margin = "", index }) =>
    opening("link-definition", index + margin.length, 0, "link definition⟧ "),
  );
}

/** After a fence's language, the rest of its opening line is never shown. One plain word may pass. */
function fenceRemarks(prose: string): Edit[] {
  return [...prose.matchAll(FENCE_REMARK)]
    .filter(({ 2: remark = "" }) => /\s\S|[<[]|\S{33}/.test(remark))
    .flatMap(({ 0: all, 1: fence = "", index }) => [
      opening("fence-remark", index + fence.length, 0, "remark: "),
      closing(index + all.length, 0),
    ]);
}
