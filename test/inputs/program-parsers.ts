import { Json } from "../../src/agents/json.ts";
import { CODING_AGENTS } from "../../src/agents/registry.ts";
import { callIn, commitIn, exactText, visibleJson } from "../../src/authority/answers/exact.ts";
import { actionsFor } from "../../src/channel/call.ts";
import { withoutSecrets } from "../../src/effects/output.ts";
import { namedIn, withTrailer } from "../../src/git/authorship.ts";
import { filesRunBy } from "../../src/loop/protection/command-files.ts";
import { withoutCredentials } from "../../src/loop/trees/tool-settings.ts";
import { Arguments, parseInput } from "../../src/operations/operation.ts";
import { requestIn } from "../../src/pager/control.ts";
import { assignmentIn, nameOf } from "../../src/runner/assignments.ts";
import { readEnding } from "../../src/runner/ending.ts";
import { transcriptOf } from "../../src/runner/transcript.ts";
import { withoutCommands } from "../../src/text/commands.ts";
import { inPlainWords, withoutSetPhrases } from "../../src/text/plain-words.ts";
import { withoutRunnerCommands } from "../../src/text/runner-commands.ts";

const [KIB, MIB] = [1024, 1024 * 1024];
const jsonLines = (...events) => events.map((event) => JSON.stringify(event)).join("\n");

export function filesRun(command, files) {
  const all = new Map(Object.entries({ "a.js": "", "b/c.sh": "", ...files }));
  const tree = { paths: [...all.keys()], links: new Map(), read: (path) => all.get(path) ?? null };
  return filesRunBy(tree, [command]);
}

const REPORTS = {
  claude: jsonLines(
    { type: "assistant", message: { model: "a", content: [{ text: "A" }] } },
    { type: "system", subtype: "api_retry", error_status: 429 },
    {
      ...{ type: "result", is_error: true, result: "B", total_cost_usd: 1 },
      modelUsage: { a: { inputTokens: 1, outputTokens: 2 } },
      permission_denials: [{ tool_name: "Bash", tool_input: { command: "c" } }],
    },
  ),
  codex: jsonLines(
    {
      type: "item.completed",
      item: {
        type: "command_execution",
        command: "sh -c 'a'",
        aggregated_output: "Read-only file system",
        exit_code: 1,
      },
    },
    { type: "turn.completed", usage: { input_tokens: 2, cached_input_tokens: 1, output_tokens: 3 } },
    { type: "turn.failed", error: { message: "B" } },
  ),
  gemini: jsonLines(
    { type: "message", role: "assistant", content: "A", delta: true },
    { type: "tool_use", tool_id: "1", tool_name: "b", parameters: { file_path: "c" } },
    { type: "tool_result", tool_id: "1", error: { type: "policy_violation", message: "D" } },
    { type: "result", status: "error", stats: { input_tokens: 2, cached: 1, output_tokens: 3 } },
  ),
  copilot: jsonLines(
    { type: "tool.execution_start", data: { toolCallId: "1", toolName: "a", arguments: { path: "b" } } },
    { type: "tool.execution_complete", data: { toolCallId: "1", error: { code: "denied" } } },
    { type: "session.error", data: { statusCode: 429, message: "C" } },
    { modelMetrics: { a: { usage: { inputTokens: 2, cacheReadTokens: 1 } } } },
  ),
  opencode: jsonLines(
    { type: "tool_use", part: { tool: "a", state: { error: "Remit b", input: { filePath: "c" } } } },
    { type: "step_finish", part: { cost: 1, tokens: { input: 1, cache: { read: 2 } } } },
    { type: "error", error: { name: "D", data: { statusCode: 429 } } },
  ),
};

const PATCH = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n+c\n*** End Patch";
const HOOK_PAYLOADS = {
  claude: { tool_name: "Edit", tool_input: { file_path: "a", command: "b" } },
  codex: { tool_name: "apply_patch", tool_input: { command: PATCH } },
  gemini: {
    tool_name: "a",
    tool_input: { dir_path: "b" },
    mcp_context: { server_name: "c", tool_name: "d" },
  },
  copilot: { toolName: "apply_patch", toolArgs: JSON.stringify({ input: PATCH, path: "a" }) },
  opencode: { tool: "a_b", args: { patchText: PATCH, workdir: "c", filePath: "d" } },
};

/** What a `repository_dispatch` may ask for. The withdrawal is of what the first asks. */
export const DISPATCHES = Object.fromEntries(
  Object.entries({
    ask: { id: "day", question: "Which day?", options: ["Friday", "Monday"] },
    report: { title: "Night", text: "All is well." },
    withdraw: { id: "day", reason: "Never mind." },
  }).map(([type, client_payload]) => {
    const owner = { login: "dana" };
    return [
      type,
      JSON.stringify({ action: `pager-${type}`, client_payload, sender: owner, repository: { owner } }),
    ];
  }),
);

/** A run's name goes into a matrix, a shell variable and a file's name. */
function runsIn(text) {
  for (const run of text.split(",").flatMap((name) => assignmentIn(name) ?? []))
    if (!/^[a-z][\w-]*@[\w-]+$/.test(nameOf(run))) throw new Error(`${nameOf(run)} was taken for a run.`);
}

/** What is shown and charged must be a text and a number, whatever was printed. */
function ending(platform, out, err) {
  const { usd = 0, tokens = {}, refused } = readEnding({ status: 1, out, err }, platform);
  if (![usd, ...Object.values(tokens)].every((it) => Number.isFinite(it) && it >= 0))
    throw new Error(`It costs ${usd} for ${JSON.stringify(tokens)}.`);
  return refused.map((it) => it.trim());
}

const forEachAgent = (what, samples, read) =>
  Object.entries(samples).map(([platform, sample]) => [
    `${platform} ${what}`,
    [64 * MIB, typeof sample === "string" ? sample : JSON.stringify(sample), (text) => read(platform, text)],
  ]);

/** As `PARSERS`, for what programs print and send, and for the files that say what a command runs. */
export const PROGRAM_PARSERS = {
  ...Object.fromEntries([
    ...forEachAgent("report", REPORTS, (platform, out) => ending(platform, out, "")),
    ...forEachAgent("hook", HOOK_PAYLOADS, (platform, text) =>
      CODING_AGENTS[platform].hook.call(Json.parse(text), "/repo"),
    ),
    ...Object.entries(DISPATCHES).map(([type, event]) => [
      `pager-${type} event`,
      [MIB, event, (text) => requestIn(text, undefined)],
    ]),
  ]),
  "runs of a plan": [128 * KIB, "worker-7-3fa9c1@atlas,reviewer-8-a_b-c1@scout", runsIn],
  "error log": [
    64 * MIB,
    '"codex.sandbox_outcome" a call_id=1 outcome=denied\n"codex.tool_result" b call_id=1 c arguments={"cmd":"d"} output=e\nerror=f blocked by PreToolUse hook: g. h\nAttempt 1 failed',
    (err) => Object.keys(REPORTS).map((platform) => ending(platform, "", err)),
  ],
  "patch of files": [
    64 * MIB,
    PATCH,
    (command) =>
      CODING_AGENTS.codex.hook.call(new Json({ tool_name: "apply_patch", tool_input: { command } }), "/repo"),
  ],
  transcript: [
    MIB,
    REPORTS.gemini,
    (text) => transcriptOf(text, (it) => withoutSecrets(it, { A: "a secret" }), true),
  ],
  makefile: [
    MIB,
    "-include *.mk\nA := a.js $(B)\nB += $(shell sh b/c.sh)\ndefine C\nnode $(A)\nendef\ntest: d \\\n e ; $(C)\n\t@node $< # f\n%.o: g",
    (makefile) => filesRun("make test", { makefile }),
  ],
  "shell script": [
    MIB,
    '(cd b && . "$(dirname "$0")/c.sh"); A=b env node -r ./a --config=a.js a\nmake -C b -f d e; sh -c "npm t"',
    (script) => filesRun("sh check.sh", { "check.sh": script }),
  ],
  "package scripts": [
    MIB,
    JSON.stringify({ scripts: { pretest: "node a", test: "run-s b:* && npm run test", "b:c": "b/c.sh" } }),
    (text) => filesRun("npm test", { "package.json": text }),
  ],
  "effect's arguments": [
    4 * MIB,
    JSON.stringify({ to: ["a@b.test", "c@b.test"], copies: 2, body: { text: "D" } }),
    (text) => {
      const { given } = parseInput({ given: Arguments }, { given: text });
      return [exactText(given), actionsFor(["mail:{to}/{copies}"], given)];
    },
  ],
  "question about a call": [
    64 * KIB,
    `${exactText({ command: ["a"], commit: "b".repeat(40) })}\n\nGo?`,
    (text) => [commitIn(text), visibleJson(callIn(text) ?? {})],
  ],
  "commit message": [
    MIB,
    "A\n\nB: c\nRemit-Participant: atlas\n",
    (text) => namedIn(withTrailer(text, { id: "scout" })),
  ],
  "registry setting": [MIB, 'a="https://b:c@d.test/e?f=g", h:i@j', withoutCredentials],
  "reworded sentence": [
    64 * KIB,
    'Seal 2 says "a", so run: remit show 1. Should the proposed change to b be sealed?\n ::c::d ##[e]',
    (text) => [inPlainWords, withoutSetPhrases, withoutCommands, withoutRunnerCommands].map((it) => it(text)),
  ],
};
