import { linesOf } from "./front-matter.ts";

/** The first section, which is what binds. The rest is its history. */
export function rulingText(text: string): string {
  const body = partsOf(text)?.body ?? "";
  const [, marks, rest] = /^(#{1,6}) +Ruling\b.*\n([\s\S]*)/im.exec(body) ?? [];
  return (marks && rest ? (rest.split(new RegExp(`^#{1,${marks.length}} `, "m"))[0] ?? "") : body).trim();
}

export function partsOf(text: string): { matter: string; body: string } | null {
  const lines = linesOf(text.trimStart());
  const end = lines.findIndex((line, at) => at > 0 && line.trimEnd() === "---");
  if (lines[0]?.trimEnd() !== "---" || end === -1) return null;
  return { matter: lines.slice(1, end).join(""), body: lines.slice(end + 1).join("") };
}
