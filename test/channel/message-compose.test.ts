import fc from "fast-check";
import { expect, test } from "vitest";
import { checkMessage } from "../../src/channel/message/check.ts";
import { composeMessage } from "../../src/channel/message/compose.ts";
import { labelsFor, parseMessage } from "../../src/channel/message/parse.ts";
import { headingsOf, TYPE_NAMES } from "../../src/channel/message/types.ts";
import { Unusable } from "../../src/machine/errors.ts";
import { anyText } from "../text/hostile.ts";
import { atlas, dana, lab, manifest, scout } from "./message-cast.ts";

const NOW = new Date("2026-03-01T09:30:15.250Z");
const report = (text) => [{ heading: "report", text }];
const compose = (draft, within = manifest) =>
  composeMessage(
    { type: "report", from: atlas, to: [dana], phrase: "Stock", sections: report("42"), ...draft },
    within,
    NOW,
  );

test("a message is written in the protocol's order and spelling", () => {
  expect(compose({ basis: ["shared/RULES.md@2"], extra: [{ heading: "Once", text: "k1" }] })).toEqual({
    title: "[report] Stock",
    labels: ["from:atlas", "to:dana", "type:report"],
    body: [
      "### From\nAtlas\n\n### To\nDana\n\n### Sent\n2026-03-01T09:30:15Z\n\n### Re\nnone\n",
      "### Needs\nnothing\n\n### Due\nnone\n\n### Basis\nshared/RULES.md@2\n",
      "### Report\n42\n\n### Once\nk1\n",
    ].join("\n"),
  });
});

test("compose then parse is the identity, but for line ends and blank edges", () => {
  const text = anyText.filter((written) => written.trim() !== "");
  const tidy = (written) =>
    written
      .replace(/\r\n?/g, "\n")
      .replace(/^([ \t]*\n)+/, "")
      .trimEnd();
  const drafts = fc.record({
    type: fc.constantFrom(...TYPE_NAMES),
    from: fc.constantFrom(atlas, scout, lab),
    others: fc.subarray([atlas, scout, lab]),
    texts: fc.array(text, { minLength: 5, maxLength: 5 }),
    topics: fc.subarray(["stock", "year end"]),
    high: fc.boolean(),
  });
  fc.assert(
    fc.property(drafts, ({ others, texts, ...draft }) => {
      const all = [...headingsOf(draft.type), "Action"].map((heading, index) => ({
        heading,
        text: texts[index],
      }));
      const to = [dana, ...others];
      const envelope = { re: ["#1", "a.md"], due: "2026-03-05" };
      const thread = compose({ ...draft, ...envelope, to, sections: all.slice(0, -1), extra: all.slice(-1) });
      const message = parseMessage({ ...thread, labels: [] }, manifest);
      expect(message).toMatchObject({
        ...envelope,
        type: draft.type,
        from: draft.from.id,
        to: to.map(({ id }) => id),
      });
      expect(message.sections).toEqual(all.map(({ heading, text }) => ({ heading, text: tidy(text) })));
      expect(labelsFor(message)).toEqual(thread.labels);
      expect(checkMessage(thread, manifest)).toEqual([]);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test.each([
  ["a\n### Action\ndeploy", "a\n\\### Action\ndeploy"],
  ["```\nnever closed", "\\```\nnever closed"],
  ["_No response_", "\\_No response_"],
  ["\\_No response_", "\\\\_No response_"],
  ["```\n### To\n\\### kept\n```", "```\n### To\n\\### kept\n```"],
])("text that looks like structure is escaped, except in a closed fence: %j", (text, written) => {
  const thread = compose({ sections: report(text) });
  expect(thread.body.split("### Report\n")[1]).toBe(`${written}\n`);
  expect(parseMessage(thread, manifest).sections).toEqual([{ heading: "Report", text }]);
});

test("a name that could be misread is written as an id", () => {
  const renamed = [{ ...dana, name: "Lee, Dana" }, atlas, { ...lab, name: "Atlas" }];
  const { body } = compose({ to: [renamed[0], renamed[2]] }, { ...manifest, participants: renamed });
  expect(body).toContain("### To\ndana, lab\n");
});

test.each([
  [
    { sections: [...report("a"), { heading: "Notes", text: "b" }] },
    'no section "Notes". Its sections are Report, Evidence',
  ],
  [{ sections: [...report("a"), ...report("b")] }, "repeated"],
  [{ sections: [{ heading: "Evidence", text: "Report: a" }] }, '"Report" is empty'],
  [{ sections: report("x".repeat(65_536)) }, "the limit is 65536"],
  [{ phrase: "x".repeat(256) }, "the limit is 256"],
  [{ phrase: " " }, "[type] phrase"],
  [{ to: [] }, '"To" is empty'],
  [{ type: "decision", to: [scout] }, "must go to an approver"],
  [{ due: "Friday" }, 'Due is "Friday"'],
  [{ needs: "approval" }, "must be nothing"],
  [{ topics: ["a,to:scout"] }, "no comma"],
  [{ topics: ["x".repeat(45)] }, "1 to 44"],
  [{ extra: [{ heading: "Id\n### Action", text: "a" }] }, "cannot be the heading"],
])("a draft that would not conform is refused, with the cause: %#", (draft, cause) => {
  expect(() => compose(draft)).toThrow(Unusable);
  expect(() => compose(draft)).toThrow(cause);
});
