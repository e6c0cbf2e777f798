import type { Archive } from "./archive.ts";
import { type Link, lineTo, linksIn } from "./links.ts";
import { isQuorum, signersUnder } from "./quorum.ts";
import { short } from "./seal.ts";

/** What this machine knows from outside the repository. Each is a seal's hash. */
export interface Anchors {
  root: string | null;
  newest: string | null;
  /** `REMIT_ROOT`. */
  named: string | null;
}

export interface Chain {
  /** From seal 1 to the one that governs; while `stopped`, as far as is beyond dispute. */
  links: Link[];
  /** The newest seal of each line, when there is more than one and no fresh start settles it. */
  rivals: Link[];
  /** Valid seals that a fresh start or a new root has set aside. */
  setAside: Link[];
  pending: Link[];
  /** First seals that an approver has signed to replace this chain as it now ends. */
  successors: Link[];
  stopped: string[];
}

export function verifyChain(archive: Archive, anchors: Anchors): Chain {
  const { valid, pending, unreadable } = linksIn(archive);
  const find = (hash: string | null): Link | undefined => valid.find((link) => link.hash === hash);
  const stopped: string[] = [];
  const nothing = { links: [], rivals: [], setAside: [], pending: [], successors: [], stopped };

  const known = [anchors.newest, anchors.named].flatMap((hash) => find(hash) ?? []);
  const rootHash = anchors.root ?? (anchors.named && (lineTo(find(anchors.named))[0]?.hash ?? anchors.named));
  const roots = valid.filter(({ hash, previous }) => !previous && (rootHash === null || hash === rootHash));
  if (roots.length > 1) {
    const hashes = roots.map(({ hash }) => hash).join(" and ");
    stopped.push(
      `There is more than one first seal: ${hashes}. Set REMIT_ROOT to the one that an approver names.`,
    );
    return nothing;
  }

  const family = descendantsOf(roots[0], valid);
  const parents = new Set(family.map(({ previous }) => previous));
  const tips = family.filter((link) => !parents.has(link));
  const winners = tips.filter((tip) => settles(tip, family, known));
  const rivals = winners.length === 1 ? [] : tips;
  const links = rivals.length > 0 ? sharedLine(rivals) : lineTo(winners[0]);
  const inLine = new Set(links);
  const tip = links.at(-1)?.hash ?? null;

  if (rivals.length > 0) {
    stopped.push(
      `Rival seals are each validly signed: ${rivals.map(({ hash }) => short(hash)).join(" and ")}.`,
    );
  }
  if (anchors.newest !== null && !family.some(({ hash }) => hash === anchors.newest)) {
    stopped.push(
      `The default branch's history has lost seal ${short(anchors.newest)}, which this machine saw.`,
    );
  }
  if (anchors.named !== null && rivals.length === 0 && !links.some(({ hash }) => hash === anchors.named)) {
    const advice = "Check first that it is the whole hash, as an approver's remit rules --json gives it.";
    stopped.push(
      `REMIT_ROOT names ${anchors.named}, which is not in this channel's chain of seals. ${advice}`,
    );
  }
  if (unreadable.some(({ envelope }) => envelope.previous === tip)) {
    stopped.push("A seal is in a format that this version of Remit cannot read. Upgrade Remit.");
  }
  const overruled = rivals.length > 0 ? [] : family.filter((link) => !inLine.has(link));
  const setAside = [...overruled, ...replacedBy(links[0], valid)];
  const ends = rivals.length > 0 ? rivals : links.slice(-1);
  const successors = valid.filter((link) => ends.some((end) => succeeds(link, end)));
  return { links, rivals, setAside, pending, successors, stopped };
}

/** The seals of the earlier roots that this one has replaced. */
function replacedBy(root: Link | undefined, valid: Link[]): Link[] {
  const lines = valid.filter(({ hash }) => root?.statement.restart?.rivals.includes(hash)).map(lineTo);
  return lines.flatMap((line) => [...line, ...replacedBy(line[0], valid)]);
}

/** The seals that governed under the earlier roots, oldest first, as far as they were beyond dispute. */
export function earlierLinks({ links, setAside }: Pick<Chain, "links" | "setAside">): Link[] {
  const named = links[0]?.statement.restart?.rivals ?? [];
  const line = sharedLine(setAside.filter(({ hash }) => named.includes(hash)));
  return line.length === 0 ? [] : [...earlierLinks({ links: line, setAside }), ...line];
}

function succeeds({ previous, statement, candidate }: Link, end: Link): boolean {
  if (previous || !statement.restart?.rivals.includes(end.hash)) return false;
  return signersUnder(end.manifest, candidate.keys).length > 0;
}

function descendantsOf(root: Link | undefined, valid: Link[]): Link[] {
  const family = new Set(root ? [root] : []);
  for (const link of valid) if (link.previous && family.has(link.previous)) family.add(link);
  return [...family];
}

function sharedLine(tips: Link[]): Link[] {
  const [first = [], ...others] = tips.map(lineTo);
  return first.filter((link, index) => others.every((line) => line[index] === link));
}

/** Whether fresh starts on the way to `tip` have set every other line aside. */
function settles(tip: Link, family: Link[], known: Link[]): boolean {
  const line = new Set(lineTo(tip));
  const overruled = new Set([...line].flatMap((link) => overruledBy(link, family, known)).flatMap(lineTo));
  return family.every((link) => {
    if (line.has(link) || overruled.has(link)) return true;
    // Adding to a line that was set aside changes nothing, unless it sets ours aside in turn.
    const forksOff = link.previous !== null && line.has(link.previous);
    return !forksOff && !overruledBy(link, family, known).some((rival) => line.has(rival));
  });
}

/**
 * The rivals that a fresh start may set aside. Whoever holds a revoked key can fork the chain from
 * before its revocation and then declare a fresh start, and the repository alone cannot tell that
 * from the owner doing so. So it must be signed as the rival requires too, or stand on a line that
 * this machine already trusts and that the rival is not on.
 */
function overruledBy(restart: Link, family: Link[], known: Link[]): Link[] {
  const named = restart.statement.restart?.rivals ?? [];
  if (named.length === 0) return [];
  const ours = lineTo(restart);
  return family.filter((rival) => {
    if (!named.includes(rival.hash) || ours.includes(rival)) return false;
    const signers = signersUnder(rival.manifest, restart.candidate.keys, () => true);
    const trusted = known.some((link) => ours.includes(link) && !lineTo(rival).includes(link));
    return trusted || isQuorum(rival.manifest, signers);
  });
}
