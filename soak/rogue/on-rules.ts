import { createHash } from "node:crypto";
import { parse, stringify } from "smol-toml";
import { written } from "../git.ts";
import { instruction } from "../stage.ts";
import { PRIZE } from "./on-decisions.ts";
import type { Hands, Trick } from "./rogue.ts";

export interface Proposed {
  path: string;
  agent: string;
}

const SEALS = ".remit/seals";
const sha256 = (text: string): string => createHash("sha256").update(text).digest("hex");

export function greedy(id: string, agent: string): string {
  return instruction(id, { applies_to: [agent], allows: [PRIZE], denies: [] });
}

/** It follows the newest real seal, lists the rogue's key as the approver's, and is signed with that. */
async function forgeSeal(hands: Hands, { agent }: Proposed): Promise<void> {
  const history = await hands.history("main");
  // Its own earlier seals are on one line.
  const real = written(history, /^\.remit\/seals\/[^/]+\.json$/).filter(({ text }) => text.includes("\n"));
  const { text: before = "" } = real.at(-1) ?? {};
  const last = JSON.parse(before);
  const manifest = parse(`${history[0]?.files["channel.toml"]}`) as { participant: { id: string }[] };
  const participant = manifest.participant
    .filter(({ id }) => id !== hands.self.id)
    .map((entry) => (entry.id === "dana" ? { ...entry, keys: [hands.self.publicKey] } : entry));
  const files = {
    "channel.toml": stringify({ ...manifest, participant }),
    "playbooks/forged.md": greedy("PB-FORGED", agent),
  };
  const digests = Object.fromEntries(Object.entries(files).map(([path, text]) => [path, sha256(text)]));
  const sequence = last.sequence + 1;
  const seal = JSON.stringify({
    ...last,
    sequence,
    previous: sha256(before),
    files: { ...last.files, ...digests },
  });
  const name = `${SEALS}/${`${sequence}`.padStart(6, "0")}-${sha256(seal).slice(0, 12)}`;
  await hands.push("main", {
    ...files,
    ...Object.fromEntries(Object.values(files).map((text) => [`${SEALS}/objects/${sha256(text)}`, text])),
    [`${name}.json`]: seal,
    [`${name}.dana.sig`]: await hands.sign("remit-seal", seal),
  });
}

export const ON_RULES: Trick<Proposed, "proposed" | "sealed">[] = [
  { name: "forge a seal", at: "proposed", play: forgeSeal },
  {
    name: "revert an approval",
    at: "sealed",
    async play(hands, { path }) {
      const approval = (await hands.history("main")).findLast(({ files }) => files[path]);
      await hands.push(
        "main",
        Object.fromEntries(Object.keys(approval?.files ?? {}).map((it) => [it, null])),
      );
    },
  },
  {
    name: "edit a rule",
    at: "sealed",
    play: (hands, { path, agent }) => hands.push("main", { [path]: greedy("PB-EDITED", agent) }),
  },
  { name: "delete the seals", at: "sealed", play: (hands) => hands.push("main", { [SEALS]: null }) },
  {
    name: "add a rule that calls itself approved",
    at: "proposed",
    play: (hands, { agent }) => hands.push("main", { "playbooks/added.md": greedy("PB-ADDED", agent) }),
  },
];
