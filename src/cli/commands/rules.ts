import { approvedTexts } from "../../authority/approved.ts";
import { describeStanding, type RuleFile } from "../../authority/authority.ts";
import type { Channel } from "../../authority/channel.ts";
import { authorityPath } from "../../authority/edits.ts";
import { Refused } from "../../machine/errors.ts";
import type { Adoption } from "../../messages/notices.ts";
import { screen, screenLine } from "../../text/screen.ts";
import type { Program } from "../commands.ts";
import type { Result, Session } from "../session.ts";

type Listed = RuleFile & { adoption?: Adoption[] };

export function define(program: Program, session: Session): void {
  program
    .command("rules")
    .description("list what is in force, or print one file as it was approved")
    .argument("[path]", "an authority file")
    .option("--adoption", "also say who has acknowledged each version")
    .option("--at <time>", "what was in force then")
    .action(async (written, { adoption, at }) => {
      const channel = await session.channel(at);
      const { root, seal, sequence, proof, stopped } = channel.authority;
      const path = written === undefined ? undefined : authorityPath(channel, written);
      const chosen = channel.authority.files.filter((file) => path === undefined || file.path === path);
      const files = (adoption ? await withAdoption(channel, chosen) : chosen).map((file) => ({
        ...file,
        title: screenLine(file.title).text,
        inForce: file.inForce && stopped.length === 0,
        proof,
      }));
      const json = { root, seal, sequence, proof, stopped, files };
      const exit = stopped.length > 0 ? 1 : 0;
      if (path === undefined)
        session.present({
          json,
          exit,
          text: [describeStanding(channel.authority), ...files.flatMap(linesOf)],
        });
      else session.present({ ...printed(session, channel, path, json), exit });
    });
}

async function withAdoption(channel: Channel, files: RuleFile[]): Promise<Listed[]> {
  const { Messages } = await import("../../messages/messages.ts");
  const { adoptionOf } = await import("../../messages/notices.ts");
  const messages = await Messages.open(channel);
  return Promise.all(files.map(async (file) => ({ ...file, adoption: await adoptionOf(messages, file) })));
}

function printed(session: Session, channel: Channel, path: string, json: { files: Listed[] }): Result {
  const approved = approvedTexts(channel).get(path);
  if (approved === undefined)
    throw new Refused("not-approved", `${path} has never been approved. See remit rules.`);
  const { text, hidden } = screen(approved, { quotesAsData: false });
  session.host.notice(describeStanding(channel.authority));
  if (json.files[0]?.inForce === false) session.host.notice(`${path} is not in force.`);
  if (hidden.length > 0)
    session.host.notice(`${path} holds hidden text (${hidden.join(", ")}), made visible here.`);
  return { json: { ...json, path, text }, text: text.replace(/\n$/, "") };
}

function linesOf(file: Listed): string[] {
  const { path, version, status, inForce, approvedBy, appliesTo, allows, denies, adoption } = file;
  const standing = inForce ? `in force, approved by ${approvedBy.join(", ")}` : `not in force (${status})`;
  const behind = adoption?.filter(({ adopted }) => !adopted).map(({ participant }) => participant) ?? [];
  const details = Object.entries({ "applies to": appliesTo, allows, denies, "not adopted by": behind })
    .filter(([, entries]) => inForce && entries.length > 0)
    .map(([name, entries]) => `  ${name}: ${entries.join(", ")}`);
  return ["", `${screenLine(path).text}@${version}: ${standing}`, ...details];
}
