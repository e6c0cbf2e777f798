import { expect, test, vi } from "vitest";
import { LocalForge } from "../../src/forge/local/local-forge.ts";
import { readPlan } from "../../src/loop/plans/read.ts";
import { ForgeFailure } from "../../src/machine/errors.ts";
import { workshop } from "./workshop.ts";

const read = (text) => readPlan(text, { name: "", hosts: [] });
const pathOf = ({ parent, title }) => (parent ? `${pathOf(parent)} > ${title}` : title);
/** Each open item as `Parent > Title < Blocker`, in the order of filing. */
const sketch = (text) =>
  read(text)
    .items.filter(({ done }) => !done)
    .map((item) => [pathOf(item), ...item.after.map(({ title }) => title), ...item.threads].join(" < "));

const BY_A_PERSON = `# Invoices

Some thoughts first.

## Import
1. Read CSV files
2. Check the totals (after 1)
   - Net
   - Gross

## Export
Depends on: Import

- [x] Choose a format
- [ ] Write PDF [p1]
  - landscape, too

## Out of scope
- Payroll
`;

const BY_AN_AGENT = `---
title: Login
---
# Login Implementation Plan

## Tech stack
- Node

## Tasks

### Task 1: Store sessions

**Files:**
- Create: \`src/sessions.ts\`

- [ ] **Step 1: Write the failing test**

\`\`\`md
## Not a heading
- not a task
\`\`\`

**Acceptance criteria:**
- [ ] A session expires
- [ ] It survives a restart

### Task 2: Sign in
**Depends on:** Tasks 1 and 3, #40
**Priority:** 2

### Task 3: Hash passwords
Depends on: none
`;

test.each([
  [
    "headings over lists",
    BY_A_PERSON,
    [
      ...["Import", "Import > Read CSV files", "Import > Check the totals < Read CSV files"],
      ...["Import > Check the totals > Net", "Import > Check the totals > Gross"],
      ...["Export < Import", "Export > Write PDF"],
    ],
  ],
  [
    "numbered headings",
    BY_AN_AGENT,
    ["Store sessions", "Hash passwords", "Sign in < Store sessions < Hash passwords < 40"],
  ],
  [
    "headings alone",
    "## Read\nAll of it.\n## Write\nBlocked by: read\n## Risks\nNone.",
    ["Read", "Write < Read"],
  ],
  [
    "a shallow indent",
    "1. Read\n  - CSV\n  - JSON\n2. Write",
    ["Read", "Read > CSV", "Read > JSON", "Write"],
  ],
  ["numbers that are all 1", "1. A\n1. B\n1. C, depends on 1-2", ["A", "B", "C < A < B"]],
  [
    "bold lines as headings, and lists that start again",
    "**Phase 1: Read**\n1. A\n2. B\n\n**Phase 2: Write**\n1. C (after phase 1)\n2. D (needs 1, 1.2)",
    ["Read", "Read > A", "Read > B", "Write", "Write > C < Read", "Write > D < C < B"],
  ],
  [
    "ids, and a section of dependencies",
    "## Setup\n- [ ] T001 Init\n- [ ] T002 Lint\n## Dependencies\n- T002 depends on T001",
    ["Setup", "Setup > Init", "Setup > Lint < Init"],
  ],
  [
    "words that only look like dependencies",
    "- Retry (after 3 failures)\n- After the move, tidy up\n- Pack\n  Requires: Node 20",
    ["Retry (after 3 failures)", "After the move, tidy up", "Pack"],
  ],
  [
    "dependencies in a person's words",
    "1. Item model\n2. Save (needs the item model first)\n3. Load (after 2 is done)",
    ["Item model", "Save < Item model", "Load < Save"],
  ],
  [
    "sections of what is not to be done",
    "## Now\n- A\n- Later\n  - B\n### Nice to have\n- C\n## Maybe later\n- [ ] D\n## Out of scope (v1)\n1. E\n## ✅ Done\n- F",
    ["Now", "Now > A"],
  ],
  ["what is done", "- [x] A\n  - [ ] B\n- [ ] ~~C~~\n- [ ] D\n  - [x] E\n- [ ] **F**: the rest", ["F"]],
])("a plan with %s", (_, text, tasks) => {
  expect(sketch(text)).toEqual(tasks);
});

test("a task keeps its text, its criteria and its rank, and what is no task is named", () => {
  const { title, items, asides } = read(BY_AN_AGENT);
  expect([title, asides]).toEqual(["Login Implementation Plan", [{ line: 6, title: "Tech stack" }]]);
  expect(items[0].body).toMatch(/^\*\*Files:\*\*\n+- Create.*Step 1.*- not a task\n```$/s);
  expect([items[0].doneWhen, items[2]]).toMatchObject([
    "- [ ] A session expires\n- [ ] It survives a restart",
    { body: "", prio: 2 },
  ]);
  expect(read(BY_A_PERSON).items.at(-1)).toMatchObject({ body: "- landscape, too", prio: 1 });
});

test("a plan reads the same however it was saved", () => {
  const saved = [
    `\uFEFF${BY_A_PERSON.replaceAll("\n", "\r\n")}`,
    BY_A_PERSON.replace(/^ +/gm, "\t"),
    BY_A_PERSON.replace("Depends on", "\x1b[1mDepends on\x1b[0m"),
    BY_A_PERSON.replaceAll("- ", "•\u00a0"),
  ];
  for (const text of saved) expect(sketch(text)).toEqual(sketch(BY_A_PERSON));
});

test.each([
  ["## 📋 Overview\nSo.\n## Read\n## *Risks*\n- Late\n## Open questions?\n- Why", ["Read"]],
  ["## ✔️ Tasks\n- A\n- B\n## 🔗 Dependencies\n- B needs A", ["A", "B < A"]],
  ["- \\[x\\] A\n- \\[ \\] B\n- \\[ \\] C \\(after B\\)", ["B", "C < B"]],
  ["## 1\\. A `\\.`\n## 2\\. B\nDepends on: 1", ["A `\\.`", "B < A `\\.`"]],
  ["- ☐ A\n- ☒ B\n- [✓] C\n- [ x] D\n- [  ] E", ["A", "E"]],
  ["- ［x］ A\n- ［ ］ B\n## Task 1：C\n## Task 2：D\nDepends on: 1", ["B", "C", "D < C"]],
  ["- A <!-- id: 1 -->\n- B\\\n  Depends on: A", ["A", "B < A"]],
  ["#\tPlan\n##\tA\n##\tB\t##", ["A", "B"]],
  ["--- \ntags:\n  - draft\n--- \n- A", ["A"]],
  ["1. A\n   a. Its detail\n2. B", ["A", "B"]],
])("a plan that is typed or exported as %j has the tasks %j", (text, tasks) => {
  expect(sketch(text)).toEqual(tasks);
});

test.each([
  ...["<br>", "<br/>", " <BR /> ", "<br><br>"].map((it) => `- C${it}Depends on: A, B`),
  "- C<br>depends on A and B",
  "- C<br>(after A, B)",
  "- C<br>Depends on A<br>After B",
  "- C<br>So.<br>Depends on A, B",
  "- C\n  Depends on A, B",
  "- **C**: so<br>**Blocked by:** A<br>B",
  "- C\n  <br>Depends on: A, B",
  "- C\n  So.<br>Depends on:<br>- A<br>- B<br>Priority: 2",
  "- C\n  Done when: it runs<br>Depends on: A<br>Depends on: B<br>",
  "## C<br>Depends on: A, B",
  "- C\n## Dependencies\nC needs A<br>C needs B",
  ...["（after A, B）", " （depends on：A、B）", "［needs A，B］", "【after A；B】", " (after A, B）"].map(
    (it) => `- C${it}`,
  ),
  "- C（after A）（after B）［p1］",
  "- C，depends on A and B",
  "- C\n  Depends on：A、B。",
  "1. C（after A, B）\n2. D（done）",
])("a dependency is read after a line break, and with full-width marks: %j", (text) => {
  expect(sketch(`- A\n- B\n${text}`)).toEqual(["A", "B", "C < A < B"]);
});

test("line breaks and full-width marks that say nothing of order stay as they were typed", () => {
  const [first, second] = read(
    "1. Print `a<br>After: b`（全部）\n   Done when: one<br>two<br>Priority: 2\n2. Send（after １，＃４０）<br>By post",
  ).items;
  expect([first, second]).toMatchObject([
    { title: "Print `a<br>After: b`（全部）", body: "", doneWhen: "one<br>two", prio: 2 },
    { title: "Send", body: "By post", after: [first], threads: [40] },
  ]);
});

test("what only looks like an item is named among what was skipped", () => {
  expect(read("-A\n\n> - B\n\nProse.\n\n- C").asides.map(({ line }) => line)).toEqual([1, 3]);
});

test.each([
  ["Only prose.", "has no task"],
  ["1. A\n2. B (depends on 7)", /^Line 2 .*"B" waits for "7"/],
  ["1. A (after 2)\n2. B (after 1)", 'wait for each other, so none could start: "A", "B"'],
  ["1. A\n   1. B (depends on A)", "wait for each other"],
  ["- A\n- A", "same title"],
  [`## A${" ".repeat(200_000)}B`, "more than 5000 characters"],
  [Array.from({ length: 501 }, (_, index) => `- Job ${index}\n`).join(""), "500 tasks at most"],
])("a plan that is not clear is refused (%#)", (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});

async function planner() {
  const shop = await workshop();
  const run = (text, ...flags) => shop.as("dana", { stdin: text })("task", "add", "--from", "-", ...flags);
  const file = async (text, ...flags) =>
    (await run(text, ...flags)).json.tasks.map(({ number, outcome }) => `${number} ${outcome}`);
  const count = async () => (await shop.succeed("", "task", "list")).total;
  return { shop, run, file, count };
}

test("a plan is shown without being filed, and a fault anywhere in it files nothing", async () => {
  const { shop, run, file, count } = await planner();
  expect(await file("1. A\n2. B (after 1)", "--dry-run")).toEqual(["null new", "null new"]);
  expect((await run("1. A\n2. B (after #9)")).json.error.message).toMatch(/^Line 2 .*no thread #9/);
  expect((await run("1. A\n2. [request] B")).json.error.message).toMatch(/^Line 2 .*read as a message/);
  expect((await run("1. A", "--prio", 1)).code).toBe(2);
  expect((await shop.as("scout", { stdin: "1. A" })("task", "add", "--from", "-")).code).toBe(1);
  expect(await count()).toBe(0);
});

test("filing goes on after a crash, and no parent goes out meanwhile", async () => {
  const { shop, run, file, count } = await planner();
  const { open } = LocalForge.prototype;
  let left = 1;
  const spy = vi.spyOn(LocalForge.prototype, "open").mockImplementation(async function (draft) {
    const thread = await open.call(this, draft);
    if (--left === 0) throw new ForgeFailure("forge-unavailable", "Gone.");
    return thread;
  });
  const crashed = await run(BY_A_PERSON).finally(() => spy.mockRestore());
  expect([crashed.code, await count(), await shop.ready(), await shop.tidy()]).toEqual([4, 1, [], []]);
  await Promise.all([file(BY_A_PERSON), file(BY_A_PERSON)]);
  expect([await count(), await shop.ready()]).toEqual([7, [2]]);
});

test("an edited plan files what is new, changes what has changed, and leaves the owner's own edits", async () => {
  const { shop, run, file } = await planner();
  await file(
    "# Dates\n## Read\n1. Parse\n2. Check the time zones\n3. Log\n## Write\n1. Print\n## Tidy\n- Sort",
  );
  await shop.succeed("dana", "task", "edit", 4, "--body", "To a file.");
  await shop.succeed("dana", "task", "close", 6);
  const edited =
    "# Dates\n## Reading\n1. Sniff\n2. Parse (after 1)\n3. Check all the time zones\n4. Log\n   Done when: it rotates\n## Write\n1. Print\n2. Pad";
  const { tasks, dropped } = (await run(edited)).json;
  expect(tasks.map(({ number, outcome }) => `${number} ${outcome}`)).toEqual([
    ...["1 changed", "9 new", "2 changed", "3 changed", "4 differs"],
    ...["5 reopened", "6 closed", "10 new"],
  ]);
  expect([dropped.map(({ number }) => number), await shop.ready()]).toEqual([
    [7, 8],
    [3, 4, 8, 9, 10],
  ]);
  expect((await file(edited.replace("Dates", "Days"))).filter((it) => !it.endsWith("unchanged"))).toEqual([
    "4 differs",
    "6 closed",
  ]);
  expect(await file("# Money\n1. Parse\n2. Round")).toEqual(["11 new", "12 new"]);
});

test("an unclear dependency is named, and correcting it keeps the task with what the owner made of it", async () => {
  const { shop, run, file } = await planner();
  const { unclear } = (await run("# Shop\n- Item model\n- Save to JSON (needs the data classes)")).json;
  expect(unclear).toEqual([{ line: 3, text: "the data classes" }]);
  await shop.succeed("dana", "task", "edit", 2, "--prio", 0);
  await shop.succeed("dana", "task", "edit", 1, "--done-when", "It has a price");
  const corrected = "# Shop\n- Item model [p1]\n- Save to JSON (after Item model)";
  expect(await file(corrected)).toEqual(["1 changed", "2 changed"]);
  expect(await file(corrected)).toEqual(["1 unchanged", "2 unchanged"]);
  expect([await shop.thread(1), await shop.thread(2), await shop.ready()]).toMatchObject([
    { body: expect.stringContaining("It has a price"), labels: ["prio:p1"] },
    { title: "Save to JSON", labels: ["prio:p0"] },
    [1],
  ]);
});
