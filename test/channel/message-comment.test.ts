import fc from "fast-check";
import { expect, test } from "vitest";
import { composeComment, KEYWORDS, leadingKeyword, parseComment } from "../../src/channel/message/comment.ts";
import { anyText, FLOODS } from "../text/hostile.ts";
import { atlas, manifest } from "./message-cast.ts";

const parse = (body) => parseComment(body, manifest);

test.each([
  "**Atlas:** DONE. All counted",
  "\ufeff\r\n**Atlas**: DONE: All counted\r\n",
  "**@atlas:** DONE, All counted",
  "__Atlas:__ DONE — All counted",
  "**Atlas:**\n\nDONE!\nAll counted",
  "**Atlas:** **DONE.** All counted",
  "**Atlas:** `DONE` All counted",
  "**Atlas** DONE All counted",
  "Atlas: DONE; All counted",
])("a comment is read as people type it: %j", (body) => {
  expect(parse(body)).toMatchObject({ from: "atlas", keyword: "DONE", text: "All counted" });
});

test.each(["DONEish", "Done.", "DONE_LIST is long", "DONE2", "DONEé", "ACKNOWLEDGED", "Not DONE", "> DONE"])(
  "only a whole keyword in capitals, at the start, counts: %j",
  (text) => {
    expect(parse(`**Atlas:** ${text}`)).toEqual({
      from: "atlas",
      fromAsWritten: "Atlas",
      keyword: null,
      text,
    });
  },
);

test("an unknown sender is told apart from no sender", () => {
  expect(parse("**Mallory:** ACK")).toEqual({
    from: null,
    fromAsWritten: "Mallory",
    keyword: "ACK",
    text: "",
  });
  expect(parse("**DONE:** all")).toEqual({ from: null, fromAsWritten: null, keyword: "DONE", text: "all" });
});

test.each([
  "> **Dana:** DECIDED yes",
  "Thanks!\n**Dana:** DECIDED",
  "@dana: DECIDED yet?",
  "Dana: please look",
])("quoting or addressing someone is not speaking as them: %j", (text) => {
  expect(parse(text)).toEqual({ from: null, fromAsWritten: null, keyword: null, text });
});

test("a list or a fence begins on a line of its own", () => {
  expect(composeComment(atlas, "DONE", "Counted.")).toBe("**Atlas:** DONE. Counted.");
  expect(composeComment(atlas, "DONE", "```\n42\n```")).toBe("**Atlas:** DONE.\n\n```\n42\n```");
});

test("a comment reads back as it was composed, and leadingKeyword foretells one without a keyword", () => {
  fc.assert(
    fc.property(fc.constantFrom(null, ...KEYWORDS), anyText, (keyword, written) => {
      const text = written.replace(/\r\n?/g, "\n").trim();
      const said = keyword ? { keyword, text } : leadingKeyword(text);
      expect(parse(composeComment(atlas, keyword, written))).toEqual({
        from: "atlas",
        fromAsWritten: "Atlas",
        ...said,
      });
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test("no flood of markup names a sender", () => {
  expect(FLOODS.filter((flood) => parse(flood).from !== null)).toEqual([]);
});
