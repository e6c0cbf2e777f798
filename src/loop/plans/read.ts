import type { Link } from "../../forge/forge.ts";
import { Unusable } from "../../machine/errors.ts";
import { screenLine } from "../../text/screen.ts";
import { type Home, referencesIn } from "../relations/references.ts";
import { LINE_BREAK, proseLines, statementReader, without } from "../relations/statements.ts";
import { blockerStatements, isFirm, saysNothing } from "../relations/typed.ts";
import { isDependencies, LABEL_WORDS } from "./heads.ts";
import { entriesNamed } from "./lookup.ts";
import { type Aside, type Entry, planFault, structureOf } from "./structure.ts";

export interface PlanItem {
  line: number;
  title: string;
  body: string;
  doneWhen: string;
  prio: number | undefined;
  /** It is ticked off, or all beneath it is, or something above it. */
  done: boolean;
  parent: PlanItem | null;
  /** What it waits for in the plan, and outside it. */
  after: PlanItem[];
  threads: Link[];
}

export interface Plan {
  title: string;
  /** As they are written, but each after its parent and all that it waits for. */
  items: PlanItem[];
  asides: Pick<Aside, "line" | "title">[];
  /** What reads like a dependency, but names no task. */
  unclear: { line: number; text: string }[];
}

interface Waits {
  entries: Entry[];
  threads: Link[];
}

const PLAN_LIMIT = 256 * 1024;
/** Longer ones are cut, and kept whole in the body. */
const LONGEST_TITLE = 120;
const LONGEST_CLAUSE = 500;
const doneWhenStatements = statementReader(
  /done when|acceptance(?: criteria)?|definition of done/,
  /done when/,
);
const prioStatements = statementReader(/prio(?:rity)?/);
const NUMBERED = new RegExp(`\\b(?:${LABEL_WORDS})s? #\\d+`, "gi");
const IN_A_LIST =
  /^(?:[-*+] |\d+[.)] )?(.{1,200}?):? (?:depends? on|(?:is )?blocked by|requires?|needs?|(?:comes )?after) (.+)/i;

export function readPlan(markdown: string, home: Home): Plan {
  if (markdown.length > PLAN_LIMIT)
    throw new Unusable("too-large", `A plan has ${PLAN_LIMIT} characters at most. Divide it.`);
  const { title, entries, asides } = structureOf(markdown);
  if (entries.length === 0)
    throw new Unusable(
      "bad-plan",
      "The plan has no task. Write each as a heading or as an item of a list, outside any table or code block.",
    );
  const twin = entries.find((it) =>
    entries.some((other) => other.line < it.line && other.parent === it.parent && other.title === it.title),
  );
  if (twin) throw planFault(twin.line, "an earlier task beside it has the same title. Tell them apart.");
  const reader = new ItemReader(entries, home);
  const listed = asides.filter((aside) => isDependencies(aside.title) && reader.takeListed(aside));
  const items = inOrder(reader.items());
  const rest = asides.filter((aside) => !listed.includes(aside));
  return { title, items, asides: rest.map(({ line, title }) => ({ line, title })), unclear: reader.unclear };
}

class ItemReader {
  readonly unclear: Plan["unclear"] = [];
  private readonly waits: Map<Entry, Waits>;

  constructor(
    private readonly entries: Entry[],
    private readonly home: Home,
  ) {
    this.waits = new Map(entries.map((entry) => [entry, { entries: [], threads: [] }]));
  }

  /** A section of lines such as "Task 3 depends on Task 1". Returns whether it had any. */
  takeListed({ line, text }: Aside): boolean {
    const outside = { ...this.entries[0], parent: null, line: Infinity } as Entry;
    const taken = text.split("\n").flatMap((written, index) => {
      return written.split(LINE_BREAK).flatMap((sentence) => {
        const [, subject = "", names = ""] = IN_A_LIST.exec(sentence.trim()) ?? [];
        const waiting = entriesNamed(subject, outside, this.entries) ?? [];
        return waiting.map((entry) => this.take(entry, names, true, line + index));
      });
    });
    return taken.length > 0;
  }

  items(): PlanItem[] {
    const items = new Map<Entry | null, PlanItem>();
    for (const entry of this.entries) items.set(entry, this.itemOf(entry, items.get(entry.parent) ?? null));
    const all = [...items.values()];
    for (const item of all.toReversed()) {
      const parts = all.filter(({ parent }) => parent === item);
      item.done ||= parts.length > 0 && parts.every(({ done }) => done);
    }
    for (const [entry, waits] of this.waits) {
      const item = items.get(entry) as PlanItem;
      // A parent waits for its parts anyway.
      item.after = [...new Set(item.done ? [] : waits.entries)]
        .flatMap((it) => items.get(it) ?? [])
        .filter((it) => !isUnder(it, item));
      item.threads = [...new Set(waits.threads)];
    }
    return all;
  }

  private itemOf(entry: Entry, parent: PlanItem | null): PlanItem {
    const unclear = entry.clauses.filter(({ names, isFirm }) => !this.take(entry, names, isFirm));
    const [whole = "", inline = ""] = `${entry.title}${unclear.map(({ written }) => written).join("")}`.split(
      /(?:[.,;]| [–—-]) done when:? /i,
    );
    const text = entry.text.filter(Boolean).reduce(joinBlocks, "");
    const lines = proseLines(text);
    const taken = blockerStatements(lines).filter((statement) => {
      const { form, values } = statement;
      const isPlain = (text: string): boolean => form === "field" || isFirm(statement, text);
      // In running text, only a number or a quoted title names a task, unless the line starts with "Depends on".
      const isLeading = form === "phrase" && statement.name.startsWith("depends ");
      const clear = values.map(
        ({ text, ticked }) =>
          ticked ||
          ((isPlain(text) || isLeading || /[\d"“]/.test(text)) &&
            this.take(entry, text, isFirm(statement, text)) &&
            isPlain(text)),
      );
      return clear.every(Boolean);
    });
    const [criteria] = doneWhenStatements(lines).filter(
      ({ form, name }) => form === "field" || name === "done when",
    );
    const [ranked] = prioStatements(lines).filter(({ values }) =>
      /^p?\d$/i.test(values[0]?.text.trim() ?? ""),
    );
    const stretches = [...taken, criteria ?? [], ranked ?? []].flat().sort((a, b) => a.start - b.start);
    const body = without(
      text,
      stretches.map(({ start, end }) => [start, end]),
    );
    const [first] = criteria?.values ?? [];
    const from = first && (first.from === criteria?.start ? first.start : first.from);
    const title = shortened(whole.replace(/(?<!\.)[.:]$/, ""));
    if (title === "") throw planFault(entry.line, "this task has no title.");
    return {
      line: entry.line,
      title,
      body: title.endsWith("…") ? `${whole}\n\n${body}`.trim() : body,
      doneWhen: [inline, criteria && dedented(text.slice(from, criteria.end))].filter(Boolean).join("\n\n"),
      prio: entry.prio ?? (ranked && Number(ranked.values[0]?.text.replace(/\D/g, ""))),
      done: entry.done || (parent?.done ?? false),
      ...{ parent, after: [], threads: [] },
    };
  }

  /** Notes what the words name. Returns false if they are not clear, and need not be. */
  private take(entry: Entry, written: string, isFirm: boolean, line = entry.line): boolean {
    const said = inPlainMarks(written.slice(0, LONGEST_CLAUSE));
    if (saysNothing(said) && !entriesNamed(said, entry, this.entries)?.length) return true;
    // "#2" is a thread, but "step #2" is the plan's own if it has one.
    const text = said.replace(NUMBERED, (it) =>
      entriesNamed(it, entry, this.entries) ? it.replace("#", "") : it,
    );
    const references = referencesIn(text, this.home);
    const pieces = without(
      text,
      references.map(({ start, end }) => [start, end]),
    );
    const named = entriesNamed(pieces, entry, this.entries);
    if (!named && isFirm && !entry.done && !this.onlyExplains(pieces, references.length)) {
      const what = `"${screenLine(entry.title).text}" waits for "${screenLine(written.trim().slice(0, 80)).text}"`;
      const advice = "Name a task by its number or its title, or a thread as #12.";
      throw planFault(line, `${what}, which is no other task of the plan, or could be several. ${advice}`);
    }
    if (!named && !isFirm) {
      if (!entry.done && references.length === 0) this.unclear.push({ line, text: written });
      return false;
    }
    this.waits.get(entry)?.entries.push(...(named ?? []));
    this.waits.get(entry)?.threads.push(...references.map(({ to }) => to));
    return true;
  }

  private onlyExplains(rest: string, threads: number): boolean {
    return threads > 0 && !/\d|[,;&]|\band\b/.test(rest);
  }
}

/** Full-width characters become ASCII, and whatever else parts two names becomes a comma. */
function inPlainMarks(names: string): string {
  return names
    .replace(/<br ?\/?> ?(?:[-*] )?|[、。，]/gi, ", ")
    .replace(/[！-～]/g, (wide) => wide.normalize("NFKC"));
}

/** Items of one list stay together. */
function joinBlocks(text: string, block: string): string {
  const isItem = (line: string): boolean => /^[-*+] /.test(line);
  const isListed = isItem(block) && isItem(text.slice(text.lastIndexOf("\n") + 1));
  return text === "" ? block : `${text}${isListed ? "\n" : "\n\n"}${block}`;
}

function dedented(text: string): string {
  const indent = text.search(/\S|$/);
  return text.replace(new RegExp(`^[ \\t]{0,${indent}}`, "gm"), "").trim();
}

function shortened(title: string): string {
  const characters = [...title];
  if (characters.length <= LONGEST_TITLE) return title;
  return `${characters
    .slice(0, LONGEST_TITLE - 1)
    .join("")
    .replace(/ \S*$/, "")}…`;
}

export function isUnder({ parent }: PlanItem, above: PlanItem): boolean {
  return parent !== null && (parent === above || isUnder(parent, above));
}

/** A task is filed with the numbers of its parent and its blockers, so those are filed first. */
function inOrder(items: PlanItem[]): PlanItem[] {
  refuseCycles(items);
  const ordered = new Set<PlanItem>();
  const place = (item: PlanItem): void => {
    if (ordered.has(item)) return;
    for (const earlier of [item.parent ?? [], item.after].flat()) place(earlier);
    ordered.add(item);
  };
  for (const item of items) place(item);
  return [...ordered];
}

/** A task ends only after its parts, and after whatever it or a task above it waits for. */
function refuseCycles(items: PlanItem[]): void {
  const blockersOf = (item: PlanItem | null): PlanItem[] =>
    item ? [...item.after, ...blockersOf(item.parent)] : [];
  const cleared = new Set(items.filter(({ done }) => done));
  const visit = (item: PlanItem, path: PlanItem[]): void => {
    if (cleared.has(item)) return;
    if (path.includes(item)) {
      const titles = path.slice(path.indexOf(item), path.indexOf(item) + 10).map(({ title }) => `"${title}"`);
      throw planFault(
        item.line,
        `these wait for each other, so none could start: ${screenLine(titles.join(", ")).text}.`,
      );
    }
    for (const next of [...blockersOf(item), ...items.filter(({ parent }) => parent === item)])
      visit(next, [...path, item]);
    cleared.add(item);
  };
  for (const item of items) visit(item, []);
}
