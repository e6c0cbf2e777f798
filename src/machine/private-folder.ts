import { existsSync, mkdirSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";

/**
 * A folder in `~/.local/state` for what Remit trusts unchecked. `REMIT_HOME` and `~/.cache` would not do, since agents
 * are given those to write in. Null if it, or a folder on the way to it, is another account's or open to others.
 */
export function privateFolder(env: Record<string, string | undefined>, name: string): string | null {
  const home = env.HOME ?? env.USERPROFILE ?? "";
  if (!isAbsolute(home)) return null;
  const folder = `${home}/.local/state/${name}`;
  const user = process.getuid?.();
  try {
    for (const path of [home, `${home}/.local`, `${home}/.local/state`, folder]) {
      // Another process may be making it too, which `recursive` allows.
      if (path !== home && !existsSync(path)) mkdirSync(path, { recursive: true, mode: 0o700 });
      const { uid, mode } = statSync(path);
      if (user !== undefined && (uid !== user || mode & (path === folder ? 0o022 : 0o002))) return null;
    }
    return folder;
  } catch {
    return null;
  }
}
