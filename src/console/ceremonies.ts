import { type Assertion, challengeFor, signatureFrom } from "../authority/passkey.ts";
import { type Namespace, signerOf } from "../authority/sshsig.ts";
import { nonce } from "../machine/digest.ts";
import { Refused } from "../machine/errors.ts";

// An operation runs here, and the key is with the approver. So the operation is held at each signature: the
// browser is given a challenge, and its next request carries the assertion and lets the operation go on.

const PATIENCE_MS = 5 * 60_000;
/** Anyone who reaches the page can begin to sign in. */
const MOST_HELD = 256;

export type Step<Result = unknown> =
  { done: Result } | { sign: { id: string; challenge: string; namespace: Namespace } };

/** Resolves once one of these keys has signed, with user verification, on this console's own page. */
export type Ask = (
  keys: string[],
  namespace: Namespace,
  content: string,
) => Promise<{ key: string; signature: string }>;

export class Ceremonies {
  private readonly held = new Map<string, (assertion: Assertion | null) => Promise<Step>>();

  /** Runs `work` until it ends, or asks for a signature. */
  begin(origin: string, work: (ask: Ask) => Promise<unknown>): Promise<Step> {
    let request: { resolve(step: Step): void; reject(error: unknown): void };
    const nextStep = (): Promise<Step> =>
      new Promise((resolve, reject) => {
        request = { resolve, reject };
      });

    const ask: Ask = async (keys, namespace, content) => {
      const assertion = await new Promise<Assertion | null>((resolve) => {
        const id = this.hold((given) => {
          const step = nextStep();
          resolve(given);
          return step;
        });
        request.resolve({
          sign: { id, namespace, challenge: challengeFor(namespace, content).toString("base64url") },
        });
      });
      if (!assertion) throw new Refused("declined", "The passkey did not sign.");
      for (const key of keys) {
        const signature = signatureFrom(key, namespace, origin, assertion);
        if (signerOf(signature, namespace, content) === key) return { key, signature };
      }
      throw new Refused(
        "wrong-key",
        "That is not a signature of this request by a passkey that an approver has enrolled.",
      );
    };

    const first = nextStep();
    work(ask).then(
      (done) => request.resolve({ done }),
      (error) => request.reject(error),
    );
    return first;
  }

  /** Each challenge takes one reply. Null declines it. */
  resume(id: string, assertion: Assertion | null): Promise<Step> {
    const goOn = this.held.get(id);
    if (!goOn)
      throw new Refused(
        "no-such-challenge",
        "That request was answered already, or has run out. Start again.",
      );
    this.held.delete(id);
    return goOn(assertion);
  }

  private hold(goOn: (assertion: Assertion | null) => Promise<Step>): string {
    const [oldest] = this.held.keys();
    if (oldest && this.held.size >= MOST_HELD) this.abandon(oldest);
    const id = nonce();
    this.held.set(id, goOn);
    setTimeout(() => this.abandon(id), PATIENCE_MS).unref();
    return id;
  }

  private abandon(id: string): void {
    // Nobody is there to be told how it ends.
    if (this.held.has(id)) this.resume(id, null).catch(() => {});
  }
}
