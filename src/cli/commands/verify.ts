import type { Checked } from "../../trust/evidence/checking.ts";
import { verify } from "../../trust/evidence/verify.ts";
import type { Program } from "../commands.ts";
import { threadNumber } from "../numbers.ts";
import type { Session } from "../session.ts";

const WORDS = { found: "Found", "not-found": "Not found", unchecked: "Could not be checked" };
const PROGRESS_STEP = 10;

export function define(program: Program, session: Session): void {
  program
    .command("verify")
    .description("open each source that a message cites, look for its quote, and record the outcome")
    .argument("<number>", "the message", threadNumber)
    .option(
      "--allow-host <host>",
      "open this host though it is not public; repeat it for more",
      (host, all: string[] = []) => [...all, host],
    )
    .option("--dry-run", "record nothing")
    .action(async (number, { allowHost: allowedHosts = [], dryRun }) => {
      const channel = await session.channel();
      const progress = (done: number, total: number): void => {
        if (total > PROGRESS_STEP && (done % PROGRESS_STEP === 0 || done === total))
          session.host.notice(`${done} of ${total} sources opened.`);
      };
      const verifier = session.as && !dryRun ? session.actor(channel) : undefined;
      const result = await verify(channel, verifier, number, { allowedHosts, progress });
      const { citations, verified, recorded, caveat } = result;
      const found = citations.filter(({ outcome }) => outcome === "found").length;
      const closing =
        citations.length === 0
          ? [
              `#${number} cites nothing. Under Evidence, give each source, and its quote on a line that starts with >.`,
            ]
          : [
              `${found} of ${citations.length} found. ${recorded ? "That is on record" : "Nothing was recorded"}.`,
              caveat,
            ];
      session.present({
        json: result,
        text: [...citations.flatMap(linesOf), ...closing],
        exit: verified ? 0 : 1,
      });
    });
}

function linesOf({ outcome, source, quote, nearest, why }: Checked): string[] {
  return [
    `${WORDS[outcome]}: ${source ?? "no source"}${why ? `, since ${why}` : ""}`,
    ...(quote ? [`  Quoted, as data: ${JSON.stringify(quote)}`] : []),
    ...(nearest ? [`  Nearest, as data: ${JSON.stringify(nearest)}`] : []),
  ];
}
