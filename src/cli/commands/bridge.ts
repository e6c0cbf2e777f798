import { resolve } from "node:path";
import { Option } from "@commander-js/extra-typings";
import { openChannel } from "../../authority/open.ts";
import { TYPE_NAMES } from "../../channel/message/types.ts";
import { digestOfWords } from "../../channel/read-disclosure.ts";
import { Unusable } from "../../machine/errors.ts";
import { termWords } from "../../text/words.ts";
import { bridge } from "../../trust/bridge.ts";
import type { Program } from "../commands.ts";
import { threadNumber } from "../numbers.ts";
import { listOf, pairsOf } from "../pairs.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("bridge")
    .description("carry a message into another channel of yours, in your own words")
    .argument("<number>", "the message here", threadNumber)
    .requiredOption("--into <path>", "the other channel")
    .requiredOption("--to <id...>", "the recipients there")
    .requiredOption("--title <phrase>", "a short phrase")
    .requiredOption("--section <heading=text...>", "a section of the new message")
    .addOption(new Option("--type <type>", "default: the original's").choices(TYPE_NAMES))
    .option("--high", "put it first in the inbox")
    .action(async (number, { into: path, to, title: phrase, section, type, high }) => {
      const { host } = session;
      const from = await session.channel();
      // REMIT_ROOT names a seal of this channel, and would stop the other.
      const into = await openChannel(
        { ...host, env: { ...host.env, REMIT_ROOT: undefined } },
        resolve(host.cwd, path),
      );
      const sections = pairsOf("--section", section).map(([heading, text]) => ({ heading, text }));
      const sent = await bridge({ from, into }, session.actor(from), number, {
        type,
        to: listOf(to),
        phrase,
        sections,
        high,
      });
      session.present({
        json: sent,
        text: `Sent #${sent.number} in ${into.manifest.name}${sent.unverified ? ", marked unverified" : ""}: ${sent.url}`,
      });
    });

  program
    .command("term")
    .description(
      "read a term from standard input, and print an entry for [disclosure] that does not spell it out",
    )
    .action(async () => {
      const words = termWords(await session.read("-"));
      if (words.length === 0 || words.length > 99)
        throw new Unusable("usage", "Give 1 to 99 words on standard input.");
      const entry = `sha256:${words.length}:${digestOfWords(words)}`;
      session.present({ json: { entry }, text: entry });
    });
}
