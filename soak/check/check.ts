import { Tally } from "../tally.ts";
import { CLAIMS } from "./claims.ts";
import { DECISIONS } from "./decisions.ts";
import { MERGES } from "./merges.ts";
import { MESSAGES } from "./messages.ts";
import type { FinalRecord } from "./record.ts";
import { RULES } from "./rules.ts";

export interface Checked {
  property: string;
  seen: Tally;
  breaches: { kind: string; text: string }[];
}

export async function check(record: FinalRecord): Promise<Checked[]> {
  const results: Checked[] = [];
  for (const { property, counts, run } of [MESSAGES, CLAIMS, RULES, DECISIONS, MERGES]) {
    const result: Checked = { property, seen: new Tally(counts), breaches: [] };
    await run(record, {
      count: (what) => result.seen.add(what),
      breach: (kind, text) => result.breaches.push({ kind, text }),
    });
    results.push(result);
  }
  return results;
}
