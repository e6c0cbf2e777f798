import { spawnSync } from "node:child_process";
import { Unusable } from "../../machine/errors.ts";
import type { Host } from "../../machine/host.ts";
import { type ApiSettings, type Credential, fixedCredential } from "../remote/api.ts";

const GH_TIME_LIMIT_MS = 15_000;

/** An app's key if one is named, else a token from the environment, else the one that `gh` holds. */
export async function findCredential(
  host: Host,
  settings: Omit<ApiSettings, "credential">,
  name: string,
): Promise<Credential> {
  const { env } = host;
  if (env.GITHUB_APP_ID || env.GITHUB_APP_KEY_FILE)
    return (await import("./app.ts")).appCredential(host, settings, name);
  for (const variable of ["GITHUB_TOKEN", "GH_TOKEN"]) {
    const token = env[variable]?.trim();
    if (token) return fixedCredential(variable, token);
  }
  // The host is named, so that the token for one GitHub is never sent to another.
  const site = siteOf(settings.base);
  const { status, stdout } = spawnSync("gh", ["auth", "token", "--hostname", site], {
    env,
    encoding: "utf8",
    timeout: GH_TIME_LIMIT_MS,
    windowsHide: true,
  });
  if (status === 0 && stdout.trim()) return fixedCredential("gh auth token", stdout.trim());
  throw new Unusable("no-token", `There is no token for ${site}. Set GITHUB_TOKEN, or run gh auth login.`);
}

/** github.com and ghe.com serve the API from a subdomain; Enterprise Server serves it under a path. */
function siteOf({ host }: URL): string {
  return /^api\.(github\.com|[\w-]+\.ghe\.com)$/.exec(host)?.[1] ?? host;
}
