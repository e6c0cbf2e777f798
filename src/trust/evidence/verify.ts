import { fileText } from "../../authority/answer-file.ts";
import type { Channel } from "../../authority/channel.ts";
import { mustSign } from "../../authority/proof.ts";
import { requireKeyOf, sign } from "../../authority/signing.ts";
import { leaksIn } from "../../channel/disclosure.ts";
import type { Manifest } from "../../channel/manifest.ts";
import { can, type Participant } from "../../channel/participant.ts";
import { Refused, Unusable } from "../../machine/errors.ts";
import { digestOf } from "../../messages/card.ts";
import { Messages, type MessageThread } from "../../messages/messages.ts";
import { say } from "../../messages/post.ts";
import {
  isVerified,
  type VerificationFile,
  verificationOf,
  verificationPath,
  verificationStatement,
  verifierFault,
} from "../../messages/verifications.ts";
import { screenLine } from "../../text/screen.ts";
import { type Citation, citationsIn } from "./citations.ts";
import { evened, holdsQuote, nearestPassage, readingsOf } from "./matching.ts";
import { openSource, type Reader, sourceNamed } from "./sources.ts";
import { Unchecked } from "./web.ts";

export const CAVEAT = "A quote that is found shows that the source says it, and not that the claim is true.";

const MOST_CITATIONS = 2000;
const WITHHELD = "(it holds what may not be told)";
const AT_ONCE = 4;
/** Looking for the nearest passage reads the whole source again. This many characters are, for each source. */
const SEARCHED = 20_000_000;

/** All its text is screened, and is data. */
export interface Checked extends Citation {
  outcome: "found" | "not-found" | "unchecked";
  nearest?: string;
  why?: string;
}

export interface Verified {
  number: number;
  /** There is at least one citation, and every quote was found. */
  verified: boolean;
  /** Whether the outcome is on record. */
  recorded: boolean;
  citations: Checked[];
  caveat: string;
}

export interface Verifying {
  allowedHosts: string[];
  progress?(done: number, total: number): void;
}

/** Opens each cited source once, and looks for its quotes. With no verifier, it records nothing. */
export async function verify(
  channel: Channel,
  verifier: Participant | undefined,
  number: number,
  verifying: Verifying,
): Promise<Verified> {
  const messages = await Messages.open(channel, verifier);
  const read = await messages.require(number);
  const fault =
    read.quarantine === null
      ? verifier && verifierFault(verifier, read.message.from)
      : `it is quarantined (${read.quarantine})`;
  if (verifier && fault)
    throw new Refused(
      "not-verifier",
      `${verifier.name} cannot verify #${number}: ${fault}. To look without recording, add --dry-run.`,
    );
  const cited = citationsIn(read.message);
  if (cited.length > MOST_CITATIONS)
    throw new Unusable("too-large", `#${number} has over ${MOST_CITATIONS} citations.`);

  const reader = {
    channel,
    forge: messages.forge,
    citing: read.thread,
    author: read.message.from,
    allowedHosts: verifying.allowedHosts,
  };
  const citations = (await checkAll(reader, cited, verifying.progress)).map((it) =>
    screened(channel.manifest, it),
  );
  const found = citations.filter(({ outcome }) => outcome === "found").length;
  const before = verificationOf(channel, { number, from: read.message.from, digest: digestOf(read) });
  // A source that is out of reach today says nothing against a check that found every quote.
  const stands =
    found < citations.length &&
    citations.every(({ outcome }) => outcome !== "not-found") &&
    isVerified(before);
  const recorded = verifier !== undefined && citations.length > 0 && !stands;
  if (recorded && (before?.by !== verifier.id || before.found !== found))
    await record(channel, verifier, read, { found, total: citations.length });
  return { number, verified: found > 0 && found === citations.length, recorded, citations, caveat: CAVEAT };
}

/** No source is kept once its quotes are checked, so memory does not grow with their number. */
export async function checkAll(
  reader: Reader,
  cited: Citation[],
  progress: Verifying["progress"],
): Promise<Checked[]> {
  const checked = cited.map(
    (it): Checked => ({
      ...it,
      outcome: "unchecked",
      why: it.source ? "nothing is quoted from it" : "it names no source",
    }),
  );
  const bySource = new Map<string, { at: number; quote: string }[]>();
  for (const [at, { source, quote }] of cited.entries()) {
    const name = source && sourceNamed(source, reader.citing);
    if (name && quote) bySource.set(name, [...(bySource.get(name) ?? []), { at, quote }]);
  }
  const queue = bySource.entries();
  let done = 0;
  const work = async (): Promise<void> => {
    for (const [source, quotes] of queue) {
      const judge = await judgeOf(reader, source);
      for (const { at, quote } of quotes)
        checked[at] = { source: cited[at]?.source ?? source, quote, ...judge(quote) };
      progress?.(++done, bySource.size);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return checked;
}

async function judgeOf(
  reader: Reader,
  source: string,
): Promise<(quote: string) => Omit<Checked, keyof Citation>> {
  try {
    const passages = (await openSource(reader, source)).map((it) => ({
      ...it,
      readings: readingsOf(it.text),
    }));
    const whole = passages.map(({ readings }) => readings[0]).join(" ¶ ");
    let searched = 0;
    return (quote) => {
      const holding = passages.filter(({ readings }) => readings.some((text) => holdsQuote(text, quote)));
      if (holding.some(({ hearsay }) => !hearsay)) return { outcome: "found" };
      if (holding.length > 0)
        return { outcome: "unchecked", why: "only its own author, or a restricted agent, says so there" };
      searched += whole.length;
      const nearest = searched <= SEARCHED ? nearestPassage(whole, evened(quote)) : null;
      return { outcome: "not-found", ...(nearest !== null && { nearest }) };
    };
  } catch (error) {
    if (!(error instanceof Unchecked)) throw error;
    return () => ({ outcome: "unchecked", why: error.message });
  }
}

function screened(manifest: Manifest, checked: Checked): Checked {
  const entries = Object.entries(checked).map(([key, text]) => [
    key,
    text &&
      (key !== "outcome" && leaksIn(manifest, text).length > 0
        ? WITHHELD
        : screenLine(text.slice(0, 2000)).text),
  ]);
  return Object.fromEntries(entries);
}

/** The slot is what counts. The comment is for whoever reads the forge. */
async function record(
  channel: Channel,
  verifier: Participant,
  read: MessageThread,
  counts: { found: number; total: number },
): Promise<void> {
  const {
    host,
    authority: { root },
  } = channel;
  const [{ number }, digest] = [read.thread, digestOf(read)];
  const file: VerificationFile = {
    format: 1,
    thread: number,
    digest,
    by: verifier.id,
    time: host.now().toISOString(),
    ...counts,
    signature: null,
  };
  if (root !== null && mustSign(verifier)) {
    requireKeyOf(host, verifier);
    file.signature = sign(host, "remit-evidence", verificationStatement(root, file));
  }
  const changes = new Map([[verificationPath(number), fileText(file)]]);
  await channel.state.write(() => ({
    result: null,
    write: { changes, author: verifier, message: `${verifier.id}: verify #${number}` },
  }));
  const text = `Of the ${counts.total} citations here, I found ${counts.found} in their sources. ${CAVEAT}`;
  if (can(verifier, "issues.comment"))
    await Messages.change(channel, verifier, (messages) => say(messages, verifier, read, null, text));
}
