import { expect, test } from "vitest";
import { checklistIn } from "../../src/loop/relations/checklist.ts";
import { blockersIn, parentIn, withBlockers } from "../../src/loop/relations/typed.ts";

const HOME = { name: "dana/channel", hosts: ["github.com"] };
const HERE = "https://github.com/dana/channel";

const BLOCKED = [
  ["Blocked-By: #41, #57", [41, 57]],
  ["\uFEFFText.\r\n- **Blocked by:** #3 and #3\r\nblocked-by #4", [3, 4]],
  ["Depends on #1", [1]],
  ["**Depends on**: #1 (the schema), issue #2 & PR#3", [1, 2, 3]],
  ["⛔ Blocked\u00a0by GH-7", [7]],
  ["> [!NOTE]\n> Waiting for #2", [2]],
  ["| Blocked by | #2 |", [2]],
  ["Blocked by: 4, 5", [4, 5]],
  ["Requires #1-#3", [1, 2, 3]],
  ["Add the form. This depends on #1. It is like #9.", [1]],
  ["Add the form (blocked by #1).", [1]],
  ["Add the form（blocked by #1）", [1]],
  ["Add the form<br>Blocked by: #1<br/>#2<br>Blocks: #5", [1, 2]],
  ["Blocked by: #1. Blocks: #5", [1]],
  ["Blocked by: ~~#1~~ #2", [2]],
  ["## Blocked by\n\n- #1\n- [ ] Set up the database #2\n\nSee #9.\n\n## Notes\n- #8", [1, 2]],
  ["### Dependencies\r\n\r\n1. lodash\r\n2. #3", [3]],
  ["- Blocked by:\n  - #1\n- See #9", [1]],
  [`Blocked by ${HERE}/issues/1#issuecomment-5, [the API](${HERE}/pull/2).`, [1, 2]],
  ["Blocked by: Dana/Channel#1, channel #2", [1, 2]],
  ["Blocked by: other-repo #1", ["other-repo #1"]],
  ["Blocked by: #2, backend #1", [2, "backend #1"]],
  ["Blocked by: o/other#77", ["o/other#77"]],
  ["Blocked by #1 in o/other", ["#1 in o/other"]],
  ["Depends on [#1](https://github.com/o/other/issues/1)", ["https://github.com/o/other/issues/1"]],
  ["Blocked by https://git.test/dana/channel/issues/1", ["https://git.test/dana/channel/issues/1"]],
  ["Blocked by: #1, OPS-12", [1, "OPS-12"]],
  ["Blocked by the legal review.", ["the legal review"]],
  ["Depends on Task 2", ["Task 2"]],
  ["## Blocked by\n- [x] the budget\n- [ ] the legal review\n- #1", ["the legal review", 1]],
];

test.each([
  ...BLOCKED,
  ["```\nBlocked-By: #1\n```\nIt was blocked by #2 once.\n<!--\nBlocked by: #3\n-->", []],
  ["No longer blocked by #1. #5 depends on #2.", []],
  ["Blocked by: 数据库迁移", ["数据库迁移"]],
  ["Blocked by: миграция, no earlier", ["миграция, no earlier"]],
  ["Blocked by: なし。\nDepends on: —", []],
  ["Blocked by: none\n## Blocked by\n\nNone - can start at once\n### Depends on\n\n_No response_", []],
  ["Requires: Node 20\nDepends on the browser.\nNeeds a test like #4.\n## Dependencies\n- lodash", []],
])("the blockers of %j", (body, blockers) => {
  expect(blockersIn(body, HOME)).toEqual(blockers);
});

test("blockers are replaced in whatever form they were typed, and the rest of the text stays", () => {
  for (const [body] of BLOCKED)
    expect([body, blockersIn(withBlockers(body, HOME, [99]), HOME)]).toEqual([body, [99]]);
  expect(
    withBlockers("Do it.\n\n## Blocked by\n\n- #1\n\n## Dependencies\n- lodash\n- #2\n- zod", HOME, []),
  ).toBe("Do it.\n\n## Dependencies\n- lodash\n- zod");
});

test.each([
  ["Parent: #3", 3],
  ["Text\n**Parent issue:** #3 (the importer)", 3],
  [`Part of ${HERE}/issues/3.`, 3],
  ["## Parent\n\n#3", 3],
  ["Parent: o/other#3", null],
  ["Part of the trouble is #3", null],
])("the parent of %j", (body, parent) => {
  expect(parentIn(body, HOME)).toBe(parent);
});

test.each([
  ["- [ ] #2\n- [x] #3 Parse\n* [ ] Print (#4)\n  - [ ] in colour", [2, 3, 4], false],
  [`## Tasks\n- [ ] Parser #2\n- [ ] ${HERE}/issues/3\n- [ ] Write the docs`, [2, 3], true],
  ["- [ ] o/other#2\n- [x] o/other#3", ["o/other#2"], false],
  ["- [ ] It no longer fails as in #2\n- [ ] It does not bring back #3", [], false],
  ["### Done when\n- [ ] #2 is fixed\n## Blocked by\n- [ ] #3", [], false],
  ["- [ ] Depends on: #2\n- #3", [], false],
])("the checklist of %j", (body, parts, leftOver) => {
  expect(checklistIn(body, HOME)).toEqual({ parts, leftOver });
});
