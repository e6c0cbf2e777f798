import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Forge } from "../forge/forge.ts";
import { Repository } from "../git/repository.ts";
import { SlotCache } from "../git/slot-cache.ts";
import { SlotBranch } from "../git/slots.ts";
import { Refused, Unusable } from "../machine/errors.ts";
import { isReadOnly } from "../machine/files.ts";
import { type Host, homeOf } from "../machine/host.ts";
import { ANSWERS_BRANCH, type Authority, type Channel, STATE_BRANCH } from "./channel.ts";
import { noteCheckout } from "./checkouts.ts";
import { anchorsOf, findPlace, isHosted, noOrigin, type Place } from "./place.ts";
import { slotFault } from "./seals/checkpoints.ts";
import { highestCited, highestFileOf, slotScope } from "./seals/moves.ts";
import { changePin, movePin } from "./seals/pin.ts";
import { noteRootOf, rootLeftBy } from "./seals/state-directory.ts";

/** Finds the channel at or above `start`, verifies what governs it, and pins what it saw. */
export async function openChannel(host: Host, start: string): Promise<Channel> {
  if (!existsSync(start)) throw new Unusable("no-channel", `There is no folder ${start}.`);
  const repository = Repository.find(start, host);
  if (!repository) return openFolder(host, start);
  try {
    return await openIn(repository, start, { forges: new Map(), caches: new Map() });
  } catch (error) {
    if (!isReadOnly(error) || !error.path?.startsWith(homeOf(host))) throw error;
    throw new Unusable(
      "read-only-home",
      `REMIT_HOME (${homeOf(host)}) is read-only, so Remit cannot record what it has verified. Make it writable.`,
    );
  }
}

export function requireRunning({ stopped }: Authority): void {
  if (stopped.length > 0)
    throw new Refused("stopped", `${stopped.join(" ")} An approver can mend that with remit recover.`);
}

/** What outlives a reopening, so that polling does not open databases each time. */
interface Connections {
  forges: Map<string, Promise<Forge>>;
  caches: Map<string, SlotCache>;
}

async function openIn(repository: Repository, start: string, connections: Connections): Promise<Channel> {
  const { forges } = connections;
  const place = await findPlace(repository, start);
  const { host } = repository;
  const { branches, stateDirectory, defaultBranch, verified } = place;
  const authority = { ...verified.authority, stopped: [...verified.authority.stopped] };
  const answers = slotBranch(place, authority, ANSWERS_BRANCH, connections);
  const state = slotBranch(place, authority, STATE_BRANCH, connections);
  checkAndPin(place, authority, { [ANSWERS_BRANCH]: answers, [STATE_BRANCH]: state });

  noteCheckout(stateDirectory, repository);

  const { manifest } = authority;
  const channel: Channel = {
    host,
    directory: join(repository.root, verified.folder),
    folder: verified.folder,
    defaultBranch,
    stateDirectory,
    authority,
    manifest,
    inGit: true,
    repository,
    branches,
    answers,
    state,
    async forge(actor) {
      const { openForge } = await import("../forge/registry.ts");
      if (authority.root === null) (await import("./seals/forge-change.ts")).refuseUnsealedSwitch(channel);
      const where = {
        kind: manifest.forge,
        name: manifest.repository,
        shared: manifest.identity === "shared",
        host,
        repository,
        branches,
        stateDirectory,
        highestCited: () => highestCited(channel),
        highestFile: highestFileOf(channel),
      };
      const login = actor?.login ?? actor?.id ?? "remit";
      const key = [where.kind, where.name, where.shared, login].join(" ");
      const forge = forges.get(key) ?? openForge(where, login);
      forges.set(key, forge);
      forge.catch(() => forges.delete(key));
      return forge;
    },
    reopen: () => openIn(repository, start, connections),
  };
  const seen = place.pin?.seal === authority.seal ? undefined : place.pin?.slots[STATE_BRANCH];
  if (seen && authority.stopped.length === 0 && state.unchecked().positionOf(seen) === null)
    (await import("./halt.ts")).warnOfDroppedHalt(channel, seen);
  return channel;
}

function slotBranch(place: Place, authority: Authority, name: string, { caches }: Connections): SlotBranch {
  const { repository, branches, stateDirectory, pin } = place;
  const file = join(stateDirectory, "cache", "slots.db");
  const cache = caches.get(file + name) ?? new SlotCache(repository, name, file);
  caches.set(file + name, cache);
  // One page can take a hundred views of the same head.
  let judged: { head: string | null; fault: string | null } | undefined;
  const branch: SlotBranch = new SlotBranch({
    repository,
    branches,
    name,
    cache,
    scope: slotScope(authority, name),
    check() {
      if (isHosted(place) && !branches.remote) throw noOrigin(authority.manifest);
      const head = branches.head(name);
      if (judged?.head !== head) judged = { head, fault: slotFault(branch, authority, pin) };
      requireRunning(judged.fault ? { ...authority, stopped: [judged.fault] } : authority);
    },
    seen: (head) =>
      changePin(stateDirectory, (now) => now && { ...now, slots: { ...now.slots, [name]: head } }),
  });
  return branch;
}

function checkAndPin(place: Place, authority: Authority, slotBranches: Record<string, SlotBranch>): void {
  const { repository, branches, pin, stateDirectory, defaultBranch } = place;
  const { root, seal, stopped } = authority;
  if (pin && branches.head(defaultBranch) === null)
    stopped.unshift(`The default branch ${defaultBranch} is missing: it was renamed or deleted.`);
  const left = anchorsOf(repository.host, pin).named === null && rootLeftBy(repository, root);
  if (left) stopped.push(`This clone held the channel with the root ${left}, and now shows another.`);
  if (root === null && stopped.length > 0) return;
  const slots: Record<string, string> = {};
  for (const [name, branch] of Object.entries(slotBranches)) {
    const head = branches.head(name);
    if (head !== null) slots[name] = head;
    if (pin?.seal === seal && pin.slots[name] === slots[name] && !pin.unchecked) continue;
    const fault = slotFault(branch, authority, pin);
    if (fault) stopped.push(fault);
  }
  if (root === null || seal === null || stopped.length > 0) return;
  // A CI job whose variable is missing gets an empty one.
  if (!pin && repository.host.env.REMIT_ROOT?.trim() === "")
    repository.host.notice(`warning: REMIT_ROOT is empty, so the root ${root} is taken on trust.`);
  movePin(stateDirectory, pin, { format: 1, branch: defaultBranch, root, seal, slots });
  noteRootOf(repository, root);
}

async function openFolder(host: Host, start: string): Promise<Channel> {
  const { authority, directory } = (await import("./seals/verified-state.ts")).verifyFolder(host, start);
  const needsGit = (): never => {
    throw new Unusable("no-repository", `${directory} is in no git repository. Run git init, and commit it.`);
  };
  return {
    host,
    directory,
    folder: "",
    defaultBranch: "main",
    stateDirectory: homeOf(host),
    authority,
    manifest: authority.manifest,
    inGit: false,
    get repository() {
      return needsGit();
    },
    get branches() {
      return needsGit();
    },
    get answers() {
      return needsGit();
    },
    get state() {
      return needsGit();
    },
    forge: async () => needsGit(),
    reopen: () => openFolder(host, start),
  };
}
