import { MANIFEST } from "../channel/manifest.ts";
import { Refused } from "../machine/errors.ts";
import { toText } from "../machine/files.ts";
import { archiveOf, sealFilesIn } from "./archive.ts";
import type { Channel } from "./channel.ts";
import { keptObject } from "./kept.ts";
import { short } from "./seal.ts";
import { type Texts, textsAt, textsIn } from "./sources.ts";

/** Every authority file as it governs: as sealed, or in an unsealed channel as committed. */
export function approvedTexts(channel: Channel): Texts {
  const { authority, folder } = channel;
  const newest = authority.seals.at(-1);
  if (newest) {
    const digests = [{ path: MANIFEST, digest: newest.manifest }, ...authority.files];
    return new Map(digests.map(({ path, digest }) => [path, sealedText(channel, digest)]));
  }
  if (!channel.inGit) return textsIn(channel.directory);
  const head = channel.branches.head(channel.defaultBranch);
  return head === null ? new Map() : textsAt(channel.repository, head, folder);
}

export function sealedText(
  { stateDirectory, repository, branches, defaultBranch }: Channel,
  digest: string,
): string {
  const bytes =
    keptObject(stateDirectory, digest) ??
    archiveOf(sealFilesIn(repository, branches.head(defaultBranch))).objects.get(digest);
  if (!bytes) throw new Refused("stopped", `Sealed content ${short(digest)} is missing. Run remit recover.`);
  return toText(bytes);
}
