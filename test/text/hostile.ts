import fc from "fast-check";

const PIECES = [
  ...[
    "\n",
    "\n",
    "\n\n",
    "\r\n",
    " ",
    "  ",
    "    ",
    "\t",
    "\\",
    "a",
    "word ",
    ":",
    ",",
    "(",
    ")",
    '"',
    "'",
    "|",
  ],
  ...[
    "```",
    "````",
    "~~~",
    "`",
    "``",
    "- ",
    "1. ",
    "2. ",
    "> ",
    "#",
    "### ",
    "### To\n",
    "## Why",
    "**",
    "---",
  ],
  ...[
    "<!--",
    "-->",
    "<",
    ">",
    "<div>",
    "<pre>",
    "</pre>",
    '<a b="',
    "<details>",
    "<?",
    "[",
    "]",
    "![",
    "](",
    "]: ",
  ],
  ...[
    "_No response_",
    "From: ",
    "DONE",
    " and ",
    "@",
    "https://",
    "\u200b",
    "\u202e",
    "\u{e0041}",
    "\x1b[",
    "\x1b]",
  ],
];

/** Short texts made of everything that means something to Markdown or to the grammar. */
export const markdown = fc
  .array(fc.constantFrom(...PIECES), { maxLength: 24, size: "max" })
  .map((pieces) => pieces.join(""));

export const anyText = fc.oneof({ arbitrary: markdown, weight: 4 }, fc.string({ unit: "binary" }));

/** Bodies at the size limit, each a piece or two repeated: what makes a careless pattern hang. */
export const FLOODS = [
  ...PIECES,
  "[a](b ",
  '[a](b "',
  "[a]: ",
  "[a]:",
  "<a b ",
  "<a b=",
  "` ``",
  "```a\n",
  "\x1b[1;",
]
  .map((piece) => piece.repeat(Math.ceil(65_000 / piece.length)))
  .flatMap((flood) => [`${flood}x`, `[a](${flood}`, `<a ${flood}`, `\`\`\`a ${flood}\``, `**${flood}`]);
