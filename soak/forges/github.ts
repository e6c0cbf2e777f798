import { join } from "node:path";
import { listen } from "../loopback.ts";
import { output } from "../programs.ts";
import { fromRig, type RawForge } from "./forge.ts";

interface Thread {
  number: number;
  title: string;
  body: string;
  state: string;
  comments: { body: string }[];
}

interface Double {
  url: string;
  violations: string[];
  hub: {
    name: string;
    threads: Map<number, Thread>;
    thread(number: number): Thread;
    open(login: string, draft: { title: string; body: string }): Thread;
    comment(login: string, thread: Thread, body: string): unknown;
    edit(login: string, thread: Thread, body: string): void;
    close(thread: Thread): void;
  };
  start(): Promise<Double>;
  stop(): void;
}

interface Rig {
  GithubDouble: new (directory: string) => Double;
  tokenOf(login: string): string;
}

export async function githubForge(scratch: string): Promise<RawForge> {
  const { GithubDouble, tokenOf } = await fromRig<Rig>("github/server.ts");
  const origin = join(scratch, "dana/channel.git");
  const double = await new GithubDouble(origin).start();
  const { hub } = double;
  const gitServer = await serveGit(scratch);
  const env = { GITHUB_TOKEN: tokenOf("dana"), REMIT_WRITE_BUDGET: "off" };
  return {
    name: hub.name,
    origin,
    hosted: {
      api: double.url,
      git: gitServer.url,
      login: "",
      envAt: (at) => ({ ...env, GITHUB_API_URL: at }),
    },
    threads: async () =>
      [...hub.threads.values()].map(({ number, title, body, state, comments }) => ({
        ...{ number, title, body },
        open: state === "open",
        comments: comments.map((comment) => comment.body),
      })),
    post: async (number) => hub.thread(number),
    open: async (title, body) => hub.open("dana", { title, body }).number,
    comment: async (number, body) => void hub.comment("dana", hub.thread(number), body),
    edit: async (number, body) => hub.edit("dana", hub.thread(number), body),
    close: async (number) => hub.close(hub.thread(number)),
    remove: async (number) => void hub.threads.delete(number),
    async stop() {
      double.stop();
      gitServer.stop();
      return double.violations;
    },
  };
}

/** The double's repository over HTTP, so that git meets the same faults, and no kill reaches its server. */
function serveGit(root: string): ReturnType<typeof listen> {
  return listen(async ({ method, url, headers, body }) => {
    const [path = "", query = ""] = url.split("?");
    const env = {
      ...{ GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: "1", REMOTE_USER: "dana" },
      ...{ REQUEST_METHOD: method, PATH_INFO: path, QUERY_STRING: query },
      CONTENT_TYPE: headers["content-type"] ?? "",
      HTTP_CONTENT_ENCODING: headers["content-encoding"] ?? "",
      GIT_PROTOCOL: `${headers["git-protocol"] ?? ""}`,
    };
    const reply = await output("git", ["http-backend"], { cwd: root, input: body, env });
    const end = reply.indexOf("\r\n\r\n");
    const lines = reply.toString("utf8", 0, end).split("\r\n");
    const { Status = "200", ...rest } = Object.fromEntries(lines.map((line) => line.split(": ")));
    return { status: Number.parseInt(Status, 10), headers: rest, body: reply.subarray(end + 4) };
  });
}
