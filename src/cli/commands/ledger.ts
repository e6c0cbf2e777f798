import { InvalidArgumentError } from "@commander-js/extra-typings";
import { columnName } from "../../channel/ledger.ts";
import { requireParticipant } from "../../channel/manifest.ts";
import { RESULTS, TRIALS, type Result as TrialResult } from "../../channel/trials.ts";
import { Unusable } from "../../machine/errors.ts";
import { screenLine } from "../../text/screen.ts";
import { type Appended, appendRows, ledgerAt, ledgerPath } from "../../trust/ledgers.ts";
import { recordTrials, standingsOf, trialsIn } from "../../trust/trials.ts";
import type { Program } from "../commands.ts";
import { wholeNumber } from "../numbers.ts";
import { pairsOf } from "../pairs.ts";
import type { Session } from "../session.ts";

const line = (text: string): string => screenLine(text).text;

export function define(program: Program, session: Session): void {
  program
    .command("trial")
    .description("record what a participant was seen to do; of yourself, it is only a claim")
    .argument("<who>", "the participant")
    .argument("<capability>", "such as issues.label, or your own words")
    .requiredOption("--evidence <text>", "where someone else can see it")
    .option("--result <result>", RESULTS.join(", "), resultIn, "CLAIMED")
    .option("--test <text>", "what was tried", "")
    .option("--notes <text>", "anything else", "")
    .action(async (who, capability, trial) => {
      const channel = await session.channel();
      const subject = requireParticipant(channel.manifest, who);
      const {
        results: [result],
        ...appended
      } = await recordTrials(channel, session.actor(channel), subject, [{ ...trial, capability }]);
      const demoted =
        result === trial.result ? [] : ["Nobody observes their own trial, so it is recorded as CLAIMED."];
      session.present({ json: { ...appended, result }, text: [...demoted, told(appended)] });
    });

  const ledger = program
    .command("ledger")
    .description("add to a ledger, read one, or compare what is claimed with what was seen");
  ledger
    .command("trials", { isDefault: true })
    .description("claimed against observed, for each participant")
    .argument("[who]", "only this participant")
    .action(async (who) => {
      const channel = await session.channel();
      const id = who && requireParticipant(channel.manifest, who).id;
      const standings = standingsOf(
        trialsIn(channel).filter(({ participant }) => !id || participant === id),
      ).map((it) => ({ ...it, capability: line(it.capability) }));
      const rows = standings.map(({ participant, capability, claimed, observed }) => [
        participant,
        capability,
        line(claimed ?? "-"),
        observed ? `${observed.result}, by ${observed.observedBy} on ${line(observed.date)}` : "-",
      ]);
      session.present({
        json: { standings },
        text:
          rows.length > 0
            ? table([["Who", "Capability", "Claimed", "Observed"], ...rows])
            : "No trial is on record.",
      });
    });

  ledger
    .command("add")
    .description("append a row; a new ledger takes its columns from it")
    .argument("<name>", "such as sources, for ledgers/sources.csv")
    .argument("<column=text...>", "the cells")
    .action(async (name, cells) => {
      const path = ledgerPath(name);
      if (path.toLowerCase() === TRIALS)
        throw new Unusable("usage", "That ledger has rules of its own. Use remit trial.");
      const pairs = pairsOf("ledger add", cells).map(([column, text]): [string, string] => [
        columnName(column),
        text,
      ]);
      if (new Map(pairs).size < pairs.length || pairs.every(([, text]) => text.trim() === ""))
        throw new Unusable("usage", "Name each column once, and give at least one some text.");
      const channel = await session.channel();
      const appended = await appendRows(channel, session.actor(channel), path, [Object.fromEntries(pairs)]);
      session.present({ json: appended, text: told(appended) });
    });

  ledger
    .command("show")
    .description("print a ledger's last rows")
    .argument("<name>", "the ledger")
    .option("--limit <count>", "how many; 0 for all", wholeNumber, 50)
    .action(async (name, { limit }) => {
      const path = ledgerPath(name);
      const found = ledgerAt(await session.channel(), path)?.ledger;
      if (!found) throw new Unusable("no-ledger", `The default branch has no ${path}.`);
      const [columns = [], ...rows] = [found.header, ...found.rows.slice(-limit)].map(({ cells }) =>
        cells.map(line),
      );
      session.present({
        json: { path, columns, rows, total: found.rows.length },
        text: table([columns, ...rows]),
      });
    });
}

function resultIn(written: string): TrialResult {
  const result = RESULTS.find((known) => known === written.toUpperCase());
  if (result) return result;
  throw new InvalidArgumentError(`Choose from ${RESULTS.join(", ")}.`);
}

function told({ path, handoff }: Appended): string {
  return handoff === null
    ? `Added to ${path}.`
    : `Sent to the steward as #${handoff}, who adds it to ${path}.`;
}

function table(rows: string[][]): string[] {
  const widths =
    rows[0]?.map((_, at) =>
      rows.reduce((most, cells) => Math.max(most, Math.min(40, cells[at]?.length ?? 0)), 0),
    ) ?? [];
  return rows.map((cells) =>
    cells
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
