import fc from "fast-check";
import { expect, test } from "vitest";
import { callFault, covers, entryFault, parseAct } from "../../src/channel/grant.ts";

const allows = (entry, call) => covers(parseAct(entry), parseAct(call));

test.each([
  ["deploy", "deploy", true],
  ["deploy", "deploy:a/b", true],
  ["deploy", "deploy.force", false],
  ["deploy:*", "deploy", false],
  ["Deploy:Staging", "DEPLOY:staging", true],
  ["deploy:staging", "deploy:staging2", false],
  ["email.*", "email.send:x", true],
  ["email.send", "emailxsend", false],
  ["email.send:*@example.org", "email.send:ann@example.org", true],
  ["email.send:*@example.org", "email.send:ann@example.org.test", false],
  ["write:docs/*", "write:docs/a/b", false],
  ["write:docs/**", "write:docs/a/b", true],
  ["write:**/key", "write:key", true],
  ["write:**/key", "write:monkey", false],
  ["get:https://example.org/*", "get:https://example.org/a", true],
  ["write:caf\u00e9", "write:cafe\u0301", true],
])("whether %s covers %s is %s", (entry, call, wanted) => {
  expect(allows(entry, call)).toBe(wanted);
});

test.each([
  "",
  "a b",
  "a:b,c",
  "a:",
  ":b",
  "a/b",
  "a:../b",
  "a:b\\..\\c",
  "a:b\u200b",
  `a:${"b".repeat(1024)}`,
])("%j is neither an entry nor a call", (written) => {
  expect(entryFault(written)).not.toBeNull();
  expect(callFault(written)).not.toBeNull();
});

test("a wildcard makes an entry but not a call", () => {
  expect([entryFault("a:*"), callFault("a:b..c"), callFault("a:*")]).toEqual([
    null,
    null,
    "it has a wildcard",
  ]);
});

test("a pattern that would make a regular expression backtrack for ever gets its answer", () => {
  expect(allows(`x:${"*a".repeat(40)}b`, `x:${"a".repeat(200)}`)).toBe(false);
});

/** Translates one path segment at a time, which the matcher does not. */
function oracle(pattern) {
  const source = pattern.split("/").map((segment, index, all) => {
    const inner = segment.replace(/\.|\*+/g, (mark) => ({ ".": "\\.", "*": "[^/]*" })[mark] ?? ".*");
    if (index === all.length - 1) return inner;
    return segment === "**" ? "(.*/)?" : `${inner}/`;
  });
  return new RegExp(`^${source.join("")}$`);
}

test("targets match as a regular expression says they should", () => {
  const word = (...units) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 6 });
  let matched = 0;
  const property = fc.property(
    word("a", ".", "/", "*", "**", "**/"),
    word("a", "b", ".", "/"),
    (pattern, target) => {
      const wanted = oracle(pattern).test(target);
      if (wanted) matched++;
      return allows(`x:${pattern}`, `x:${target}`) === wanted;
    },
  );
  fc.assert(property, { seed: 1, numRuns: 20_000 });
  expect(matched).toBeGreaterThan(2000);
});
