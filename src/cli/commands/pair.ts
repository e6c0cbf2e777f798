import { signingApprover } from "../../authority/approver.ts";
import { approversOf } from "../../channel/manifest.ts";
import { pair } from "../../pager/pair.ts";
import type { Program } from "../commands.ts";
import { milliseconds } from "../numbers.ts";
import type { Session } from "../session.ts";

const TIMEOUT_MS = 10 * 60_000;

export function define(program: Program, session: Session): void {
  program
    .command("pair")
    .description(
      "connect an approver's phone to the pager on this machine, and edit the manifest for sealing",
    )
    .option("--ntfy", "use ntfy, and not Telegram")
    .option("--allow <action...>", "what a press may approve, written as in allows (default: no action)")
    .option("--timeout <seconds>", "how long to wait for the phone (default: 10 minutes)", milliseconds)
    .action(async ({ ntfy, allow = [], timeout = TIMEOUT_MS }) => {
      const channel = await session.channel();
      const [only, ...others] = approversOf(channel.manifest);
      const approver = signingApprover(channel, session.as ?? (others.length === 0 ? only?.id : undefined));
      const via = ntfy ? "ntfy" : "telegram";
      const pairing = { approver, via, actions: allow, timeout } as const;
      const { phone, changes } = await pair(channel, pairing, session.terminal.interrupted());
      const sealing = [
        "channel.toml now says this, which counts once it is sealed:",
        ...changes.map((line) => `  ${line}`),
        "Where the approver's key is, run: remit approve channel.toml",
        "If that is another machine, send it there first, with: remit propose channel.toml",
      ];
      session.present({
        json: { approver: approver.id, via, telegram: phone.user, changes },
        text: [
          "The test press arrived.",
          ...(changes.length > 0 ? sealing : []),
          "Start the pager with: remit serve",
        ],
      });
    });
}
