import { LINE_BREAK } from "../relations/statements.ts";

// What one line of a plan says: a heading, or the first line of an item.

/** How a plan refers to one of its own tasks, such as `Phase 2`, `1.3` or `T004`. */
export interface Label {
  /** In lower case, or empty. */
  word: string;
  number: string;
}

export interface Head {
  label: Label | null;
  title: string;
  /** What follows the title on its line. */
  rest: string;
  prio: number | undefined;
  done: boolean;
}

export interface Clause {
  written: string;
  names: string;
  /** It is a fault if the names are no tasks. */
  isFirm: boolean;
}

export const LABEL_WORDS = "task|step|story|ticket|item|phase|stage|milestone|part|epic|sprint|wave";
export const LABEL_NUMBER = String.raw`T?\d{1,4}(?:\.\d{1,3}){0,4}[a-z]?`;
const LABEL = new RegExp(
  String.raw`^(?:(${LABEL_WORDS}) #?(${LABEL_NUMBER})(?: ?[:.)：）–—-] ?| |$)|(T\d{1,4}|\d{1,2}(?:\.\d{1,3}){1,4})[:.)]? (?:[–—-] )?|(\d{1,4}[a-z]?)[:.)] )`,
  "i",
);
const BOX = /^\[([ x]?)\](?!\() ?/i;
const DONE = /^~~.*~~$|^[✅✔☑]|[✅✔☑]\ufe0f?$|[([（［【]done[)\]）］】]$/i;
const PRIO = / ?[([（［【](?:p|prio(?:rity)?[:：]? ?p?)(\d)[)\]）］】]/i;
const BOLD_LEAD = /^\*\*([^*]{1,200}?)(?:[:.]\*\*|\*\*(?::| [–—-])) /;
const WAITS = "depends on|blocked by|waits for|deps|depends|requires|needs|after";
const CLAUSE = new RegExp(
  String.raw`(?: [*_]?[([]| ?[*_]?[（［【])(${WAITS})(?::? |： ?)((?:[^()[\]（）［］【】]|（[^（）]*）)+)[)\]）］】][*_]?|(?:(?:[,;.]| [–—-]) |[，；。] ?)[*_]?(${WAITS})(?::? |： ?)([^()]+)$`,
  "gi",
);
const BARE_CLAUSE = new RegExp(String.raw`^(?:${WAITS}) [^:：()[\]]+$`, "i");

const SUBJECTS = `overview|summary|context|background|introduction|motivation|problem|objectives?|goals?|non-goals|scope|out of scope|assumptions|constraints|risks|(?:open )?questions|references|links|notes?|description|details|why|approach|architecture|tech stack|(?:table of )?contents|files(?: to \\w+| changed| touched)?|paths|estimate|effort|owner|status|prio(?:rity)?|verification|success criteria|acceptance(?: criteria)?|definition of done|done when|dependencies|depends on|blocked by|blockers|prerequisites|requires|needs|after`;
const ASIDE = new RegExp(`^(?:${SUBJECTS})(?: (?:and|&) [\\w -]{1,30})?$`, "i");
const SHELVED =
  /^(?:(?:maybe |for |possibly )?later|maybe|some ?day(?: maybe)?|(?:future|later) (?:work|ideas|improvements|enhancements)|future|ideas|nice to haves?|stretch goals|deferred|postponed|parking lot|icebox|out of scope|not (?:in scope|now|doing|planned)|won t (?:do|fix|have)|non goals?|(?:already )?(?:done|completed|finished|shipped))(?: (?:for |in )?(?:now|v\d[\d ]*|this \w+))?$/;
const FIELD = new RegExp(`^(?:(?:${SUBJECTS}) ?[:：]|(?:depends on|blocked by|done when) )`, "i");
const CONTAINER =
  /^(?:the |implementation |next |remaining |project |action )?(?:(?:sub-?)?tasks?(?: list| breakdown)?|steps|plan|to[ -]?dos?|work(?: items)?|items|checklist|backlog|roadmap|phases|milestones)$/i;

export function headOf(written: string): Head {
  const [text, below] = titleAndRest(asShown(written.replace(BOX, "")));
  const unranked = text.replace(PRIO, "").trim();
  const [lead = "", bold = ""] = BOLD_LEAD.exec(unranked) ?? [];
  const hasLead = `${bold} `.replace(LABEL, "").trim() !== "";
  const whole = plain(hasLead ? bold : unranked);
  const [prefix = "", word = "", ...numbers] = LABEL.exec(whole) ?? [];
  const number = numbers.find(Boolean);
  const prio = PRIO.exec(text)?.[1];
  return {
    label: number ? { word: word.toLowerCase(), number: number.toLowerCase() } : null,
    title: whole.slice(prefix.length).trim() || whole,
    rest: [hasLead && unranked.slice(lead.length), below].filter(Boolean).join("\n"),
    prio: prio === undefined ? undefined : Number(prio),
    done: /x/i.test(BOX.exec(written)?.[1] ?? "") || DONE.test(text),
  };
}

/** Takes out of a title what only says when it can start. "(after lunch)" may turn out to name no task. */
export function withoutClauses(title: string): { title: string; words: string; clauses: Clause[] } {
  const clauses: Clause[] = [];
  const bare = title.replace(CLAUSE, (written, name = "", bracketed = "", trailing = "", last = "") => {
    const isFirm = /^(depends|blocked|deps|wait)/i.test(name || trailing);
    clauses.push({ written, names: bracketed || last, isFirm });
    return "";
  });
  return { title: bare.trim(), words: wordsOf(bare), clauses };
}

/** Without emphasis, and with a link as its words. */
export function plain(text: string): string {
  const bare = (part: string): string =>
    part.replace(/\[([^\][]*)\]\([^\s()]*\)/g, "$1").replace(/(?<!\/)\*\*(?!\/)|~~/g, "");
  return outsideCode(text, bare).replace(/\s+/g, " ").trim();
}

/** Without comments, a hard line break, or the backslashes that an export puts before punctuation. */
function asShown(text: string): string {
  return outsideCode(text, (part) => part.replace(/<!--[^<>]*-->|\\(?=[.()[\]#!+-])/g, "")).replace(
    /\\$/,
    "",
  );
}

/** A `<br>` ends a title, but a clause that follows it is read with the title. */
function titleAndRest(text: string): [title: string, rest: string] {
  const broken = outsideCode(text, (part) => part.split(LINE_BREAK).join("\n"));
  const [first = "", ...lines] = broken.split("\n").flatMap((line) => line.trim() || []);
  let title = first;
  for (const [index, line] of lines.entries()) {
    if (/^[([（［【]/.test(line)) title += ` ${line}`;
    else if (BARE_CLAUSE.test(line)) title += ` (${line})`;
    else return [title, lines.slice(index).join("<br>")];
  }
  return [title, ""];
}

function outsideCode(text: string, change: (part: string) => string): string {
  return text
    .split(/(`[^`]*`)/)
    .map((part, index) => (index % 2 ? part : change(part)))
    .join("");
}

/** A section's name, without the emoji, emphasis or question mark around it. */
function nameOf(title: string): string {
  return title.replace(/^[\p{So}\p{M}\p{Cf}*_ ]{1,12}|[\p{So}\p{M}\p{Cf}*_ ?:]{1,12}$/gu, "");
}

/** The same for two ways of typing one title. */
export function wordsOf(title: string): string {
  const words = title
    .normalize("NFKC")
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}+#]+/gu);
  return words?.join(" ") ?? title;
}

export const hasBox = (text: string): boolean => BOX.test(text);
/** What stands under it is not to be done: not now, not at all, or not again. */
export const isShelved = (title: string): boolean => SHELVED.test(wordsOf(title));
/** It is about the work, and is no work itself. */
export const isAside = (title: string): boolean => ASIDE.test(nameOf(title)) || isShelved(title);
export const isDependencies = (title: string): boolean => /^dependencies/i.test(nameOf(title));
/** It starts as "Files:" or "Depends on" does. */
export const isField = (text: string): boolean => FIELD.test(plain(text.slice(0, 80)));
/** It only says that tasks follow. */
export const isContainer = (title: string): boolean => CONTAINER.test(nameOf(title));
