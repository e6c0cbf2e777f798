import { MANIFEST, type Manifest } from "../../channel/manifest/manifest.ts";
import { readManifest } from "../../channel/manifest/read.ts";
import { toText } from "../../machine/files.ts";
import type { Archive, Candidate, SealFile } from "./archive.ts";
import { changesOnlyKeysOf, isQuorum, type Sealed, signersUnder } from "./quorum.ts";
import type { Texts } from "./sources.ts";

/** A seal that extends a valid one, or is a first seal, and that at least one approver signed. */
export interface Link extends Sealed {
  hash: string;
  previous: Link | null;
  signers: string[];
  candidate: Candidate;
}

export interface Links {
  /** Signed as the manifest before each requires. Parents come before their children. */
  valid: Link[];
  /** Waiting for the other approvers. */
  pending: Link[];
  /** Written by a later release: first seals, and those that approvers signed. */
  unreadable: Candidate[];
}

export function linksIn({ candidates, objects }: Archive): Links {
  const valid = new Map<string, Link>();
  const pending: Link[] = [];
  const unreadable: Candidate[] = [];
  const manifests = new Map<string, Manifest | null>();

  const manifestNamed = (digest = ""): Manifest | null => {
    const bytes = objects.get(digest);
    if (bytes && !manifests.has(digest)) manifests.set(digest, readManifest(toText(bytes)).manifest);
    return manifests.get(digest) ?? null;
  };

  for (const candidate of candidates.toSorted((a, b) => a.envelope.sequence - b.envelope.sequence)) {
    const { hash, envelope, statement, keys } = candidate;
    const previous = envelope.previous === null ? null : valid.get(envelope.previous);
    if (previous === undefined || envelope.sequence !== (previous?.statement.sequence ?? 0) + 1) continue;
    if (statement === null) {
      if (!previous || signersUnder(previous.manifest, keys).length > 0) unreadable.push(candidate);
      continue;
    }
    const manifest = manifestNamed(statement.files[MANIFEST]);
    if (!manifest || !Object.values(statement.files).every((digest) => objects.has(digest))) continue;
    const before = previous ?? { statement, manifest };
    const renames = statement.branch !== before.statement.branch;
    if (statement.folder !== before.statement.folder || (renames && !statement.restart)) continue;

    const signers = signersUnder(
      before.manifest,
      keys,
      (approver) =>
        previous !== null && !renames && changesOnlyKeysOf(approver, previous, { statement, manifest }),
    );
    const link = {
      hash,
      statement,
      manifest,
      previous,
      signers,
      candidate: withOneFileToAName(candidate, before.manifest),
    };
    if (candidate.vouched || isQuorum(before.manifest, signers)) valid.set(hash, link);
    else if (signers.length > 0) pending.push(link);
  }
  return { valid: [...valid.values()], pending, unreadable };
}

/**
 * Anyone can put another signature under a signer's name, and history keeps both. A backup or a commit has room for
 * one, so each approver's goes under her own name, and a stranger's gives way.
 */
function withOneFileToAName(candidate: Candidate, manifest: Manifest): Candidate {
  const [statement, ...signatures] = candidate.files;
  if (new Set(signatures.map(({ name }) => name)).size === signatures.length) return candidate;
  const named = new Map<string, SealFile>(signatures.map((file) => [file.name, file]));
  for (const [index, { bytes }] of signatures.entries())
    for (const id of signersUnder(manifest, candidate.keys.slice(index, index + 1), () => true)) {
      const name = statement.name.replace(/json$/, `${id}.sig`);
      named.set(name, { name, bytes });
    }
  return { ...candidate, files: [statement, ...named.values()] };
}

/** The files that a seal approves. It is a link only if the archive has them all. */
export function textsOf({ statement }: Link, objects: Archive["objects"]): Texts {
  const entries = Object.entries(statement.files);
  return new Map(entries.map(([path, digest]) => [path, toText(objects.get(digest) ?? new Uint8Array())]));
}

/** From the first seal to this one. */
export function lineTo(link: Link | null | undefined): Link[] {
  const line: Link[] = [];
  for (let at = link; at; at = at.previous) line.push(at);
  return line.reverse();
}
