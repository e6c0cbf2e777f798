import type { Channel } from "../../authority/channel.ts";
import {
  amendmentsOf,
  consolidated,
  isOverdue,
  type Precedent,
  rulingsFor,
} from "../../authority/rulings.ts";
import { casesAmong, overruledAmong } from "../../channel/case-law.ts";
import { Unusable } from "../../machine/errors.ts";
import { quoted, screenLine } from "../../text/screen.ts";
import type { Program } from "../commands.ts";
import { wholeNumber } from "../numbers.ts";
import type { Result, Session } from "../session.ts";

interface Entry extends Pick<Precedent, "id" | "path" | "title" | "inForce" | "allows" | "denies"> {
  amendedBy: string[];
  reviewBy: string | null;
  overdue: boolean;
}

export function define(program: Program, session: Session): void {
  program
    .command("rulings")
    .description("list the rulings in force, for --role if that is given; or read one with its amendments")
    .argument("[id]", "such as GOV-0001")
    .option("--path <path>", "only those that concern this file")
    .option("--domain <name>", "only those of this domain")
    .option("--search <words>", "only those that hold all of these")
    .option("--limit <count>", "how many to list; 0 for all", wholeNumber, 50)
    .action(async (id, { path, domain, search, limit }) => {
      const channel = await session.channel();
      const { stopped } = channel.authority;
      for (const why of stopped) session.host.notice(why);
      const exit = stopped.length > 0 ? 1 : 0;
      if (id !== undefined) return session.present({ ...one(channel, id), exit });
      const role = session.roleAsWritten?.trim().toLowerCase();
      const all = rulingsFor(channel, {
        roles: role ? [role] : undefined,
        paths: path ? [path] : undefined,
        domain,
        search,
      });
      const rulings = all.slice(0, limit || undefined).map((each) => entryOf(channel, each));
      const lines = rulings.map(({ id, title, amendedBy, overdue }) =>
        [
          `${id} ${title}`,
          amendedBy.length > 0 && `(amended by ${amendedBy.join(", ")})`,
          overdue && "(due for review)",
        ]
          .filter(Boolean)
          .join(" "),
      );
      session.present({
        json: { rulings, total: all.length },
        text: [...lines, `${lines.length} of ${all.length} shown.`],
        exit,
      });
    });
}

function entryOf(channel: Channel, precedent: Precedent): Entry {
  const { id, path, title, inForce, allows, denies, ruling } = precedent;
  const amendedBy = amendmentsOf(channel, precedent).map((each) => each.id);
  return {
    id,
    path,
    title: screenLine(title).text,
    inForce,
    allows,
    denies,
    amendedBy,
    reviewBy: ruling.reviewBy,
    overdue: isOverdue(channel, precedent),
  };
}

function one(channel: Channel, id: string): Result {
  const { files } = channel.authority;
  const precedent = casesAmong(files).find((each) => each.id === id.toUpperCase());
  if (!precedent)
    throw new Unusable("no-such-ruling", `No approved ruling has the id ${quoted(id)}. See remit rulings.`);
  const standing = overruledAmong(files).get(precedent.id) ?? precedent.ruling.status;
  const text = consolidated(channel, precedent);
  const entry = { ...entryOf(channel, precedent), standing, text };
  return {
    json: { ...entry, rulings: [entry] },
    text: [...(precedent.inForce ? [] : [`This is not in force: ${standing}.`, ""]), text],
  };
}
