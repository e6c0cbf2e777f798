import { approversOf, type Manifest, requireParticipant } from "../channel/manifest.ts";
import { isApprover, type Participant } from "../channel/participant.ts";
import { Refused, Unusable } from "../machine/errors.ts";
import type { Host } from "../machine/host.ts";
import { fingerprintAtHand } from "./signing.ts";
import { fingerprint } from "./sshsig.ts";

/** The approver who was named, or else the one whose key is in `REMIT_KEY`. */
export function signingApprover(
  { host, manifest }: { host: Host; manifest: Manifest },
  written: string | undefined,
): Participant {
  if (written) {
    const named = requireParticipant(manifest, written);
    if (isApprover(named)) return named;
    throw new Refused(
      "not-approver",
      `${named.name} is not an approver. Use remit propose for a change, or remit ask for a decision.`,
    );
  }
  const held = fingerprintAtHand(host);
  if (held === null)
    throw new Unusable("no-actor", "Say which approver acts: pass --as ID, or set REMIT_KEY.");
  const owner = approversOf(manifest).find((approver) =>
    sealingKeysOf(approver).some((key) => fingerprint(key) === held),
  );
  if (!owner) throw new Refused("wrong-key", `The key in REMIT_KEY (${held}) belongs to no approver.`);
  return owner;
}

export function sealingKeysOf(approver: Participant): string[] {
  return [...approver.keys, ...approver.recoveryKeys];
}
