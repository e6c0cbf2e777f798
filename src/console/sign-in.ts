import type { Channel } from "../authority/channel.ts";
import { siteOf } from "../authority/passkey.ts";
import { approversOf } from "../channel/manifest.ts";
import type { Participant } from "../channel/participant.ts";
import { nonce, sha256 } from "../machine/digest.ts";
import { Refused, RemitError } from "../machine/errors.ts";
import type { Host } from "../machine/host.ts";
import { HOUR } from "../text/time.ts";
import type { Ask } from "./ceremonies.ts";
import type { ServedChannel } from "./served-channel.ts";

const LASTS_MS = 12 * HOUR;

/** An approver in one channel. */
export interface Seat {
  served: ServedChannel;
  channel: Channel;
  approver: Participant;
}

/**
 * A sign-in lets its holder read, and do what takes no signature. Its token is no cookie, since a browser would
 * send that to every port of localhost, where agents run servers of their own.
 */
export class SignIns {
  private readonly byToken = new Map<string, { key: string; until: number }>();

  constructor(
    private readonly host: Host,
    private readonly channels: ServedChannel[],
  ) {}

  /** Returns the token. */
  async signIn(site: URL, ask: Ask): Promise<string> {
    const opened = await Promise.all(this.channels.map(lastKnown));
    const keys = opened
      .flatMap(({ channel }) => sealedApprovers(channel))
      .flatMap(({ keys }) => keys.filter((key) => siteOf(key) === site.hostname));
    const { key } = await ask([...new Set(keys)], "remit-sign-in", nonce() + nonce());
    const [token, now] = [nonce() + nonce(), this.host.now().getTime()];
    for (const [old, { until }] of this.byToken) if (until <= now) this.byToken.delete(old);
    this.byToken.set(sha256(token), { key, until: now + LASTS_MS });
    return token;
  }

  signOut(token: string): void {
    this.byToken.delete(sha256(token));
  }

  keyOf(token: string): string {
    const found = this.byToken.get(sha256(token));
    if (!found || found.until <= this.host.now().getTime()) throw signedOut();
    return found.key;
  }

  /** In each channel that lists the key. `fault` is why one could not be read, and then its seat is stale. */
  async seatsOf(key: string): Promise<(Seat & { fault: RemitError | null })[]> {
    const seats = (await Promise.all(this.channels.map(lastKnown))).flatMap(({ served, channel, fault }) => {
      const approver = holderOf(channel, key);
      return approver ? { served, channel, approver, fault } : [];
    });
    if (seats.length === 0) throw signedOut();
    return seats;
  }

  async seatIn(id: string, key: string, how: "glance" | "open"): Promise<Seat> {
    const served = this.channels.find((each) => each.id === id);
    const channel = served?.last && holderOf(served.last, key) && (await served[how]());
    const approver = channel && holderOf(channel, key);
    if (served && channel && approver) return { served, channel, approver };
    throw new Refused("not-approver", "This passkey is no approver's in that channel.");
  }
}

/** Until there is a seal, anyone who can commit could list a key. */
function sealedApprovers({ authority, manifest }: Channel): Participant[] {
  return authority.root === null ? [] : approversOf(manifest);
}

function holderOf(channel: Channel, key: string): Participant | undefined {
  return sealedApprovers(channel).find(({ keys }) => keys.includes(key));
}

async function lastKnown(
  served: ServedChannel,
): Promise<{ served: ServedChannel; channel: Channel; fault: RemitError | null }> {
  try {
    return { served, channel: await served.glance(), fault: null };
  } catch (error) {
    // With nothing known of it, it might be the very channel that lists the key.
    if (!(error instanceof RemitError) || !served.last) throw error;
    return { served, channel: served.last, fault: error };
  }
}

function signedOut(): Refused {
  return new Refused("signed-out", "Sign in with your passkey.");
}
