import { actionsOf } from "../../src/agents/hooks/guards.ts";
import { parseAnswer } from "../../src/authority/answers/answer-file.ts";
import { splitSignature } from "../../src/authority/keys/proof.ts";
import { parseSeal } from "../../src/authority/seals/seal.ts";
import { leaksIn } from "../../src/channel/disclosure.ts";
import { checkInstruction } from "../../src/channel/instruction.ts";
import { firstRewrite, readLedger } from "../../src/channel/ledger.ts";
import { setParticipantKey } from "../../src/channel/manifest/edit.ts";
import { parsePublicKey } from "../../src/channel/manifest/public-key.ts";
import {
  checkManifest,
  readManifest,
  readOverrides,
  requireManifest,
} from "../../src/channel/manifest/read.ts";
import { USUAL_HOOKS } from "../../src/channel/manifest/read-hooks.ts";
import { checkMessage } from "../../src/channel/message/check.ts";
import { citationsIn } from "../../src/channel/message/citations.ts";
import { parseComment } from "../../src/channel/message/comment.ts";
import { looksLikeMessage, parseMessage } from "../../src/channel/message/parse.ts";
import { missingEvidence } from "../../src/channel/message/provenance.ts";
import { readRuleFile, withMarks } from "../../src/channel/rule-files.ts";
import { readJurisdictions } from "../../src/channel/rulings/jurisdictions.ts";
import { rulingText } from "../../src/channel/rulings/ruling-text.ts";
import { checkTrials } from "../../src/channel/trials.ts";
import { referencesIn } from "../../src/council/dangling.ts";
import { debateOf } from "../../src/council/debate.ts";
import { readIssueList } from "../../src/forge/local/gh-issues.ts";
import { withReferencesMapped } from "../../src/keep/move/references.ts";
import { readEntry } from "../../src/knowledge/entry.ts";
import { readPlan } from "../../src/loop/plans/read.ts";
import { checklistIn } from "../../src/loop/relations/checklist.ts";
import { relationsOf } from "../../src/loop/relations/outline.ts";
import { withBlockers } from "../../src/loop/relations/typed.ts";
import { parseFindings } from "../../src/loop/rubric.ts";
import { changeableIn, changedBody, wordingOf as wordingOfTask } from "../../src/loop/task-body.ts";
import { closedBy, pathsIn, planMarkIn } from "../../src/loop/task-text.ts";
import { filesIn } from "../../src/messages/attachments.ts";
import { wordingOf } from "../../src/messages/question.ts";
import { draftFor } from "../../src/messages/send-by-comment.ts";
import { draftOf } from "../../src/relay/drafts.ts";
import { readMessageFile, relayedIn } from "../../src/relay/message-file.ts";
import { mergeLines } from "../../src/text/merge.ts";
import { screen } from "../../src/text/screen.ts";
import { parseDuration, timeOf } from "../../src/text/time.ts";
import { holdsQuote, nearestPassage, normalised } from "../../src/trust/evidence/matching.ts";
import { visibleText } from "../../src/trust/evidence/visible-text.ts";
import { playbook, publicKey, TOML, TRIALS_HEADER } from "../channel/examples.ts";
import { request } from "../channel/message-cast.ts";
import { PROGRAM_PARSERS } from "./program-parsers.ts";

const FILE_AGENT = '\n[[participant]]\nid = "kit"\nkind = "agent"\ntier = "standard"\ntransport = "files"\n';
const WHOLE = `${TOML}${FILE_AGENT}\n[disclosure]\nnever = ["Project Falcon", 'C++']\n`;
const manifest = requireManifest(WHOLE);
const QUOTING = requireManifest(
  `${WHOLE.replaceAll('"standard"', '"restricted"')}\n[evidence]\nrequire_quotes = true\n`,
);
const LEDGER = `${TRIALS_HEADER}2026-01-05,atlas,"a, b",,PASS,#1,dana,\n`;
const [KIB, MIB] = [1024, 1024 * 1024];

function ruleFile(path, text) {
  const { instruction } = readRuleFile(path, text);
  if (!instruction) return;
  if (instruction.ruling) rulingText(text);
  else checkInstruction(instruction, manifest, text);
  withMarks(instruction, text, {
    status: "retired",
    approval: { by: ["dana"], on: "2026-01-05" },
    version: 3,
  });
}

/** These refuse what is too intricate with a RangeError, which their callers turn into a refusal. */
function unlessIntricate(read) {
  try {
    read();
  } catch (error) {
    if (!(error instanceof RangeError && /too (many|deeply|long)/.test(error.message))) throw error;
  }
}

function committeePost(text) {
  const seats = ["atlas", "kit"].map((id) => ({ id }));
  const convened = { seats, proposals: ["Drop it."], blind: text.includes("COMMIT") };
  debateOf({ convened, taken: [], closed: null }, [{ id: "1", from: "atlas", text }]);
}

const HOME = { name: "a/b", hosts: [] };
const SETTING = { hooks: USUAL_HOOKS, defaultBranch: "main", root: "/repo", folder: "", protectedGlobs: [] };

/** Each reader of text that others write: the most that it is given, a sound input, and what is done with one. */
export const PARSERS = {
  ...PROGRAM_PARSERS,
  message: [
    64 * KIB,
    request({ Basis: "a.md@1", File: "a.md", Content: "```\na\n```" }),
    (body) => {
      checkMessage({ title: "[request] A", body }, manifest);
      looksLikeMessage({ title: "A", body });
      filesIn(parseMessage({ title: body.slice(0, 256), body }, manifest));
    },
  ],
  decision: [
    64 * KIB,
    "### Decision\nGo?\n### Options\n- Yes\n2. No\n### Action\n`a:b`\n### Valid for\n2h\n",
    (body) => wordingOf(parseMessage({ title: "[decision] A", body }, manifest)),
  ],
  comment: [
    64 * KIB,
    "**Atlas:** DONE. It is.\n\nRemit-Signature: v1 a AAAA",
    (text) => parseComment(splitSignature(text).text, manifest),
  ],
  "committee post": [
    64 * KIB,
    "### Position\nA\n### Evidence\nB\n### Concerns\nC\n### Recommendation\n**Propose:** D",
    committeePost,
  ],
  commitment: [64 * KIB, `COMMIT ${"a".repeat(64)}`, committeePost],
  task: [
    64 * KIB,
    "Blocked by: #1, #2\n- **Paths:** `src/**`\nCloses #3, fixes https://a.test/issues/4",
    (body) => [pathsIn(body), planMarkIn(body), closedBy({ title: "", body })],
  ],
  relations: [
    64 * KIB,
    "Parent: #1\n## Blocked by\n- a/b#2, c #3-#4\n\nIt depends on [d](https://a.test/a/b/issues/5).\n- [ ] E (#6) ~~f~~ <!-- g -->",
    (body) => [relationsOf({ number: 9, body }, HOME), withBlockers(body, HOME, [])],
  ],
  plan: [
    256 * KIB,
    "# A\n## Phase 1: B\n1. **C**: d [p1]\n   - [ ] E (after 2)\n     Done when: f\n2. G\n   Depends on: #4\n## Dependencies\n- C needs G",
    (text) => readPlan(text, HOME),
  ],
  "task's parts": [
    64 * KIB,
    "Parent: #1\n- **Paths:** a\n- [x] #2 B\n### Done when\n```\nC\n```\n**Done when:** D",
    (body) => [
      wordingOfTask({ title: "", body }),
      checklistIn(body, HOME),
      changedBody(body, changeableIn(body)),
    ],
  ],
  "text to move": [
    64 * KIB,
    "See #1-#3, `#2`, ``a #1``, a/b#2, GH-3 and issue 2.\n```\n#1\n```",
    (text) => withReferencesMapped(text, new Map([[1, 7]]), 60),
  ],
  "committee's evidence": [
    64 * KIB,
    'a/b.ts:3, commit `1234567`, GOV-1 "c" https://d.test #2\n> e',
    referencesIn,
  ],
  "SEND comment": [
    64 * KIB,
    "`handoff` to atlas, Dana: A\n### What changed\nB\n### Re\n#1\n### Basis\na.md@1\n### Labels\ntopic:c",
    (rest) => {
      const [steward] = manifest.participants;
      const sender = { ...steward, kind: "agent", keys: [], cannot: ["issues.create", "contents.write"] };
      return draftFor({ manifest, authority: { files: [] } }, steward, { sender, rest, writtenAt: "" });
    },
  ],
  handoff: [
    64 * KIB,
    "### From\nkit\n### What changed\n- A\n### Evidence\n1. #1\n   > b\n### File\nledgers/c.csv",
    (body) => missingEvidence(QUOTING, parseMessage({ title: "[handoff] A", body }, QUOTING), ""),
  ],
  "edit to carry": [MIB, "a\nb\nc\nd\n", (text) => mergeLines("a\nc\nd\n", text, "a\nc\ne\n")],
  screen: [64 * KIB, '> `a` <b c="d"> ![e](f "g") <!-- h -->\n[i]: j\n```k l\nm\n```', screen],
  disclosure: [
    64 * KIB,
    "A [link](https://a:b@c.test) <i>4111 1111</i> key=AKIA mongodb://a:b@c",
    (text) => leaksIn(manifest, text),
  ],
  citations: [
    64 * KIB,
    '- [a](https://a.test/b "c"), "one two"\n- a.md@1234567 #1\n  > three',
    (text) => citationsIn({ sections: [{ heading: "Evidence", text }] }),
  ],
  quote: [
    64 * KIB,
    '"It is *very* [safe](a) -- 3.5"',
    (quote) => [holdsQuote("It is very safe", quote), nearestPassage("It is very safe", quote)],
  ],
  page: [
    5 * MIB,
    '<style>@media a{p,b:not(i){color:#fff}}</style><p class="a" style="top:1px">One<sup>2</sup></p>',
    (html) => unlessIntricate(() => holdsQuote(normalised(visibleText(html)), "a a b")),
  ],
  letter: [
    256 * KIB,
    "# [From: Kit] → [To: Atlas, Dana]\n## Type: task\n## Re: #1\n---\n### Content\nA",
    (text) => [relayedIn(text), readMessageFile(text, manifest)],
  ],
  "letter's draft": [
    256 * KIB,
    "### Ask\nA\n### Why\n```\nB\n```\n### Basis\na.md@1",
    (body) => ["request", "info"].map((type) => draftOf({ type, title: "", body, to: [] }, "a.md", [])),
  ],
  "knowledge entry": [
    256 * KIB,
    '---\nid: a\ntype: tool\ntags: [a, "b"] # c\nrating: 4\n---\n# A\nhttps://a.test',
    (text) => readEntry("a.md", text),
  ],
  manifest: [
    MIB,
    WHOLE,
    (text) => {
      readOverrides(text);
      const read = readManifest(text).manifest;
      if (read) checkManifest(read, setParticipantKey(text, "atlas", "tier", "restricted"));
    },
  ],
  "instruction file": [
    MIB,
    playbook("allows: [a:b/*, 'c'] # d\ndenies:\n  - e"),
    (text) => ruleFile("playbooks/a.md", text),
  ],
  pipeline: [
    MIB,
    playbook('stages: [a=atlas]\nschedule: "0 7 * * 1"\nstage_timeout: 4h'),
    (text) => ruleFile("playbooks/a.md", text),
  ],
  ruling: [
    64 * KIB,
    '---\nid: GOV-0001\nstatus: in-force\ntitle: "A"\napplies_to:\n  roles: [worker]\ndenies: [a]\n---\n## Ruling\nB\n## C\n',
    (text) => ruleFile("governance/decisions/GOV-0001-a.md", text),
  ],
  jurisdictions: [
    64 * KIB,
    "identities:\n  agents: {a: [b]}\ndomains:\n  c:\n    decide: [a]\n    description: d\n",
    readJurisdictions,
  ],
  ledger: [
    50 * MIB,
    LEDGER,
    (text) => {
      const { ledger } = readLedger("ledgers/a.csv", text);
      return [ledger && checkTrials(ledger, manifest, []), firstRewrite(LEDGER, text)];
    },
  ],
  findings: [MIB, '[{"kind":"bug","text":"A","fixable":true}]', (text) => parseFindings(text, "-")],
  "list of issues": [
    256 * MIB,
    '[{"number":1,"title":"A","body":"","state":"OPEN","createdAt":"2026-01-05T00:00:00Z"}]',
    (text) => readIssueList(text, new Date()),
  ],
  "seal or answer": [
    MIB,
    '{"format":1,"sequence":1,"previous":null,"time":"2026-01-05T00:00:00Z","folder":"a"}',
    (text) => [parseSeal(Buffer.from(text)), parseAnswer(text)],
  ],
  "public key": [MIB, `${publicKey(1)} a`, parsePublicKey],
  time: [64 * KIB, "2026-01-05T09:30:00.5+01:00", timeOf],
  duration: [64 * KIB, "30m", parseDuration],
  "line of shell": [
    64 * MIB,
    `cd a && A=b sh -c "git push -f origin a:main" > 'c' $(d) <<E\nE`,
    (command) =>
      unlessIntricate(() =>
        actionsOf(
          { tool: "Bash", command, files: [], cwd: "/repo" },
          { ...SETTING, gitDirectory: "/repo/.git", home: "/state", variables: {}, treeAt: () => null },
        ),
      ),
  ],
};

/** What has a meaning to one of them. In a flood, `%` counts up, so that no two keys are the same. */
export const MARKS = [
  ..." \n\r\t\0\\/.,;:=-+*_`~#<>[](){}\"'|&!?@$^a1cf“é字\u200b\u00a0\u2028\ud800",
  ...[
    "a ",
    "a,",
    "a.",
    "a\n",
    "a/",
    " \n",
    "\n\n",
    "](",
    "[a",
    "<a",
    "<a ",
    "</",
    "<!--",
    "<br>",
    "（after ",
    "/*",
    '"\\',
    "\x1b[",
  ],
  ...[
    "### ",
    "\n### a",
    "\n### File %\na%\n### Content %\n```\n```",
    "```\n",
    "\n- ",
    "\n> ",
    "---\n",
    "**",
    "#1 ",
    "https://",
    "fixes ",
  ],
  ...[
    "__proto__",
    "constructor",
    "k%: v\n",
    "k% = 1\n",
    "k%,",
    "#% ",
    "\n[t%]",
    "&a ",
    "*a ",
    "? ",
    "- ",
    "1e999",
    "99999999999999999999",
    "$(A)",
    "$(shell ",
    "\nt%: u%",
    "sh ",
    "-r ",
    "call_id=a ",
    "error=",
    "://",
    "a:",
    '{"a":',
    "`a",
    "a/b#1 ",
  ],
];

export function flood(mark, length) {
  if (!mark.includes("%")) return mark.repeat(length / mark.length);
  let text = "";
  for (let count = 2; text.length < length - 2 * mark.length - 20; count++)
    text += mark.replaceAll("%", count);
  return text;
}
