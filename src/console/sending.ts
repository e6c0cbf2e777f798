import type { Context } from "hono";
import { invisibleCharacters } from "../text/invisible.ts";
import { screen } from "../text/screen.ts";

/** The page sends these back, and shows `source` only in its editor. */
const VERBATIM = ["path", "source"];

/**
 * The views screen what is known to be prose. This catches the rest, such as a name or a time in a forged slot.
 * In a text node, only an invisible character can still mislead.
 */
export function sendScreened(context: Context, value: unknown): Response {
  const body = JSON.stringify(value, (key, it) =>
    typeof it === "string" && !VERBATIM.includes(key) && invisibleCharacters(it).length > 0
      ? screen(it, { quotesAsData: false }).text
      : it,
  );
  return context.body(body, 200, { "content-type": "application/json" });
}
