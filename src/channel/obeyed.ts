const NAMES = new Set(["protocol.md", "agents.md", "claude.md", "gemini.md", "agentic_loop.md", ".mcp.json"]);
const FOLDERS = [".claude/", ".agents/", ".codex/", ".gemini/", ".github/", ".gitea/", ".githooks/"];

/** Files that agents, hooks or workflows obey although no seal covers them. From the repository's root. */
export function isObeyedPath(path: string): boolean {
  const folded = `/${path.toLowerCase()}`;
  return (
    NAMES.has(folded.slice(folded.lastIndexOf("/") + 1)) ||
    FOLDERS.some((each) => folded.includes(`/${each}`))
  );
}
