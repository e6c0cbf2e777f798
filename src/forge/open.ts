import type { Branches } from "../git/branches.ts";
import type { Repository } from "../git/repository.ts";
import { Unusable } from "../machine/errors.ts";
import type { Host } from "../machine/host.ts";
import type { Forge, ForgeKind } from "./forge.ts";
import { LocalForge } from "./local/local-forge.ts";

/** Where a channel's threads are. */
export interface ForgePlace {
  kind: ForgeKind;
  host: Host;
  repository: Repository;
  branches: Branches;
  /** `owner/name` on the forge. */
  name: string;
  /** Where a mirror may be kept. */
  stateDirectory: string;
}

/** `login` is who writes, on a forge that has no accounts of its own. */
export async function openForge({ kind, host, repository }: ForgePlace, login: string): Promise<Forge> {
  if (kind === "local") return new LocalForge(repository, login, () => host.now());
  throw new Unusable(
    "forge-not-built",
    `This channel keeps its threads on ${kind}, and only forge = "local" is built so far. ` +
      "Put that line at the top of channel.toml, and approve the change if the channel is sealed.",
  );
}
