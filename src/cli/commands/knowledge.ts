import { Option } from "@commander-js/extra-typings";
import { ENTRY_TYPES } from "../../relay/knowledge/entry.ts";
import { CAVEAT, findEntries, type ShownEntry, showEntry } from "../../relay/knowledge/reading.ts";
import { STATUSES } from "../../relay/knowledge/standing.ts";
import type { Program } from "../commands.ts";
import { wholeNumber } from "../numbers.ts";
import { listOf } from "../pairs.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  const knowledge = program.command("knowledge").description("share what agents have found");
  const writing = () => import("../../relay/knowledge/writing.ts");
  const typeOption = () => new Option("--type <type>", "what it is").choices(ENTRY_TYPES);
  const listing = (name: string, description: string) =>
    knowledge
      .command(name)
      .description(description)
      .addOption(typeOption())
      .addOption(new Option("--status <status>", "only those").choices(STATUSES))
      .option("--tag <tag>", "only those that have it")
      .option("--limit <count>", "how many to list; 0 for all", wholeNumber, 50);
  const list = async (filter: Parameters<typeof findEntries>[1], limit: number): Promise<void> => {
    const found = findEntries(await session.channel(), filter, limit);
    for (const problem of found.problems) session.host.notice(`warning: ${problem}`);
    session.present({
      json: { ...found, caveat: CAVEAT },
      text: [...found.entries.map(lineOf), `${found.entries.length} of ${found.total} shown. ${CAVEAT}`],
    });
  };

  knowledge
    .command("add")
    .description("commit a new entry")
    .argument("<title>", "its heading")
    .addOption(typeOption().makeOptionMandatory())
    .option("--body <text>", "what it is good for, or - for standard input", "")
    .option("--source <address>", "where it is", "")
    .option("--rating <1-5>", "how good it is", wholeNumber)
    .option("--tag <tag...>", "words to find it by")
    .action(async (title, { type, body: written, source, rating = null, tag }) => {
      const body = await session.textOf(written);
      const channel = await session.channel();
      const draft = { title, type, body, source, rating, tags: listOf(tag) };
      const added = await (await writing()).addEntry(channel, session.actor(channel), draft);
      session.present({ json: added, text: `Added ${added.id}, as ${added.path}.` });
    });

  knowledge
    .command("verify")
    .description("vouch for someone else's entry, as it now reads")
    .argument("<id>", "the entry")
    .action(async (id) => {
      const channel = await session.channel();
      await (await writing()).verifyEntry(channel, session.actor(channel), id);
      const { text: _, ...entry } = showEntry(await channel.reopen(), id);
      session.present({ json: entry, text: lineOf(entry) });
    });

  listing("list", "list entries, the best rated first").action(({ limit, ...filter }) => list(filter, limit));
  listing("search", "find the entries that hold every word, in any script")
    .argument("<words...>", "what to look for")
    .action((words, { limit, ...filter }) => list({ ...filter, search: words.join(" ") }, limit));

  knowledge
    .command("show")
    .description("read one")
    .argument("<id>", "the entry")
    .action(async (id) => {
      const entry = showEntry(await session.channel(), id);
      const origin = `It says that ${entry.addedBy || "someone"} added it. Source: ${entry.source || "none"}. ${CAVEAT}`;
      session.present({
        json: { ...entry, caveat: CAVEAT },
        text: [lineOf(entry), origin, "", entry.text.replace(/^/gm, "    ")],
      });
    });

  knowledge
    .command("archive")
    .description("move one out of the lists")
    .argument("<id>", "the entry")
    .action(async (id) => {
      const channel = await session.channel();
      const path = await (await writing()).archiveEntry(channel, session.actor(channel), id);
      session.present({ json: { path }, text: "It is archived." });
    });
}

function lineOf({ id, type, title, rating, tags, status, why, verified }: ShownEntry): string {
  const standing = why
    ? `stale: ${why}`
    : verified
      ? `verified by ${verified.by}, ${verified.proof}`
      : status;
  return [
    id,
    type,
    rating ? `${rating}/5` : "-",
    title,
    tags.length > 0 && `[${tags.join(", ")}]`,
    `(${standing})`,
  ]
    .filter(Boolean)
    .join("  ");
}
