import { randomUUID } from "node:crypto";
import { fromRig, type RawForge } from "./forge.ts";

export interface GiteaServer {
  url: string;
  tokens: { dana: string };
}

interface Issue {
  number: number;
  title: string;
  body: string;
  state: string;
  comments: number;
}

type Start = (project: { provide(key: string, server: GiteaServer): void }) => Promise<() => Promise<void>>;

/** A throw-away Gitea on loopback, for as long as `work` runs. */
export async function withGitea<T>(work: (server: GiteaServer) => Promise<T>): Promise<T> {
  const { default: start } = await fromRig<{ default: Start }>("gitea-server.ts");
  const server: GiteaServer = { url: "", tokens: { dana: "" } };
  const stop = await start({ provide: (_, started) => Object.assign(server, started) });
  return work(server).finally(stop);
}

export async function giteaForge({ url, tokens }: GiteaServer): Promise<RawForge> {
  async function call<Reply>(method: string, path: string, body?: object): Promise<Reply> {
    const reply = await fetch(`${url}/api/v1${path}`, {
      method,
      headers: { authorization: `token ${tokens.dana}`, "content-type": "application/json" },
      body: body ? JSON.stringify(body) : null,
    });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`Gitea answered ${method} ${path} with ${reply.status}: ${text}`);
    return JSON.parse(text || "null");
  }
  const repository = `soak-${randomUUID().slice(0, 8)}`;
  const [name, login] = [`dana/${repository}`, `dana:${tokens.dana}@`];
  const issues = `/repos/${name}/issues`;
  await call("POST", "/user/repos", { name: repository, private: true, default_branch: "main" });

  const commentsOf = async ({ number, comments }: Issue): Promise<string[]> =>
    comments === 0
      ? []
      : (await call<Issue[]>("GET", `${issues}/${number}/comments`)).map(({ body }) => body);

  return {
    name,
    origin: `${url.replace("//", `//${login}`)}/${name}.git`,
    hosted: { api: url, git: url, login, envAt: (at) => ({ GITEA_URL: at, GITEA_TOKEN: tokens.dana }) },
    async threads() {
      const threads = new Map<number, Awaited<ReturnType<RawForge["threads"]>>[number]>();
      for (let page = 1; ; page++) {
        const listed = await call<Issue[]>("GET", `${issues}?state=all&limit=50&page=${page}`);
        if (listed.length === 0) return [...threads.values()];
        for (const issue of listed) {
          const { number, title, body, state } = issue;
          threads.set(number, {
            number,
            title,
            body,
            open: state === "open",
            comments: await commentsOf(issue),
          });
        }
      }
    },
    post: (number) => call("GET", `${issues}/${number}`),
    open: async (title, body) => (await call<Issue>("POST", issues, { title, body })).number,
    comment: (number, body) => call("POST", `${issues}/${number}/comments`, { body }),
    edit: (number, body) => call("PATCH", `${issues}/${number}`, { body }),
    close: (number) => call("PATCH", `${issues}/${number}`, { state: "closed" }),
    remove: (number) => call("DELETE", `${issues}/${number}`),
    stop: () => call("DELETE", `/repos/${name}`).then(() => []),
  };
}
