/** A fenced code block, by line index. */
export interface Fence {
  start: number;
  /** One past its last line. */
  end: number;
  /** False if the text ran out first. */
  closed: boolean;
  /** False if a renderer might draw its edges elsewhere, depending on the lists around it. */
  certain: boolean;
}

const OPENING = /^( *)((?:[-*+]|\d{1,9}[.)]) {1,4})?(`{3,}(?=[^`]*$)|~{3,})/;
const CLOSING = /^ *(`+|~+)[ \t]*$/;
const LIST_ITEM = /^ *(?:[-*+]|\d{1,9}[.)]) /;

/** Text with no byte order mark, split wherever Markdown ends a line. */
export function linesOf(text: string): string[] {
  return text.replace(/^\uFEFF/, "").split(/\r\n?|\n/);
}

export function isBlank(line: string): boolean {
  return /^[ \t]*$/.test(line);
}

export function fencesIn(lines: string[]): Fence[] {
  const fences: Fence[] = [];
  for (let index = 0; index < lines.length; ) {
    const fence = fenceAt(lines, index);
    if (fence) fences.push(fence);
    index = fence?.end ?? index + 1;
  }
  return fences;
}

/** For each line, whether it belongs to one of the fences. */
export function fencedLines(lines: string[], fences: Fence[] = fencesIn(lines)): boolean[] {
  const fenced = lines.map(() => false);
  for (const { start, end } of fences) fenced.fill(true, start, end);
  return fenced;
}

function fenceAt(lines: string[], start: number): Fence | null {
  const opening = OPENING.exec(lines[start] ?? "");
  if (!opening) return null;
  const [, spaces = "", bullet = "", marker = ""] = opening;
  const indent = spaces.length + bullet.length;
  const inList = bullet !== "" || indent > 3;
  let certain = canOpen(lines[start - 1] ?? "", spaces.length, bullet);
  for (let index = start + 1; index < lines.length; index++) {
    const line = lines[index] ?? "";
    if (isBlank(line)) continue;
    const depth = line.search(/[^ ]/);
    if (depth < indent && inList) return { start, end: index, closed: true, certain: false };
    if (depth < indent || (indent > 0 && /^ *\t\s*[`~]/.test(line))) certain = false;
    if (!CLOSING.exec(line)?.[1]?.startsWith(marker)) continue;
    if (indent > 0 && depth !== indent) certain = false;
    if (depth <= indent + 3) return { start, end: index + 1, closed: true, certain };
  }
  return { start, end: lines.length, closed: false, certain };
}

/** Straight after a paragraph, a deep indent or a number may only continue that paragraph. */
function canOpen(previous: string, spaces: number, bullet: string): boolean {
  if (isBlank(previous)) return true;
  if (/\d/.test(bullet)) return false;
  return spaces <= 3 + (LIST_ITEM.exec(previous)?.[0].length ?? 0);
}

/** A code block that nothing in the content can close. */
export function fenced(content: string): string {
  const longest = (content.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}\n${content}${content === "" || content.endsWith("\n") ? "" : "\n"}${fence}`;
}
