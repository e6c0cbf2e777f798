import { isAbsolute } from "node:path";
import type { Manifest } from "../channel/manifest/manifest.ts";
import { FORGES } from "../forge/registry.ts";
import type { Branches } from "../git/branches.ts";
import { LocalBranches } from "../git/local-branches.ts";
import type { OriginBranches } from "../git/origin-branches.ts";
import type { Repository } from "../git/repository.ts";
import { Refused, Unusable } from "../machine/errors.ts";
import type { Host } from "../machine/host.ts";
import { SLOT_BRANCHES } from "./channel.ts";
import { cachedState } from "./seals/cache.ts";
import type { Anchors } from "./seals/chain.ts";
import { type Pin, readPin } from "./seals/pin.ts";
import {
  directoryPinning,
  emptyStateDirectory,
  redirect,
  stateDirectoryOf,
} from "./seals/state-directory.ts";
import type { VerifiedState } from "./seals/verified-state.ts";

/** Where a channel's branches live, and what its default branch puts in force. */
export interface Place {
  repository: Repository;
  branches: Branches;
  stateDirectory: string;
  defaultBranch: string;
  pin: Pin | null;
  verified: VerifiedState;
}

/** A root that this machine has pinned under another address is held to that pin here too. */
export async function findPlace(repository: Repository, start: string): Promise<Place> {
  const place = await placeByAddress(repository, start);
  const { root } = place.verified.authority;
  const pinnedIn = place.pin || root === null ? undefined : directoryPinning(repository.host, root);
  if (!pinnedIn) return place;
  redirect(repository.host, place.branches, pinnedIn);
  return placeByAddress(repository, start);
}

/**
 * A hosted channel's branches are those of `origin`. Which kind it is comes from a pin or from the
 * manifest in force, so an unsealed edit cannot turn a clone away from its remote.
 */
async function placeByAddress(repository: Repository, start: string): Promise<Place> {
  const local = new LocalBranches(repository);
  const isPinned = (branches: Branches): boolean =>
    readPin(stateDirectoryOf(repository.host, branches)) !== null;
  const findOrigin = async (): Promise<OriginBranches | null> =>
    (await import("../git/origin-branches.ts")).OriginBranches.of(repository);

  let here = isPinned(local) ? await placeOn(repository, local, start) : null;
  if (here && !isHosted(here)) return requireDefaultBranch(here);
  const origin = await findOrigin();
  if (origin && isPinned(origin)) {
    const there = await placeOn(repository, origin, start);
    // The channel has moved to its host, and this clone's own branches need not be verified again.
    if (isHosted(there) && here?.stateDirectory === there.stateDirectory)
      redirect(repository.host, local, emptyStateDirectory(repository.host));
    if (isHosted(there)) return onOrigin(there);
  }
  here ??= await placeOn(repository, local, start);
  if (!origin && isHosted(here) && here.verified.authority.root !== null && repository.git(["remote"]) !== "")
    throw noOrigin(here.verified.authority.manifest);
  if (!origin || !isHosted(here)) return requireDefaultBranch(here);
  const there = await placeOn(
    repository,
    origin,
    start,
    here.verified.branch ?? (await origin.defaultBranch()),
  );
  const isRenamed = there.verified.branch !== null && origin.head(there.defaultBranch) === null;
  if (isRenamed) requireDefaultBranch(there);
  else if (!there.pin) requirePublished(here, there);
  return onOrigin(there);
}

export function isHosted({ verified }: Place): boolean {
  return FORGES[verified.authority.manifest.forge].hosted;
}

/** A hosted channel's seals and slots are on its remote. This clone's own copies may be out of date. */
export function noOrigin({ forge, repository }: Manifest): Unusable {
  const advice = `Add ${repository} with: git remote add origin URL`;
  return new Unusable(
    "no-origin",
    `This channel is on ${forge}, and this clone has no remote origin. ${advice}`,
  );
}

/** Only a warning, since a renamed repository looks the same until its manifest is approved again. */
export function warnOfFork({ address }: Branches, { repository: name }: Manifest, host: Host): void {
  const isPath = isAbsolute(address.replace("origin ", ""));
  if (!isPath && !address.endsWith(`/${name.toLowerCase()}`))
    host.notice(`warning: origin is not ${name}. If it is a fork, its rules and answers may be out of date.`);
}

function onOrigin(place: Place): Place {
  warnOfFork(place.branches, place.verified.authority.manifest, place.repository.host);
  return place;
}

async function placeOn(
  repository: Repository,
  branches: Branches,
  start: string,
  suggested: string | null = null,
): Promise<Place> {
  const stateDirectory = stateDirectoryOf(repository.host, branches);
  // The pin is read before the heads, so that another process's progress never looks like a rewind.
  const pin = readPin(stateDirectory);
  const source = { repository, stateDirectory, start, anchors: anchorsOf(repository.host, pin) };
  const on = async (defaultBranch: string): Promise<Place> => {
    await branches.read([defaultBranch, ...SLOT_BRANCHES]);
    const verified = await cachedState(source, defaultBranch, branches.head(defaultBranch));
    return { repository, branches, stateDirectory, defaultBranch, pin, verified };
  };
  if (pin) return followRename(await on(pin.branch), on);

  // A repository does not say which branch is its default. Seal 1 does, so look for one.
  const current = repository.currentBranch() ?? "main";
  const likely = [...new Set([suggested ?? "main", "main", "master", current])];
  await branches.read(likely);
  if (branches.remote && branches.head(suggested ?? "main") === null)
    likely.unshift(...(await branchesWithSeals({ repository, branches })));
  const [first = current, ...others] = likely.filter((branch) => branches.head(branch) !== null);
  let place = await on(first);
  for (const other of others) {
    if (place.verified.branch !== null || place.verified.authority.stopped.length > 0) break;
    if (!repository.git(["ls-tree", branches.head(other) ?? "", ".remit/seals"])) continue;
    const there = await on(other);
    if (there.verified.branch !== null) place = there;
  }
  const named = place.verified.branch;
  if (named === null || named === place.defaultBranch) return followRename(place, on);
  const fixed = await on(named);
  // Without that branch, what another one holds still says where to look for it.
  return branches.head(named) === null ? followRename({ ...place, defaultBranch: named }, on) : fixed;
}

/** Only a seal moves the channel to another branch: the newest one there must name it. */
async function followRename(place: Place, on: (branch: string) => Promise<Place>): Promise<Place> {
  const { branches, defaultBranch, verified } = place;
  if (verified.branch !== null && verified.branch !== defaultBranch) return on(verified.branch);
  if (branches.head(defaultBranch) !== null) return place;
  for (const branch of await branchesWithSeals(place)) {
    const there = await on(branch);
    if (there.verified.branch === branch) return there;
  }
  return place;
}

/** Where a default branch that is missing may have gone. */
export async function branchesWithSeals({
  repository,
  branches,
}: Pick<Place, "repository" | "branches">): Promise<string[]> {
  const possible = await branches.possibleDefaults();
  if (possible.length > 0) await branches.read(possible);
  return possible.filter((branch) => {
    const head = branches.head(branch);
    return head !== null && repository.git(["ls-tree", head, ".remit/seals"]) !== "";
  });
}

function requireDefaultBranch(place: Place): Place {
  const { repository, verified, branches, pin, defaultBranch } = place;
  if (pin || verified.branch === null || branches.head(defaultBranch) !== null) return place;
  if (directoryPinning(repository.host, verified.authority.root ?? "")) return place;
  throw new Unusable(
    "no-default-branch",
    `The seals fix the default branch as ${defaultBranch}, which is missing here. If it was renamed, an approver runs remit recover on a machine that used it before.`,
  );
}

/** Otherwise a channel that was never pushed would pass for a new one, and could be founded twice. */
function requirePublished(here: Place, there: Place): void {
  const unpushed = [here.defaultBranch, ...SLOT_BRANCHES].filter(
    (branch) => here.branches.head(branch) !== null && there.branches.head(branch) === null,
  );
  const { root, sequence } = here.verified.authority;
  const theirs = there.verified.authority;
  if (root !== null && theirs.root !== null && root !== theirs.root) {
    const advice = "If it was replaced on purpose, clone it again.";
    throw new Refused(
      "other-root",
      `origin holds another channel than this clone: its first seal differs. ${advice}`,
    );
  }
  const lacksSeals = root !== null && theirs.sequence < sequence && theirs.stopped.length === 0;
  const empty = there.branches.head(there.defaultBranch) === null;
  if (lacksSeals || (unpushed.length > 0 && (empty || unpushed.some((it) => SLOT_BRANCHES.includes(it))))) {
    const branches = [...new Set([here.defaultBranch, ...unpushed])].join(" ");
    throw new Unusable("unpublished", `origin lacks what this clone has. Run: git push origin ${branches}`);
  }
  requireDefaultBranch(there);
}

export function anchorsOf({ env }: Host, pin: Pin | null): Anchors {
  const named = env.REMIT_ROOT?.trim().toLowerCase() || null;
  return { root: pin?.root ?? null, newest: pin?.seal ?? null, named };
}
