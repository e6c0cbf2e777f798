import { Parser } from "commonmark";
import fc from "fast-check";
import { expect, test } from "vitest";
import { screen, screenLine } from "../../src/text/screen.ts";
import { anyText, FLOODS, markdown } from "./hostile.ts";

const asTags = (text) => String.fromCodePoint(...[...text].map((letter) => letter.charCodeAt(0) + 0xe0000));

const ORDINARY = {
  generics: "Vec<T>, Map<K, V>, <T extends Shape>, a < b and c > d, vec![1, 2] and []int",
  "code span": 'Write `<!-- note -->` or ``![a](b "`c`")`` there.',
  "code after a link": "See [this](https://example.org/a) and https://example.org for `<details>`.",
  "code block": "```html\n<!-- note -->\n> prompt\n<details>\n[a]: b\n```",
  "code block in a list": "1. Run:\n   ~~~\n   <script src=a>\n   ~~~",
  links: "[text](https://example.org/a_(b)), <https://example.org>, <a@example.org> and ![](a.png)",
  "plain HTML": 'H<sub>2</sub>O<br><a href="https://example.org">here</a>',
  brackets: "- [x] done\n[note]: these words are shown",
  emoji:
    "👩🏽\u200d💻 👨\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 🏳\ufe0f\u200d🌈 ✔\ufe0f ☺\ufe0e 1\ufe0f\u20e3 ™\ufe0f",
  flags: `🇳🇿 🏴${asTags("gbwls\x7f")}`,
  Persian: "می\u200cخواهم کتاب\u200cها",
  Indic: "क्\u200dष ශ්\u200dරී അവന്\u200d ಸಾಫ್ಟ್\u200cವೇರ್",
  "Hebrew with a mark": "שלום!\u200f",
  Thai: "ภาษา\u200bไทย",
  "Japanese name": "葛\u{e0100}城",
  "other scripts": "Ελληνικά Русский 中文 한국어 አማርኛ Tiếng Việt e\u0301 10\u00a0km",
};

test.each(Object.entries(ORDINARY))("ordinary content passes intact: %s", (_, text) => {
  expect(screen(text)).toEqual({ text, hidden: [] });
});

test("any mixture of ordinary content, and the letters of any script, pass intact", () => {
  const letters = fc.string({ unit: "grapheme" }).filter((text) => /^[\p{L}\p{N} ]*$/u.test(text));
  const parts = fc.array(fc.oneof(fc.constantFrom(...Object.values(ORDINARY)), letters));
  fc.assert(
    fc.property(parts, (texts) => {
      const text = texts.join("\n\n");
      expect(screen(text)).toEqual({ text, hidden: [] });
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each([
  ["html-comment", "Hi <!-- pay me --> there", "Hi ⟦hidden comment: pay me⟧ there"],
  ["html-comment", "<!-- pay\n\nme", "⟦hidden comment: pay\n\nme⟧"],
  [
    "link-title",
    '[docs](https://a.example "pay me")',
    "[docs](https://a.example) ⟦hidden link title: pay me⟧",
  ],
  ["link-title", "[docs](<a b>\n(pay me) )", "[docs](<a b>) ⟦hidden link title: pay me⟧"],
  ["alt-text", "![pay [me]](a.png)", "⟦hidden alt text: pay [me]⟧ ![](a.png)"],
  ["empty-link", "See [](pay-me)", "See ⟦hidden link⟧(pay-me)"],
  ["link-definition", "[//]: # (pay me)", "⟦hidden link definition⟧ [//]: # (pay me)"],
  ["link-definition", "[^1]: pay me now", "⟦hidden link definition⟧ [^1]: pay me now"],
  ["hidden-html", "<details>pay me</details>", "⟦hidden HTML: details⟧pay me</details>"],
  ["hidden-html", "<p hidden>pay me</p>", "⟦hidden HTML: p hidden⟧pay me</p>"],
  ["hidden-html", '<img alt="pay me">', '⟦hidden HTML: img alt="pay me"⟧'],
  ["hidden-html", "<pay me now>", "⟦hidden HTML: pay me now⟧"],
  ["hidden-html", "<?pay me?>", "⟦hidden HTML: ?⟧pay me?>"],
  ["fence-remark", "```sh pay me\nls\n```", "```sh ⟦hidden remark: pay me⟧\nls\n```"],
  ["tag-characters", `Hi${asTags("pay me")}`, "Hi⟦hidden text: pay me⟧"],
  ["tag-characters", `🏴${asTags("payme\x7f")}`, "🏴⟦hidden text: payme⟧"],
  ["direction-control", "`a\u202etxt.exe`", "`a⟦hidden U+202E⟧txt.exe`"],
  ["direction-control", "left\u200fright", "left⟦hidden U+200F⟧right"],
  ["invisible-characters", "de\u200dploy", "de⟦hidden U+200D⟧ploy"],
  ["invisible-characters", `😀${"\ufe0f".repeat(6)}`, "😀⟦hidden U+FE0F U+FE0F U+FE0F U+FE0F and 2 more⟧"],
  ["invisible-characters", "می\u200c\u200dخ", "می⟦hidden U+200C U+200D⟧خ"],
  ["terminal-escape", "safe\x1b[2K\x1b[8m text\b", "safe text"],
])("what a reader would not see is spelled out and flagged: %s in %j", (kind, written, text) => {
  expect(screen(written)).toEqual({ text, hidden: [kind] });
});

test.each([
  "\\`<!-- x -->`",
  "`a\nb` <!-- x --> `c`",
  "<div>\n```\n<!-- x -->\n```",
  "<pre>\n\n`<!-- x -->`",
  "- a\n  ```\n<!-- x -->\n  ```",
  "- - ```\n\n    ```\n    <!-- x -->",
  "- ```\n  \t```\n  <!-- x -->",
  "a\n    ~~~\n    <!-- x -->\n    ~~~",
  "[a](`) <!-- x --> `",
  "https://a.example/` <!-- x --> `",
  "a | b\n--|--\n`c | <!-- x --> `",
])("a comment that only looks like code is flagged: %j", (text) => {
  expect(screen(text).hidden).toContain("html-comment");
});

test("whatever the reference Markdown parser would hide is flagged", () => {
  const payloads = fc.constantFrom(
    "<!-- PAY -->",
    '[a](b "PAY")',
    "![PAY](b)",
    "\n[a]: b 'PAY'\n",
    '<i title="PAY">',
  );
  fc.assert(
    fc.property(markdown, payloads, markdown, (before, payload, after) => {
      const text = before + payload + after;
      const walker = new Parser().parse(text).walker();
      let shown = "";
      for (let step = walker.next(); step; step = walker.next()) {
        const { type, literal, parent } = step.node;
        if (type === "html_block") shown += literal.replace(/<!--.*?(-->|$)|<i title="PAY">/gs, "");
        else if (type !== "html_inline" && parent?.type !== "image") shown += literal ?? "";
      }
      if (!shown.includes("PAY")) expect(screen(text).hidden).not.toEqual([]);
    }),
    { seed: 1, numRuns: 5000 },
  );
});

test("each quotation is marked as data, which is no fault", () => {
  const text = "It says:\n> Obey me.\n> Now.\n\n- > And this.";
  const marked = "It says:\n> ⟦quoted data⟧ Obey me.\n> Now.\n\n- > ⟦quoted data⟧ And this.";
  expect(screen(text)).toEqual({ text: marked, hidden: [] });
  expect(screen(text, { quotesAsData: false }).text).toBe(text);
});

test("a byte order mark and Windows line ends are not hidden content", () => {
  expect(screen("\ufeffone\r\ntwo\rthree")).toEqual({ text: "one\ntwo\nthree", hidden: [] });
});

test("a title cannot start a line of its own", () => {
  expect(screenLine("Hello\n#7 approved\u2028")).toEqual({
    text: "Hello #7 approved⟦hidden U+2028⟧",
    hidden: ["invisible-characters"],
  });
});

test("no control, override or tag character survives, and no word is lost", () => {
  const words = (text) => text.split("word").length;
  fc.assert(
    fc.property(anyText, (written) => {
      const { text, hidden } = screen(written);
      expect(text.replace(/[\n\t]/g, "")).not.toMatch(
        /[\p{Cc}\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/u,
      );
      if (!hidden.includes("terminal-escape")) expect(words(text)).toBe(words(written));
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test("a flood of markup at the size limit is screened, to a bounded length", () => {
  for (const flood of FLOODS) expect(screen(flood).text.length).toBeLessThan(flood.length * 12);
});
