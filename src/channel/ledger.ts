import { CsvError, parse } from "csv-parse/sync";
import { MIB } from "../machine/files.ts";
import type { Problem } from "./problem.ts";
import { quoted } from "./spelling.ts";

export const LEDGER_FOLDER = "ledgers";
export const LEDGER_LIMIT = 50 * MIB;

export interface Row {
  line: number;
  /** Without the white space around them. */
  cells: string[];
}

export interface Ledger {
  header: Row;
  rows: Row[];
}

export function isLedgerPath(path: string): boolean {
  return /^ledgers\/[^./][^/]*\.csv$/i.test(path);
}

/** The ledger is null if it has no header or is not CSV. A row of the wrong width is reported and left out. */
export function readLedger(path: string, text: string): { ledger: Ledger | null; problems: Problem[] } {
  const problems: Problem[] = [];
  const error = (line: number, message: string): void => {
    problems.push({ severity: "error", file: path, line, message });
  };
  const { rows: all, fault } = rowsOf(text);
  const [first] = all;
  if (fault) error(fault.line, fault.message);
  else if (!first) error(1, "It is empty. A ledger starts with a row that names its columns.");
  if (fault || !first) return { ledger: null, problems };

  const header = { line: first.line, cells: filled(first) };
  const width = header.cells.length;
  if (width === 1 && all.some((row) => filled(row).length > 1)) {
    error(header.line, "The first row has one cell and others have more. Remove any title above the header.");
    return { ledger: null, problems };
  }
  const rows = all.slice(1).filter((row) => {
    const found = row.cells.length < width ? row.cells.length : Math.max(width, filled(row).length);
    const advice =
      found < width ? "Keep the separators of empty cells." : "Quote a cell that holds a separator.";
    if (found !== width)
      error(row.line, `This row has ${found} cells and the header has ${width}. ${advice}`);
    return found === width;
  });
  return { ledger: { header, rows }, problems };
}

/** Why `after` is not `before` with rows appended. Cells are compared, so saving it afresh changes nothing. */
export function ledgerFault(before: string, after: string): string | null {
  return firstRewrite(before, after)?.message ?? null;
}

/** The same, with the line of `after` at which the two part. */
export function firstRewrite(before: string, after: string): { line: number | null; message: string } | null {
  const old = rowsOf(before);
  const now = rowsOf(after);
  const index = old.rows.findIndex((row, at) => !isSameRow(row, now.rows[at]));
  const lost = old.rows[index];
  // An open quote hides where later rows begin. It may be mended, but the text after it must stay.
  if (!lost && old.fault && !wordsOf(after).startsWith(wordsOf(before))) {
    return { line: null, message: `the text from line ${old.fault.line} on was changed beyond its quoting` };
  }
  if (!lost)
    return old.fault ? null : now.fault && { ...now.fault, message: "a quote in it is never closed" };
  const what = index === 0 ? "the header" : `row ${index} (${quoted(filled(lost).join(","))})`;
  const line = now.rows[index]?.line ?? now.fault?.line ?? null;
  return { line, message: `${what} was ${line === null ? "removed" : "changed, moved or removed"}` };
}

function wordsOf(text: string): string {
  return text.replace(/["\s]/g, "");
}

function isSameRow(a: Row, b: Row | undefined): boolean {
  return b !== undefined && JSON.stringify(filled(a)) === JSON.stringify(filled(b));
}

/** Spreadsheets pad rows with empty cells. */
function filled({ cells }: Row): string[] {
  return cells.slice(0, cells.findLastIndex((cell) => cell !== "") + 1);
}

/** The rows that are not empty, as far as the text can be read. */
function rowsOf(saved: string): { rows: Row[]; fault: { line: number; message: string } | null } {
  // Excel's `sep=;` line is emptied and not removed, so that the lines keep their numbers.
  const text = saved.replace(/\r\n?/g, "\n").replace(/^\ufeff?(sep=.$)?/m, "");
  const rows: Row[] = [];
  // The parser tells where a row ends. It began after the rows before it and every empty line so far.
  let linesInRows = 0;
  try {
    parse(text, {
      delimiter: delimiterOf(text),
      record_delimiter: "\n",
      ltrim: true,
      relax_column_count: true,
      relax_quotes: true,
      skip_empty_lines: true,
      on_record: (record: string[], { lines, empty_lines }) => {
        const cells = record.map((cell) => cell.trim());
        if (cells.some((cell) => cell !== "")) rows.push({ line: linesInRows + empty_lines + 1, cells });
        linesInRows = lines - empty_lines;
        return null;
      },
    });
    return { rows, fault: null };
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const message = 'A quote in this row is never closed. Inside a quoted cell, write a quote as "".';
    return { rows, fault: { line: linesInRows + Number(error.empty_lines) + 1, message } };
  }
}

/** Only the header decides, so that no appended row can change how the earlier ones are read. */
function delimiterOf(text: string): string {
  const start = text.lastIndexOf("\n", text.search(/[^\s,;"]/)) + 1;
  const [header = ""] = text.slice(start).split("\n", 1);
  const bare = header.replace(/"[^"]*"/g, "");
  return [",", ";", "\t"].reduce((best, next) =>
    bare.split(next).length > bare.split(best).length ? next : best,
  );
}
