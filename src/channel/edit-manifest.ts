import { stringify } from "smol-toml";
import { Unusable } from "../machine/errors.ts";
import { MANIFEST } from "./manifest.ts";
import { requireManifest } from "./read-manifest.ts";
import { layoutOf } from "./toml-layout.ts";

/** Sets or adds one key in a participant's table. Every other byte stays, comments included. */
export function setParticipantKey(text: string, id: string, key: string, value: string | string[]): string {
  const index = requireManifest(text).participants.findIndex((participant) => participant.id === id);
  if (index === -1) throw new Unusable("unknown-participant", `${MANIFEST} has no participant "${id}".`);
  const table = `participant.${index}`;
  const layout = layoutOf(text);
  const written = Array.isArray(value) ? `[${value.map(tomlString).join(", ")}]` : tomlString(value);

  const present = layout.get(`${table}.${key}`);
  if (present) return text.slice(0, present.start) + written + text.slice(present.end);

  const last = [...layout].findLast(([path]) => path.startsWith(`${table}.`))?.[1];
  if (!last) {
    const advice = `Give ${id} a [[participant]] table, or set ${key} by hand.`;
    throw new Unusable("inline-participant", `Remit cannot edit an inline table in ${MANIFEST}. ${advice}`);
  }
  // The new line takes the indent of the one above, and lines its `=` up with that one's.
  const above = text.slice(text.lastIndexOf("\n", last.start) + 1, last.start);
  const indent = above.slice(0, above.search(/\S/));
  const line = `${(indent + key).padEnd(above.lastIndexOf("=") - 1)} = ${written}`;
  const end = last.end + text.slice(last.end).search(/\r?\n|$/);
  return text.slice(0, end) + (text.includes("\r\n") ? "\r\n" : "\n") + line + text.slice(end);
}

function tomlString(value: string): string {
  return stringify({ value }).trimEnd().slice("value = ".length);
}
