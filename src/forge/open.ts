import { join } from "node:path";
import type { Branches } from "../git/branches.ts";
import type { Repository } from "../git/repository.ts";
import type { Host } from "../machine/host.ts";
import type { Forge, ForgeKind } from "./forge.ts";

/** Where a channel's threads are. */
export interface ForgePlace {
  kind: ForgeKind;
  host: Host;
  repository: Repository;
  branches: Branches;
  /** `owner/name` on the forge. */
  name: string;
  /** Whether all participants use one account, so that anyone who can post could speak as any of them. */
  shared: boolean;
  /** Where a mirror may be kept. */
  stateDirectory: string;
}

/** `login` is who writes, on a forge that has no accounts of its own. */
export async function openForge(place: ForgePlace, login: string): Promise<Forge> {
  const { kind, host, name } = place;
  if (kind === "local") {
    const { LocalForge } = await import("./local/local-forge.ts");
    return new LocalForge(place.repository, place.branches, login);
  }
  const { RemoteForge } = await import("./remote/remote-forge.ts");
  const { notingPosts } = await import("./remote/in-flight.ts");
  const { connect } = await (kind === "github"
    ? import("./github/service.ts")
    : import("./gitea/service.ts"));
  const service = notingPosts(await connect(host, name), join(place.stateDirectory, "in-flight"));
  return new RemoteForge(service, place);
}
