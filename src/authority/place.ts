import { join } from "node:path";
import type { Branches } from "../git/branches.ts";
import { LocalBranches } from "../git/local-branches.ts";
import type { Repository } from "../git/repository.ts";
import { sha256 } from "../machine/digest.ts";
import { Unusable } from "../machine/errors.ts";
import { type Host, homeOf } from "../machine/host.ts";
import type { Anchors } from "./chain.ts";
import { SLOT_BRANCHES } from "./channel.ts";
import { type Pin, readPin } from "./pin.ts";
import { rememberedSurvey } from "./remembered.ts";
import type { Survey } from "./survey.ts";

/** Where a channel's branches live, and what its default branch puts in force. */
export interface Place {
  repository: Repository;
  branches: Branches;
  stateDirectory: string;
  defaultBranch: string;
  pin: Pin | null;
  survey: Survey;
}

export async function findPlace(repository: Repository, start: string): Promise<Place> {
  const branches = new LocalBranches(repository);
  const stateDirectory = stateDirectoryOf(repository.host, branches);
  // The pin is read before the heads, so that another process's progress never looks like a rewind.
  const pin = readPin(stateDirectory);
  const ground = { repository, stateDirectory, start, anchors: anchorsOf(repository.host, pin) };
  const on = async (defaultBranch: string): Promise<Place> => {
    await branches.read([defaultBranch, ...SLOT_BRANCHES]);
    const survey = await rememberedSurvey(ground, defaultBranch, branches.head(defaultBranch));
    return { repository, branches, stateDirectory, defaultBranch, pin, survey };
  };
  if (pin) return on(pin.branch);

  // A repository does not say which branch is its default. Seal 1 does, so look for one.
  const current = repository.currentBranch() ?? "main";
  const likely = [...new Set(["main", "master", current])];
  await branches.read(likely);
  const [first = current, ...others] = likely.filter((branch) => branches.head(branch) !== null);
  let place = await on(first);
  for (const other of others) {
    if (place.survey.branch !== null || place.survey.authority.stopped.length > 0) break;
    if (!repository.git(["ls-tree", `refs/heads/${other}`, ".remit/seals"])) continue;
    const there = await on(other);
    if (there.survey.branch !== null) place = there;
  }
  const named = place.survey.branch;
  if (named === null || named === place.defaultBranch) return place;
  const fixed = await on(named);
  if (branches.head(named) !== null) return fixed;
  throw new Unusable(
    "no-default-branch",
    `Seal 1 fixes the default branch as ${named}, which is missing here.`,
  );
}

export function stateDirectoryOf(host: Host, { address }: Branches): string {
  return join(homeOf(host), "channels", sha256(address).slice(0, 16));
}

export function anchorsOf({ env }: Host, pin: Pin | null): Anchors {
  const named = env.REMIT_ROOT?.trim().toLowerCase() || null;
  return { root: pin?.root ?? null, newest: pin?.seal ?? null, named };
}
