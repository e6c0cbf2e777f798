import { type Change, changesTo } from "../../git/history.ts";
import type { Repository } from "../../git/repository.ts";
import { readBlobs } from "../../git/trees.ts";
import { sha256 } from "../../machine/digest.ts";
import { Refused } from "../../machine/errors.ts";
import { MIB, toText } from "../../machine/files.ts";
import type { Channel } from "../channel.ts";
import { signerOf } from "../keys/sshsig.ts";
import { backedUpObject } from "./backup.ts";
import { type Envelope, objectName, parseSeal, SEALS, type Statement, sealName, short } from "./seal.ts";

const LARGEST = 4 * MIB;
const SEAL_BYTES = 4096;

/** One version of one file in the seals folder. `name` is its path inside that folder. */
export interface SealFile {
  name: string;
  bytes: Buffer;
}

/** A statement that may or may not count, with the keys that really signed it. */
export interface Candidate {
  hash: string;
  envelope: Envelope;
  statement: Statement | null;
  keys: string[];
  /** The statement, then the signatures that verify. */
  files: [SealFile, ...SealFile[]];
  /** A trusted seal descends from it, so it counts, and its signatures were not looked at. */
  vouched?: true;
}

export interface Archive {
  candidates: Candidate[];
  objects: Map<string, Buffer>;
}

/**
 * Every version of every file that ever stood in the seals folder. The order of commits can be
 * forged without a force push, so neither order nor deletion means anything here.
 */
export function sealFilesIn(repository: Repository, head: string | null): SealFile[] {
  if (head === null) return [];
  const weigh = (files: SealFile[]): number => files.reduce((sum, { bytes }) => sum + bytes.length, 0);
  const read = (): SealFile[] => readSealFiles(repository, changesTo(repository, head, [SEALS]));
  return [...repository.recall("seal files", [head], read, weigh)];
}

/** Checking the signatures of a long chain takes a while, and one command may ask for it several times. */
export function archiveAt(repository: Repository, head: string | null): Archive {
  const read = (): Archive => archiveOf(sealFilesIn(repository, head));
  return repository.recall("archive", [head ?? ""], read, ({ candidates }) => candidates.length * SEAL_BYTES);
}

export function readSealFiles(repository: Repository, found: Pick<Change, "path" | "blob">[]): SealFile[] {
  const versions = new Map<string, { name: string; blob: string }>();
  for (const { path, blob } of found) {
    if (blob !== null) versions.set(`${blob} ${path}`, { name: path.slice(SEALS.length + 1), blob });
  }
  const blobs = readBlobs(
    repository,
    [...versions.values()].map(({ blob }) => blob),
    LARGEST,
  );
  return [...versions.values()].flatMap(({ name, blob }) => {
    const bytes = blobs.get(blob);
    return bytes ? [{ name, bytes }] : [];
  });
}

/** Keeps what is what its name says it is, and drops the rest. `trusted` is a seal that is known to count. */
export function archiveOf(files: SealFile[], trusted: string | null = null): Archive {
  const objects = new Map<string, Buffer>();
  const named = new Map<string, Candidate[]>();
  for (const file of files.filter(({ name }) => !name.endsWith(".sig"))) {
    const hash = sha256(file.bytes);
    if (file.name === objectName(hash)) objects.set(hash, file.bytes);
    const seal = file.name.endsWith(".json") ? parseSeal(file.bytes) : null;
    if (!seal) continue;
    const name = sealName(seal.envelope.sequence, hash);
    const others = (named.get(name) ?? []).filter((other) => other.hash !== hash);
    if (file.name === `${name}.json`)
      named.set(name, [...others, { hash, ...seal, keys: [], files: [file] }]);
  }
  const candidates = [...named.values()].flat();
  for (const candidate of supersededBy(trusted, candidates)) candidate.vouched = true;
  for (const file of files) {
    const name = /^([\da-f-]+)\.[\w.-]{1,64}\.sig$/.exec(file.name)?.[1];
    for (const candidate of named.get(name ?? "") ?? []) {
      if (candidate.vouched) continue;
      const key = signerOf(file.bytes.toString(), "remit-seal", candidate.files[0].bytes);
      if (key === null || candidate.keys.includes(key)) continue;
      candidate.keys.push(key);
      candidate.files.push(file);
    }
  }
  return { candidates, objects };
}

/** The seals before this one whose signers no longer matter: none is a start, or brought in a file that it still has. */
function supersededBy(hash: string | null, candidates: Candidate[]): Candidate[] {
  const byHash = new Map<string | null, Candidate>(candidates.map((each) => [each.hash, each]));
  const before = (seal: Candidate | undefined): Candidate | undefined =>
    byHash.get(seal?.envelope.previous ?? null);
  const kept = Object.entries(byHash.get(hash)?.statement?.files ?? {});
  const superseded: Candidate[] = [];
  for (let seal = before(byHash.get(hash)); seal?.statement; seal = before(seal)) {
    const [{ files, restart }, earlier] = [seal.statement, before(seal)?.statement?.files];
    const brings = ([path, digest]: [string, string]): boolean =>
      files[path] === digest && earlier?.[path] !== digest;
    if (earlier && !restart && !kept.some(brings)) superseded.push(seal);
  }
  return superseded;
}

/** Approved content, from this machine's backup or else from the default branch's history. */
export function sealedText(
  { stateDirectory, repository, branches, defaultBranch }: Channel,
  digest: string,
): string {
  const bytes =
    backedUpObject(stateDirectory, digest) ??
    archiveAt(repository, branches.head(defaultBranch)).objects.get(digest);
  if (!bytes) throw new Refused("stopped", `Sealed content ${short(digest)} is missing. Run remit recover.`);
  return toText(bytes);
}
