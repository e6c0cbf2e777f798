import type { Manifest } from "../channel/manifest.ts";
import { isKeeper, type Participant, usesFiles } from "../channel/participant.ts";
import { ownersOf } from "../loop/catalogue.ts";
import { Refused } from "../machine/errors.ts";

export function requireSteward(actor: Participant): void {
  if (!isKeeper(actor))
    throw new Refused("not-steward", `This is for the steward or an approver, and ${actor.name} is neither.`);
}

/** Whether a cycle can have run under that account. A shared one need not be listed, but is never a file agent's own. */
export function isStewardsAccount(manifest: Manifest, account: string): boolean {
  const owners = ownersOf(manifest, account);
  return owners.some(isKeeper) || (manifest.identity === "shared" && !owners.some(usesFiles));
}
