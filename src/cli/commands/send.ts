import { Argument } from "@commander-js/extra-typings";
import { requireParticipant } from "../../channel/manifest.ts";
import type { MessageDraft } from "../../channel/message/compose.ts";
import { MESSAGE_TYPES, type MessageType, TYPE_NAMES } from "../../channel/message/types.ts";
import { Unusable } from "../../machine/errors.ts";
import { prepareMessage, sendMessage } from "../../messages/send.ts";
import type { Program } from "../commands.ts";
import { listOf, pairsOf } from "../pairs.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program
    .command("send")
    .description("send a message")
    .addArgument(new Argument("[type]", "what it is").choices(TYPE_NAMES))
    .usage("[options] <type>")
    .option("--from <id>", "the sender (default: whoever acts)")
    .requiredOption("--to <id...>", "the recipients")
    .requiredOption("--title <phrase>", "a short phrase; the type is put in front")
    .option("--section <heading=text...>", "a section of the body")
    .option("--section-file <heading=path...>", "a section, from a file or - for standard input")
    .option("--file <path=local...>", "a file for the steward to commit or propose, and where it is now")
    .option("--re <reference...>", "the threads, files or ids that it is about")
    .option("--needs <what>", "for a handoff: nothing, reply or action")
    .option("--due <date>", "YYYY-MM-DD")
    .option("--basis <path@version...>", "the instructions acted under")
    .option("--topic <name...>", "topic labels")
    .option("--high", "put it first in the inbox")
    .option("--dry-run", "print the message and send nothing")
    .option("--force", "send it even if an open message has the same sender and title")
    .option("--once <key>", "send it only if no message of this sender has had this key")
    .addHelpText("after", sectionsHelp)
    .action(async (named, options) => {
      const { to, section, sectionFile, topic, re, basis, file } = options;
      const type = named ?? takeType([to, section, sectionFile, topic, re, basis, file]);
      const channel = await session.channel();
      const written: MessageDraft = {
        type,
        from: session.actor(channel, options.from),
        to: listOf(to).map((id) => requireParticipant(channel.manifest, id)),
        phrase: options.title,
        sections: [
          ...pairsOf("--section", section),
          ...(await contentsOf(session, "--section-file", sectionFile)),
        ].map(([heading, text]) => ({ heading, text })),
        re: listOf(re),
        needs: options.needs,
        due: options.due,
        basis: listOf(basis),
        topics: listOf(topic),
        high: options.high,
      };
      const draft = file ? await attached(session, written, file) : written;

      if (options.dryRun) {
        const { title, labels, body } = await prepareMessage(channel, draft, options);
        const text = [`title: ${title}`, `labels: ${labels.join(", ")}`, "", body];
        return session.present({ json: { title, labels, body }, text });
      }
      const sent = await sendMessage(channel, draft, options);
      session.present({
        json: sent,
        text: `${sent.repeated ? "Already sent as" : "Sent"} #${sent.number}: ${sent.url}`,
      });
    });
}

function sectionsHelp(): string {
  const rows = TYPE_NAMES.map((type) => `  ${type.padEnd(10)}${MESSAGE_TYPES[type].required.join(", ")}`);
  return ["", "The sections that each type needs:", ...rows].join("\n");
}

/** The type may follow any flag, as in rchan. A flag that takes a list has then read it as one more value. */
function takeType(lists: (string[] | undefined)[]): MessageType {
  const [found, rival] = lists.flatMap((list = []) =>
    TYPE_NAMES.filter((type) => list.lastIndexOf(type) > 0).map((type) => ({ list, type })),
  );
  if (!found || rival)
    throw new Unusable("usage", `Put the type straight after send: ${TYPE_NAMES.join(", ")}.`);
  found.list.splice(found.list.lastIndexOf(found.type), 1);
  return found.type;
}

async function attached(session: Session, draft: MessageDraft, pairs: string[]): Promise<MessageDraft> {
  const { withFiles } = await import("../../messages/attachments.ts");
  return withFiles(draft, new Map(await contentsOf(session, "--file", pairs)));
}

function contentsOf(session: Session, flag: string, values?: string[]): Promise<[string, string][]> {
  return Promise.all(
    pairsOf(flag, values).map(
      async ([name, path]): Promise<[string, string]> => [name, await session.read(path)],
    ),
  );
}
