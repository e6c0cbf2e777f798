import { stripVTControlCharacters } from "node:util";
import { type Node, Parser } from "commonmark";
import { Unusable } from "../../machine/errors.ts";
import { linesOf } from "../../text/fences.ts";
import {
  type Clause,
  type Head,
  hasBox,
  headOf,
  isAside,
  isContainer,
  isField,
  isShelved,
  plain,
  withoutClauses,
} from "./heads.ts";

// Which headings and items of a plan are tasks, and which text belongs to each.

export interface Entry extends Head {
  line: number;
  /** Its title, as `wordsOf` gives it. */
  words: string;
  /** What its title said that it waits for, such as "after 2". */
  clauses: Clause[];
  /** Its blocks of Markdown, without the tasks beneath it. */
  text: string[];
  parent: Entry | null;
}

/** A section or an item that is taken for no task, and belongs to none. */
export interface Aside {
  line: number;
  title: string;
  text: string;
}

export interface Structure {
  /** Empty unless one heading stands over everything. */
  title: string;
  /** In the order in which they are written. */
  entries: Entry[];
  asides: Aside[];
}

interface Section {
  level: number;
  head: Head;
  first: number;
  last: number;
  blocks: Node[];
  sections: Section[];
}

const MOST_TASKS = 500;
const DEEPEST = 8;
/** Below every real heading. */
const BOLD_LEVEL = 7;
/** The Markdown parser's time grows with the square of a line's length. */
const LONGEST_LINE = 5000;
const MARKER = /^(?:[-*+]|(\d+)[.)])\s*/;
const BOXED = /^[ \t]*(?:[-*+]|\d+[.)])[ \t]+\[[ x]?\](?!\()/im;
const ANY_BOX =
  /^([ \t]*(?:[-*+]|\d+[.)])[ \t]+)(?:\\?\[ *(?:[x✓✔] *)?\\?\](?!\()|［[ \u3000x]?］|[☐☑☒]\ufe0f?)/i;
/** What was meant as an item or a heading, and is none in Markdown. */
const NEARLY_AN_ITEM = /^(?:> ?[-*+] |-|\d+[.)]|##+)\p{L}/u;
/** Under a heading such as "Task 3", a list is that task's detail. */
const ONE_TASK = /^(task|step|story|ticket|item)$/;

export function structureOf(markdown: string): Structure {
  return new Reader(markdown).read();
}

export function planFault(line: number, cause: string): Unusable {
  return new Unusable("bad-plan", `Line ${line} of the plan: ${cause} Nothing was filed.`, { line });
}

function frontMatterLength(lines: string[]): number {
  const isRule = (line = ""): boolean => line.trimEnd() === "---";
  if (!isRule(lines[0]) || !/^[\w-]+:/.test(lines[1] ?? "")) return 0;
  return lines.findIndex((line, at) => at > 0 && isRule(line)) + 1;
}

const firstLine = (node: Node): number => node.sourcepos[0][0];
const lastLine = (node: Node): number => node.sourcepos[1][0];
const column = (node: Node): number => node.sourcepos[0][1] - 1;

function childrenOf(node: Node): Node[] {
  const children: Node[] = [];
  for (let child = node.firstChild; child; child = child.next) children.push(child);
  return children;
}

class Reader {
  private readonly lines: string[];
  private readonly entries: Entry[] = [];
  private readonly asides: Aside[] = [];

  /** Front matter is blanked. A terminal's colours, and a word processor's bullets, boxes and spaces, are undone. */
  constructor(markdown: string) {
    const lines = linesOf(stripVTControlCharacters(markdown)).map((line) =>
      line
        .replaceAll("\u00a0", " ")
        .replace(/^([ \t]*)[•◦▪][ \t]/, "$1- ")
        .replace(ANY_BOX, (box, marker) => `${marker}[${/[x✓✔☑☒]/i.test(box) ? "x" : " "}]`),
    );
    this.lines = lines.fill("", 0, frontMatterLength(lines));
    const long = lines.findIndex(({ length }) => length > LONGEST_LINE);
    if (long >= 0) throw planFault(long + 1, `it has more than ${LONGEST_LINE} characters. Break it up.`);
    const deep = lines.findIndex(
      (line) => /^(?: *(?:>|[-*+] |\d+[.)] )){50}/.test(line) && /[^\s*-]/.test(line),
    );
    if (deep >= 0) throw planFault(deep + 1, "it is nested too deeply.");
  }

  read(): Structure {
    const root = this.sections();
    const [top, ...others] = root.sections;
    const isAlone = top && others.every(({ level }) => level > top.level) && !top.head.label;
    const isTitle = isAlone && (top.level === 1 || top.sections.length > 0);
    if (isTitle) Object.assign(root, { blocks: [...root.blocks, ...top.blocks], sections: top.sections });
    this.takeSection(root, null);
    const title = isTitle && !isContainer(top.head.title) ? top.head.title : "";
    return { title, entries: this.entries, asides: this.asides };
  }

  private sections(): Section {
    const root: Section = { level: 0, head: headOf(""), first: 1, last: 1, blocks: [], sections: [] };
    const open = [root];
    for (const node of childrenOf(new Parser().parse(this.lines.join("\n")))) {
      const heading = this.headingAt(node);
      if (heading) {
        while (heading.level <= (open.at(-1)?.level ?? 0)) open.pop();
        const section = { ...heading, first: firstLine(node), last: 0, blocks: [], sections: [] };
        open.at(-1)?.sections.push(section);
        open.push(section);
      } else if (node.type !== "thematic_break" && !node.literal?.startsWith("<!--"))
        open.at(-1)?.blocks.push(node);
      for (const section of open) section.last = lastLine(node);
    }
    return root;
  }

  /** A line over a list is a heading too, if it is bold or starts as "Phase 2" does. */
  private headingAt(node: Node): Pick<Section, "level" | "head"> | null {
    const line = (this.lines[firstLine(node) - 1] ?? "").trim();
    if (node.type === "heading")
      return { level: node.level, head: headOf(line.replace(/^#+[ \t]|[ \t]#+$/g, "")) };
    if (node.type !== "paragraph" || node.next?.type !== "list" || firstLine(node) !== lastLine(node))
      return null;
    const head = headOf(line);
    const isHeading = (/^\*\*[^*]+\*\*:?$/.test(line) && !isAside(head.title)) || head.label?.word;
    return isHeading ? { level: BOLD_LEVEL, head } : null;
  }

  private takeSection({ blocks, sections, head }: Section, owner: Entry | null): void {
    const isOneTask = ONE_TASK.test(head.label?.word ?? "") || /^t\d/.test(head.label?.number ?? "");
    if (isOneTask) owner?.text.push(...blocks.map((block) => this.source(block)));
    else
      this.takeBlocks(
        blocks,
        owner,
        0,
        blocks.some((block) => this.holdsBoxes(block)),
      );

    const isWork = (it: Section): boolean =>
      it.head.label?.word
        ? true
        : !isAside(it.head.title) && (it.head.label !== null || isContainer(it.head.title));
    const isTicked = (it: Section): boolean =>
      !isAside(it.head.title) &&
      (it.blocks.some((block) => this.holdsBoxes(block)) || it.sections.some(isTicked));
    const hasSteps = (it: Section): boolean =>
      it.blocks.some(({ listType }) => listType === "ordered") ||
      it.sections.some((below) => isWork(below) || hasSteps(below));
    // Where some sections show that they are the tasks, the others are not.
    const isMarked = sections.some((it) => isWork(it) || isTicked(it));
    for (const section of sections) {
      const { head: below, first, last } = section;
      const isTask = isOneTask
        ? below.label !== null
        : isWork(section) || isTicked(section) || (!isAside(below.title) && (!isMarked || hasSteps(section)));
      const text = this.lines.slice(first - 1, last).join("\n");
      if (isTask && !isShelved(below.title))
        this.takeSection(
          section,
          isContainer(below.title) || !below.title ? owner : this.add(below, first, owner),
        );
      else if (owner) owner.text.push(text);
      else this.asides.push({ line: first, title: below.title, text });
    }
  }

  /** Beside check boxes, a plain bullet is a remark. */
  private takeBlocks(blocks: Node[], owner: Entry | null, indent: number, boxes: boolean): void {
    /** Items are nested as they look, though Markdown asks for a deeper indent than people type. */
    const above: { at: number; entry: Entry | null }[] = [];
    for (const block of blocks) {
      if (block.type !== "list" || this.isLabelled(block)) {
        above.length = 0;
        const text = this.source(block, indent);
        if (owner) owner.text.push(text);
        else if (block.type === "list") this.setAside(block.prev ?? block, text);
        else if (NEARLY_AN_ITEM.test(text)) this.setAside(block, text);
        continue;
      }
      const items = childrenOf(block);
      const typed = items.map((item) => MARKER.exec(this.source(item, column(item)))?.[1]);
      const isAsTyped = new Set(typed).size > 1;
      for (const [index, item] of items.entries()) {
        while (column(item) < (above.at(-1)?.at ?? -Infinity) + 2) above.pop();
        const ordinal = typed[index] && (isAsTyped ? typed[index] : `${Number(typed[0]) + index}`);
        const parent = above.at(-1)?.entry ?? owner;
        above.push({ at: column(item), entry: this.takeItem(item, parent, ordinal, boxes) ?? parent });
      }
    }
  }

  private takeItem(
    item: Node,
    owner: Entry | null,
    ordinal: string | undefined,
    boxes: boolean,
  ): Entry | null {
    const [lead, ...blocks] = childrenOf(item);
    if (!lead) return null;
    const source = this.source(item, column(item));
    const lines = lead.type === "paragraph" ? this.source(lead, column(lead)).split("\n") : [];
    // A line that starts in lower case goes on with the sentence, unless it is lettered as an item is.
    const goesOn = (line: string): boolean => /^\s*\p{Ll}(?![.)] )/u.test(line) && !isField(line);
    const end = lines.findIndex((line, index) => index > 0 && !goesOn(line));
    const [first, more] = end < 0 ? [lines.join(" "), []] : [lines.slice(0, end).join(" "), lines.slice(end)];
    const written = first.slice(0, LONGEST_LINE);
    const isThread = /^(?:\[[ x]\] )?#\d+\b/i.test(written);
    const isRemark = !hasBox(written) && (isField(written) || (boxes && !ordinal && !BOXED.test(source)));
    const head = headOf(written);
    if (isThread || isRemark || (isShelved(head.title) && blocks.length > 0) || !head.title) {
      if (owner) owner.text.push(isThread && !hasBox(written) ? source.replace(MARKER, "- [ ] ") : source);
      else this.setAside(item, source);
      return null;
    }
    const label = head.label ?? (ordinal ? { word: "", number: ordinal } : null);
    const entry = this.add({ ...head, label }, firstLine(item), owner);
    entry.text.push([first.slice(LONGEST_LINE), ...more].join("\n"));
    this.takeBlocks(blocks, entry, column(lead), boxes);
    return entry;
  }

  /** It stands under a line such as "Acceptance criteria:". */
  private isLabelled({ prev }: Node): boolean {
    const line = prev?.type === "paragraph" ? (this.lines[lastLine(prev) - 1] ?? "") : "";
    return isAside(plain(line));
  }

  private holdsBoxes(block: Node): boolean {
    return block.type === "list" && !this.isLabelled(block) && BOXED.test(this.source(block));
  }

  private add(head: Head, line: number, parent: Entry | null): Entry {
    let depth = 1;
    for (let above = parent; above; above = above.parent) depth++;
    if (depth > DEEPEST) throw planFault(line, `tasks are nested more than ${DEEPEST} deep.`);
    if (this.entries.length === MOST_TASKS)
      throw planFault(line, `a plan has ${MOST_TASKS} tasks at most. Divide it.`);
    const entry = { ...head, ...withoutClauses(head.title), line, text: [head.rest], parent };
    this.entries.push(entry);
    return entry;
  }

  private setAside(node: Node, text: string): void {
    const line = this.lines[firstLine(node) - 1] ?? "";
    this.asides.push({ line: firstLine(node), title: plain(line.trim().replace(MARKER, "")), text });
  }

  /** A block as it was written, less the indent of the item that it is in. */
  private source(node: Node, indent = 0): string {
    const lines = this.lines.slice(firstLine(node) - 1, lastLine(node));
    const cut = (line: string, index: number): number =>
      index === 0 ? Math.min(indent, column(node)) : Math.min(indent, line.search(/\S|$/));
    return lines
      .map((line, index) => line.slice(cut(line, index)))
      .join("\n")
      .trimEnd();
  }
}
