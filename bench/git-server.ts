import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import startGitea from "../test/rig/gitea-server.ts";

export interface Traffic {
  requests: number;
  /** Of the bodies, both ways. */
  bytes: number;
}

export interface GitServer {
  url: string;
  /** The repository `dana/channel`, which starts empty. Anyone can read it. */
  remote: string;
  /** The same with Dana's token, and past the counting. */
  pushTo: string;
  /** Where Gitea keeps it. */
  directory: string;
  count(work: () => Promise<unknown>): Promise<Traffic>;
  stop(): Promise<void>;
}

/** A throw-away Gitea on loopback, behind a relay that counts. It needs `gitea` on the PATH. */
export async function serveGit(): Promise<GitServer> {
  let gitea!: { url: string; tokens: { dana: string }; directory: string };
  const stopGitea = await startGitea({
    provide(_: string, started: typeof gitea): void {
      gitea = started;
    },
  });
  const made = await fetch(`${gitea.url}/api/v1/user/repos`, {
    method: "POST",
    headers: { authorization: `token ${gitea.tokens.dana}`, "content-type": "application/json" },
    body: JSON.stringify({ name: "channel", default_branch: "main" }),
  });
  assert.ok(made.ok, await made.text());

  let traffic: Traffic = { requests: 0, bytes: 0 };
  const tally = (chunk: Buffer): void => {
    traffic.bytes += chunk.length;
  };
  const relay = createServer((request, response) => {
    traffic.requests++;
    const { method, headers } = request;
    const onward = forward(gitea.url + request.url, { method, headers }, (reply) => {
      reply.on("data", tally).pipe(response.writeHead(reply.statusCode ?? 502, reply.headers));
    });
    request.on("data", tally).pipe(onward);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
  return {
    url,
    remote: `${url}/dana/channel.git`,
    pushTo: `${gitea.url.replace("//", `//dana:${gitea.tokens.dana}@`)}/dana/channel.git`,
    directory: join(gitea.directory, "data/gitea-repositories/dana/channel.git"),
    async count(work) {
      traffic = { requests: 0, bytes: 0 };
      await work();
      return { ...traffic };
    },
    async stop() {
      relay.close().closeAllConnections();
      await stopGitea();
    },
  };
}
