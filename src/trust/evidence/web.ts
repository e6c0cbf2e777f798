import { type LookupAddress, lookup } from "node:dns";
import { get as getPlain, type IncomingMessage } from "node:http";
import { get as getSecure } from "node:https";
import type { LookupFunction } from "node:net";
import { MIMEType } from "node:util";
import { version } from "../../../package.json";
import { messageOf } from "../../machine/errors.ts";
import { MIB } from "../../machine/files.ts";
import { isAllowed, isPublic, notPublic, urlFault } from "./addresses.ts";
import { visibleText } from "./visible.ts";

export const SOURCE_LIMIT = 5 * MIB;
const TIME_LIMIT_MS = 10_000;
const REDIRECTS = 5;
const HEADERS = {
  "user-agent": `remit/${version}`,
  accept: "text/html, text/*;q=0.9",
  "accept-encoding": "identity",
};

/** A source that could not be read. That says nothing about the quote. */
export class Unchecked extends Error {}

/** The text that a reader of the page sees. The request carries no cookie, token or referrer. */
export async function readPage(
  address: string,
  allowed: string[],
  timeLimit = TIME_LIMIT_MS,
): Promise<string> {
  const signal = AbortSignal.timeout(timeLimit);
  try {
    let url = new URL(address);
    for (let hops = 0; hops <= REDIRECTS; hops++) {
      const reply = await request(url, allowed, signal);
      const { statusCode: status = 0, headers } = reply;
      if (status === 200) return await textOf(reply);
      reply.destroy();
      if (status < 300 || status >= 400 || !headers.location) throw new Unchecked(`it answered ${status}`);
      url = new URL(headers.location, url);
    }
    throw new Unchecked(`it redirects more than ${REDIRECTS} times`);
  } catch (error) {
    if (error instanceof Unchecked) throw error;
    throw new Unchecked(
      signal.aborted ? `it took over ${timeLimit / 1000} s` : `it could not be read (${messageOf(error)})`,
    );
  }
}

/** The address that is judged is the very one that is connected to, so a name cannot change in between. */
function request(url: URL, allowed: string[], signal: AbortSignal): Promise<IncomingMessage> {
  const fault = urlFault(url, allowed);
  if (fault) throw new Unchecked(fault);
  const guarded: LookupFunction = (name, options, done) =>
    lookup(name, { ...options, all: true }, (error, found: LookupAddress[]) => {
      if (error) return done(error, "");
      if (!isAllowed(url, allowed) && !found.every(({ address }) => isPublic(address)))
        return done(new Unchecked(notPublic(url)), "");
      return options.all ? done(null, found) : done(null, found[0]?.address ?? "", found[0]?.family);
    });
  const get = url.protocol === "https:" ? getSecure : getPlain;
  return new Promise((resolve, reject) => {
    get(url, { headers: HEADERS, lookup: guarded, agent: false, signal }, resolve).on("error", reject);
  });
}

async function textOf(reply: IncomingMessage): Promise<string> {
  try {
    const type = new MIMEType(reply.headers["content-type"] ?? "application/octet-stream");
    if (type.type !== "text" && !/json$|xml$/.test(type.subtype))
      throw new Unchecked(`it is ${type.essence}, and not text`);
    if ((reply.headers["content-encoding"] ?? "identity") !== "identity")
      throw new Unchecked("it came compressed, though it was asked not to");
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of reply) {
      size += chunk.length;
      if (size > SOURCE_LIMIT) throw new Unchecked(`it is larger than ${SOURCE_LIMIT / MIB} MiB`);
      chunks.push(chunk);
    }
    const text = new TextDecoder(type.params.get("charset") ?? "utf-8").decode(Buffer.concat(chunks));
    return /html|xml/.test(type.subtype) ? visibleText(text) : text;
  } finally {
    reply.destroy();
  }
}
