import { describe, expect, test } from "vitest";
import { ledgerFault, readLedger } from "../../src/channel/ledger.ts";
import { checkTrials, TRIALS } from "../../src/channel/trials.ts";
import { MANIFEST, shown, TRIALS_HEADER } from "./examples.ts";

const CLEAN = 'ship,berth,notes\nAda,,"late, again"\nBee,2,\n';
const read = (text) => readLedger("ledgers/ships.csv", text);

describe("reading", () => {
  test.each([
    ["a byte order mark and Windows line ends", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
    ["semicolons", "ship;berth;notes\nAda;;late, again\nBee;2;\n"],
    ["Excel's separator line", "sep=;\nship;berth;notes\nAda;;late, again\nBee;2;\n"],
    ["tabs", "ship\tberth\tnotes\nAda\t\tlate, again\nBee\t2\t\n"],
    ["empty rows", '\n,,\nship,berth,notes\n \nAda,,"late, again"\n,,\nBee,2,\n\n'],
    ["quotes everywhere", '"ship","berth","notes"\n"Ada","","late, again"\n"Bee","2",""'],
    ["spaces and empty columns", 'ship, berth, notes,,\nAda, , "late, again",,\nBee , 2,,,\n'],
  ])("a ledger saved with %s is the same ledger", (_, saved) => {
    const { ledger, problems } = read(saved);
    expect(problems).toEqual([]);
    expect([ledger.header, ...ledger.rows].map((row) => row.cells)).toEqual([
      ["ship", "berth", "notes"],
      ["Ada", "", "late, again"],
      ["Bee", "2", ""],
    ]);
    expect([ledgerFault(CLEAN, saved), ledgerFault(saved, CLEAN)]).toEqual([null, null]);
  });

  test.each([
    ["no header", "\n", /^error 1: It is empty/],
    ["a title above the header", `Ships,,\n${CLEAN}`, /^error 1: .*title/],
    ["a short row, after a cell of two lines", `${CLEAN}\nCy,3,"a\nb"\nDot,4\n`, /^error 7: .*2 cells/],
    ["a long row", `${CLEAN}Cy,3,late, again\n`, /^error 4: .*4 cells/],
    ["an open quote", `\n${CLEAN}\nCy,3,"late\n\nDot,4,\n`, /^error 6: .*never closed/],
  ])("%s is an error on its line", (_, text, message) => {
    expect(shown(read(text).problems)).toEqual([expect.stringMatching(message)]);
  });
});

describe("a flood of rows of the wrong width", () => {
  const flood = `${CLEAN}${"Cy,3\n".repeat(5_000)}`;

  test("is one error, on the first of them", () => {
    expect(shown(read(flood).problems)).toEqual([
      expect.stringMatching(/^error 4: .*2 cells.*more than 1000/),
    ]);
  });

  test("is put down to a title, if there is one", () => {
    expect(shown(read(`Ships\n${flood}`).problems)).toEqual([expect.stringMatching(/^error 1: .*title/)]);
  });

  test("cannot be appended, and is no cover for rewriting the rows after it", () => {
    expect(ledgerFault(CLEAN, flood)).toMatch(/wrong width/);
    expect(ledgerFault(`${flood}Dot,4,\n`, `${flood}Dot,5,\n`)).toMatch(/changed/);
  });
});

describe("growing", () => {
  test("rows may be appended", () => {
    expect([ledgerFault(CLEAN, `${CLEAN}Cy,3,a;b;c;d\n`), ledgerFault("", CLEAN)]).toEqual([null, null]);
  });

  test.each([
    ["an edited cell", CLEAN.replace("late", "early"), /row 1 .* changed/],
    ["a longer last row", `${CLEAN.trimEnd()}sunk\n`, /row 2 .* changed/],
    ["a removed row", CLEAN.replace("Bee,2,\n", ""), /row 2 .* was removed/],
    ["an inserted row", CLEAN.replace("Bee", "Cy,3,\nBee"), /row 2 /],
    ["a renamed column", CLEAN.replace("berth", "dock"), /the header/],
    ["an open quote that would swallow later rows", `${CLEAN}Cy,3,"x\n`, /never closed/],
  ])("%s is a fault", (_, after, message) => {
    expect(ledgerFault(CLEAN, after)).toMatch(message);
  });

  test("an open quote may be mended, but is no cover for rewriting the rows after it", () => {
    const broken = `${CLEAN}Cy,3,"x\nDot,4,\n`;
    expect(ledgerFault(broken, broken.replace('"x', '"x"'))).toBeNull();
    expect(ledgerFault(broken, `${CLEAN}Cy,3,x\nDot,5,\n`)).toMatch(/from line 4/);
  });
});

describe("trials", () => {
  const check = (rows, header = TRIALS_HEADER) =>
    shown(checkTrials(readLedger(TRIALS, header + rows).ledger, MANIFEST, ["gone"]));

  test("observed results, claims, and the rows of those who have left are sound", () => {
    const rows = ["atlas,sums,t,pass,#1,Dana,", "atlas,maps,t,CLAIMED,#2,,", "gone,maps,t,FAIL,#3,gone,"];
    expect(check(rows.map((row) => `2026-01-05,${row}\n`).join(""))).toEqual([]);
  });

  test.each([
    ["2026-01-05,atlas,sums,t,PASS,#1,atlas,", /own PASS/],
    ["2026-01-05,atlas,sums,t,PASS,#1,@Atlas Prime,", /own PASS/],
    ["2026-01-05,atlas,sums,t,PASS,#1,,", /observed_by is required/],
    ["2026-01-05,atlas,sums,t,PASS,#1,me,", /observed_by names "me"/],
    ["2026-01-05,zed,sums,t,PASS,#1,dana,", /participant names "zed"/],
    ["2026-01-05,atlas,sums,t,PASS, ,dana,", /evidence is required/],
    ["2026-01-05,atlas,sums,t,OK,#1,dana,", /result must be/],
    ["05/01/2026,atlas,sums,t,PASS,#1,dana,", /YYYY-MM-DD, not "05\/01\/2026"/],
  ])("%s is an error", (row, message) => {
    expect(check(row)).toEqual([expect.stringMatching(new RegExp(`^error 2: .*${message.source}`))]);
  });

  test("columns are found by name, and none may be missing", () => {
    const header = "Notes,Observed By,Evidence,Result,Test,Capability,Participant,Date\n";
    expect(check(",dana,#1,PASS,t,sums,atlas,2026-01-05", header)).toEqual([]);
    expect(check("", TRIALS_HEADER.replace("evidence", "proof"))[0]).toMatch(/^error 1: .*repeats evidence/);
  });

  test("cannot should follow the latest trial of an operation", () => {
    const trial = (result) => `2026-01-05,atlas,issues.label,t,${result},#1,dana,\n`;
    expect(check(trial("FAIL") + trial("PASS"))).toEqual([]);
    expect(check(trial("FAIL") + trial("CLAIMED"))).toEqual([expect.stringMatching(/^warning 2: .*Add it/)]);
  });
});
