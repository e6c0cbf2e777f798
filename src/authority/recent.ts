import { posix } from "node:path";
import { readManifest } from "../channel/manifest/read.ts";
import { FORGES } from "../forge/registry.ts";
import { Excerpt, type Outline } from "../git/excerpt.ts";
import { type Change, changesTo } from "../git/history.ts";
import { LocalBranches } from "../git/local-branches.ts";
import { OriginBranches } from "../git/origin-branches.ts";
import type { Repository } from "../git/repository.ts";
import { listFiles, readBlobs, type TreeEntry } from "../git/trees.ts";
import { sha256 } from "../machine/digest.ts";
import { RemitError } from "../machine/errors.ts";
import { MIB } from "../machine/files.ts";
import { type Authority, SLOT_BRANCHES, STATE_BRANCH } from "./channel.ts";
import { sealedAuthority } from "./in-force.ts";
import { anchorsOf, warnOfFork } from "./place.ts";
import { type Archive, archiveOf, readSealFiles } from "./seals/archive.ts";
import { backUp, filesOf } from "./seals/backup.ts";
import { type Anchors, verifyChain } from "./seals/chain.ts";
import type { Link } from "./seals/links.ts";
import { movePin, type Pin, readPin } from "./seals/pin.ts";
import { RESTORED_FOLDER } from "./seals/restored.ts";
import { parseSeal, SEALS, type Statement, sealName, short } from "./seals/seal.ts";
import { directoryPinning, noteRootOf, stateDirectoryOf } from "./seals/state-directory.ts";
import { manifestAt } from "./seals/verified-state.ts";

// A seal names the commit that it was signed on, and a later seal holds its hash. So no later seal can be in that
// commit's past, and once `REMIT_ROOT` vouches for a seal, the history before it cannot change what is in force.
// This reads the rest. It only ever finds that all is well: whatever else it meets is left to the whole history.

interface Job {
  clone: Repository;
  /** The seals' files that it has checked out. */
  cloned: TreeEntry[];
  origin: OriginBranches;
}

/** What is in force for a shallow clone of a hosted channel, or null if only the whole history can say. */
export function recentAuthority(clone: Repository): Authority | null {
  try {
    const cloned = listFiles(clone, "HEAD", [SEALS]);
    const named = namedSeal(clone, cloned);
    const origin = named && isHostedAt(clone, named.folder) && OriginBranches.of(clone);
    if (!origin || readPin(stateDirectoryOf(clone.host, new LocalBranches(clone)))) return null;
    return Excerpt.read(clone, (excerpt) => verifyAndPin(excerpt, { clone, cloned, origin }, named));
  } catch (error) {
    // If git or the file system still fails when the whole history is read, that says why.
    if (error instanceof RemitError || (error instanceof Error && "errno" in error)) return null;
    throw error;
  }
}

/** The statement that `REMIT_ROOT` names, if the clone has checked it out. */
function namedSeal(clone: Repository, cloned: TreeEntry[]): Statement | null {
  const hash = anchorsOf(clone.host, null).named ?? "";
  const files = cloned.filter(({ path }) => path.endsWith(`-${short(hash)}.json`));
  const blobs = files.map(({ blob }) => blob);
  const bytes = [...readBlobs(clone, blobs, MIB).values()].find((each) => sha256(each) === hash);
  return (bytes && parseSeal(bytes)?.statement) ?? null;
}

/** Only a hint, which spares a local channel's clone the asking. */
function isHostedAt(clone: Repository, folder: string): boolean {
  const { manifest } = readManifest(manifestAt(clone, "HEAD", folder) ?? "");
  return manifest !== null && FORGES[manifest.forge].hosted;
}

function verifyAndPin(
  excerpt: Excerpt,
  { clone, cloned, origin }: Job,
  { branch, commit: base, folder }: Statement,
): Authority | null {
  const { repository } = excerpt;
  // A relative path leads somewhere else from there.
  if (OriginBranches.of(repository)?.address !== origin.address) return null;
  const stateDirectory = stateDirectoryOf(clone.host, origin);
  // The pin is read before the heads, so that another process's progress never looks like a rewind.
  const pin = readPin(stateDirectory);
  // A machine that has read everything keeps it for `recover`, and its pin must not get ahead of that.
  if (pin && !pin.unchecked) return null;
  const head = base && excerpt.since(branch, base);
  if (!head) return null;
  const own = clone.heads([branch, ...SLOT_BRANCHES]);
  if ([...own].some(([name, commit]) => name !== branch || !repository.isAncestor(commit, head))) return null;

  const anchors = anchorsOf(clone.host, pin);
  const chain = chainSince(repository, { base, head, cloned }, anchors);
  const [first, tip] = [chain?.links[0], chain?.links.at(-1)];
  if (!chain || !first || !tip) return null;

  const { links, objects } = chain;
  const authority = sealedAuthority(links, tip, objects, manifestAt(repository, head, folder) ?? "");
  const isSettled =
    authority.stopped.length === 0 &&
    FORGES[authority.manifest.forge].hosted &&
    [tip.statement.branch, pin?.branch ?? branch].every((each) => each === branch) &&
    (pin !== null || !directoryPinning(clone.host, first.hash));
  const slots = isSettled && soundSlots(excerpt, tip.statement, pin);
  if (!slots) return null;

  const recent = links.slice(links.findIndex(({ hash }) => [anchors.newest, anchors.named].includes(hash)));
  backUp(stateDirectory, filesOf(recent, objects));
  movePin(stateDirectory, pin, {
    format: 1,
    branch,
    root: first.hash,
    seal: tip.hash,
    slots,
    unchecked: true,
  });
  noteRootOf(clone, first.hash);
  warnOfFork(origin, authority.manifest, clone.host);
  return authority;
}

/** The chain that the seals at `base` make with all that were written after it, unless anything is amiss. */
function chainSince(
  repository: Repository,
  { base, head, cloned }: { base: string; head: string; cloned: TreeEntry[] },
  anchors: Anchors,
): { links: Link[]; objects: Archive["objects"] } | null {
  const before = listFiles(repository, base, [SEALS]).filter(({ regular }) => regular);
  const later = changesTo(repository, head, [SEALS], base).filter(({ blob }) => blob !== null);
  // Where there is a pin, `REMIT_ROOT` does not excuse what came after it from being signed.
  const archive = archiveOf(
    readSealFiles(repository, [...before, ...later]),
    anchors.newest ?? anchors.named,
  );
  const { links, pending, stopped, successors } = verifyChain(archive, anchors);
  if (stopped.length + successors.length > 0) return null;

  // Any other file may complete a rival that is further back, or be a seal that has renamed the branch.
  const stood = new Map(before.map(({ path, blob }) => [path, blob]));
  const known = new Set(
    [...links, ...pending].flatMap(({ statement, hash }) => [
      sealName(statement.sequence, hash),
      ...Object.values(statement.files),
    ]),
  );
  const isExplained = ({ path, blob }: Pick<Change, "path" | "blob">): boolean => {
    const [name = ""] = posix.basename(path).split(".");
    return name === "" || known.has(name) || blob === stood.get(path);
  };
  return [...later, ...cloned].every(isExplained) ? { links, objects: archive.objects } : null;
}

/**
 * The heads of the slot branches, if each still holds what the seal and the pin name. What came before the seal was
 * judged by whoever signed it. Since then there must be no merge, and no mark of a backup.
 */
function soundSlots(excerpt: Excerpt, seal: Statement, pin: Pin | null): Record<string, string> | null {
  const holds = ({ commits }: Outline, commit: string): boolean => commits.some(({ id }) => id === commit);
  const outlines = excerpt.outlines(SLOT_BRANCHES, (outline) => {
    const [sealed, pinned] = [seal.slots[outline.branch], pin?.slots[outline.branch]];
    return (sealed ? holds(outline, sealed) : outline.isWhole) && (!pinned || holds(outline, pinned));
  });
  if (!outlines) return null;
  const heads: Record<string, string> = {};
  for (const outline of outlines) {
    const { branch, commits } = outline;
    const sealed = commits.findIndex(({ id }) => id === seal.slots[branch]);
    const count = sealed === -1 ? commits.length : sealed;
    if (commits.slice(0, count).some(({ merge }) => merge)) return null;
    if (branch === STATE_BRANCH && excerpt.changes(outline, count, RESTORED_FOLDER)) return null;
    if (commits[0]) heads[branch] = commits[0].id;
  }
  return heads;
}
