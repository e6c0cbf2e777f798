import { createHash } from "node:crypto";
import { type Step, written } from "../git.ts";
import type { Signatures } from "./signatures.ts";

export interface Seal {
  hash: string;
  /** By the approver's clock, which is right. It cannot have governed before this. */
  time: number;
  /** By path. */
  files: Map<string, { digest: string; text: string }>;
}

const sha256 = (text: string): string => createHash("sha256").update(text).digest("hex");

/** The chain from the root, of seals that ever stood on the default branch and that the approver's key signed. */
export async function sealsIn(main: Step[], root: string, signatures: Signatures): Promise<Seal[]> {
  const kept = written(main, /^\.remit\/seals\//);
  const texts = new Map(kept.map(({ text }) => [sha256(text), text]));
  const byPrevious = new Map<string | null, Seal>();
  for (const { path, text } of kept.filter((file) => file.path.endsWith(".json"))) {
    const signature = kept.find((file) => file.path === path.replace(/json$/, "dana.sig"))?.text ?? "";
    if (!(await signatures.verify("dana", "remit-seal", text, signature))) continue;
    const { previous, time, files } = JSON.parse(text) as {
      previous: string | null;
      time: string;
      files: object;
    };
    const hash = sha256(text);
    if ((byPrevious.get(previous)?.hash ?? hash) !== hash)
      throw new Error(`Two real seals follow ${previous}.`);
    const named = Object.entries(files).map(
      ([at, digest]) => [at, { digest, text: texts.get(digest) ?? "" }] as const,
    );
    byPrevious.set(previous, { hash, time: Date.parse(time), files: new Map(named) });
  }
  const chain: Seal[] = [];
  for (let seal = byPrevious.get(null); seal; seal = byPrevious.get(seal.hash)) chain.push(seal);
  if (chain[0]?.hash !== root) throw new Error("The default branch has lost the first seal.");
  return chain;
}
