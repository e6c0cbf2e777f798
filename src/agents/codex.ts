import { join } from "node:path";
import type { CodingAgent } from "./coding-agent.ts";
import {
  AWS,
  AZURE,
  anyOf,
  filesInPatch,
  hookAdditions,
  hookCommands,
  permissionDenial,
  SERVER_VARIABLES,
  serverOf,
  toolNamed,
} from "./conventions.ts";
import { Json, ofType, total } from "./json.ts";

export const codex: CodingAgent = {
  title: "Codex",
  install: "npm install -g @openai/codex",
  secrets: ["CODEX_API_KEY"],
  markers: ["CODEX_THREAD_ID"],
  skills: ".agents/skills",

  additions: (id) => [
    {
      path: ".codex/config.toml",
      kind: "server",
      table: "mcp_servers",
      // Unless it is required, the first turn starts without it. With nobody to approve a tool, the call is cancelled.
      entry: {
        ...serverOf(id),
        env_vars: SERVER_VARIABLES,
        required: true,
        default_tools_approval_mode: "approve",
      },
    },
    ...hookAdditions(".codex/hooks.json", hookCommands(id, "codex")),
    // Its sandbox keeps .git read-only and the forge out of reach. An allowed command runs outside it.
    {
      path: ".codex/rules/remit.rules",
      kind: "file",
      text: 'prefix_rule(pattern=["remit"], decision="allow")\n',
    },
  ],

  hook: {
    call(input, cwd) {
      const tool = toolNamed(input.text("tool_name"));
      const text = input.text("tool_input", "command");
      // A patch is where a command would be, and a shell command can hand one to apply_patch too.
      const patches = tool === "apply_patch" || /\bapply_?patch\b/.test(text ?? "");
      return {
        tool,
        args: input.at("tool_input").value,
        command: tool === "apply_patch" ? undefined : text,
        files: patches ? filesInPatch(text) : [],
        cwd,
      };
    },
    denial: permissionDenial,
    briefing: (brief) => brief,
  },

  variables: anyOf("OPENAI_\\w+|CODEX_(?!THREAD_ID|SANDBOX)\\w+", AWS, AZURE),

  hosts: ["api.openai.com", "chatgpt.com", "auth.openai.com"],
  state: {
    login: { ".codex/auth.json": /./ },
    settings: { ".codex/config.toml": /^(model(_\w+)?|\w+_base_url|service_tier|forced_\w+)$/ },
    moved: { CODEX_HOME: /^\.codex\// },
  },

  launch: ({ tree, writable, boxed }) => ({
    subcommand: "exec",
    // Without this it skips the guard in silence, until a person has reviewed the hooks of each new work tree.
    defaults: [
      ["--json"],
      [
        "--sandbox -s --dangerously-bypass-approvals-and-sandbox --yolo --approve-for-me",
        boxed ? "danger-full-access" : "workspace-write",
      ],
      ["--dangerously-bypass-hook-trust"],
    ],
    flags: [
      ...writable().flatMap((folder) => ["--add-dir", folder]),
      ...[
        // For this run only. It ignores the settings of a project that is not trusted.
        `projects={${JSON.stringify(tree)}={trust_level="trusted"}}`,
        "sandbox_workspace_write.network_access=true",
        // A login shell can reset PATH, and lose remit.
        "allow_login_shell=false",
        "shell_environment_policy.ignore_default_excludes=true",
        // The apps of the user's account are reached through the model's host. The other two call hosts that are refused.
        ...(boxed ? ["features.apps=false", "features.plugins=false", "analytics.enabled=false"] : []),
      ].flatMap((setting) => ["-c", setting]),
    ],
    // A command that is refused at once is no event. Only this log has it.
    env: { RUST_LOG: "error,codex_otel.log_only=info" },
  }),

  report(events, errors) {
    const turns = ofType(events, "turn.completed");
    const items = ofType(events, "item.started", "item.completed").map((event) => event.at("item"));
    const cached = total(turns, "usage", "cached_input_tokens");
    const input = Math.max(0, total(turns, "usage", "input_tokens") - cached);
    return {
      answered: turns.length > 0 || items.some((item) => item.text("type") !== "error"),
      error: ofType(events, "turn.failed").at(-1)?.text("error", "message"),
      retryingAfter: ofType(events, "error", "item.started", "item.completed").at(-1)?.text("message"),
      tokens:
        turns.length > 0 ? { input, cached, output: total(turns, "usage", "output_tokens") } : undefined,
      refused: [...refusalsIn(errors), ...items.flatMap(lateRefusalOf)],
    };
  },

  trust: {
    file: (env, home) => join(env.CODEX_HOME ?? join(home, ".codex"), "config.toml"),
    isGiven: (text, root) => text.includes(`${join(root, ".codex", "hooks.json")}:pre_tool_use`),
    step: "start codex here, trust the folder, and accept Remit's two hooks under /hooks. Until then it skips the guard",
  },
};

/** Its log has a denial only if the command ended within about 150 ms. After that it is a failure like any other. */
function lateRefusalOf(item: Json): string[] {
  const isDenied = /read-only file system|operation not permitted/i.test(
    item.text("aggregated_output") ?? "",
  );
  if (!isDenied || !item.amount("exit_code")) return [];
  const line = (item.text("command") ?? "").slice(0, 1000);
  const [, script] = /^\S+ -l?c (.*)/s.exec(line) ?? [];
  const unquoted = script?.replace(
    /'([^']*)'|"((?:[^"\\]|\\.)*)"/gs,
    (_, single?: string, double = "") => single ?? double.replace(/\\(["\\$`])/g, "$1"),
  );
  return [unquoted ?? line];
}

/** The commands that its sandbox stopped at once, and the actions that the guard did. */
function refusalsIn(log: string): string[] {
  const linesWith = (...marks: string[]): string[] =>
    log.split("\n").filter((line) => marks.every((mark) => line.includes(mark)));
  const idOf = (line: string): string | undefined => /call_id=(\S+)/.exec(line)?.[1];
  const confined = new Set(linesWith('"codex.sandbox_outcome" ', " outcome=denied").map(idOf));
  const commands = linesWith('"codex.tool_result" ', "call_id=", "arguments={")
    .filter((line) => confined.has(idOf(line)))
    .map((line) => {
      const [args = ""] = line
        .slice(line.indexOf("arguments={") + "arguments=".length)
        .split(/(?<=\}) output=/, 1);
      return Json.parse(args).text("cmd") ?? args;
    });
  const blocked = /blocked by PreToolUse hook: (?:Remit does not allow )?(.*?)(?:\. |$)/m;
  return [...commands, ...linesWith("error=").flatMap((line) => blocked.exec(line)?.[1] ?? [])];
}
