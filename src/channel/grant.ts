/** What someone wants to do, or, in an `allows` or `denies` list, a pattern for it. */
export interface Act {
  action: string;
  target: string | null;
}

const LONGEST = 1024;

export function parseAct(written: string): Act {
  const text = written.normalize().toLowerCase();
  const colon = text.indexOf(":");
  return colon === -1
    ? { action: text, target: null }
    : { action: text.slice(0, colon), target: text.slice(colon + 1) };
}

/** Why this cannot be an entry of `allows` or `denies`, or null if it can. */
export function entryFault(written: string): string | null {
  const { action, target } = parseAct(written);
  if (written.length > LONGEST) return `it is longer than ${LONGEST} characters`;
  if (/\s/.test(written)) return "it has white space";
  if (/[\p{Cc}\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}]/u.test(written))
    return "it has an invisible character";
  if (written.includes(",")) return "it has a comma";
  if (!/^[\w*][\w.*-]*$/.test(action)) return "an action is letters, digits, dots, hyphens and underscores";
  if (target === "") return "nothing follows the colon";
  if (target?.split(/[/\\]/).includes("..")) return 'it has a ".." segment';
  return null;
}

/** Why this is not one literal action on at most one literal target, or null if it is. */
export function callFault(written: string): string | null {
  return entryFault(written) ?? (written.includes("*") ? "it has a wildcard" : null);
}

export function covers(entry: Act, call: Act): boolean {
  if (!matches(entry.action, call.action)) return false;
  return entry.target === null || (call.target !== null && matches(entry.target, call.target));
}

/**
 * `*` stops at a slash and `**` does not; `**` with its slash also stands for no folder at all.
 * Tracks every place the pattern could have reached, so no input makes it backtrack.
 */
export function matches(pattern: string, text: string): boolean {
  let reached = [0];
  for (const part of pattern.split(/((?<=^|\/)\*\*\/|\*+)/)) {
    const next = new Set<number>();
    for (const at of reached) {
      if (!part.startsWith("*")) {
        if (text.startsWith(part, at)) next.add(at + part.length);
        continue;
      }
      next.add(at);
      for (let end = at; end < text.length && (part !== "*" || text[end] !== "/"); end++) {
        if (part !== "**/" || text[end] === "/") next.add(end + 1);
      }
    }
    reached = [...next];
  }
  return reached.includes(text.length);
}
