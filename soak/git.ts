import { randomUUID } from "node:crypto";
import { output } from "./programs.ts";

/** New content by path. Null deletes a file or a folder. */
export type Files = Record<string, string | null>;

/** One commit of a first-parent history. */
export interface Step {
  commit: string;
  parents: string[];
  committer: string;
  /** By its committer's clock, cut to the second. */
  time: number;
  files: Files;
}

export async function git(cwd: string, ...args: string[]): Promise<string> {
  return (await output("git", args, { cwd })).toString().trim();
}

/** Brings a branch of `origin` here under a name that nobody else uses, and returns its head. */
export async function fetchHead(cwd: string, origin: string, branch: string): Promise<string> {
  const ref = `refs/soak/${randomUUID()}`;
  const quietly = ["-q", "--no-write-fetch-head", "--no-auto-maintenance"];
  await git(cwd, "fetch", ...quietly, origin, `refs/heads/${branch}:${ref}`);
  return git(cwd, "rev-parse", ref);
}

/** Makes a commit, and moves no ref. */
export async function commit(
  cwd: string,
  parent: string | null,
  name: string,
  files: Files,
): Promise<string> {
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}`;
  const input = [
    "commit refs/soak/scratch\nmark :1",
    `committer ${name} <${name}@example.test> now`,
    data(`${name}: change`),
    ...(parent ? [`from ${parent}`] : []),
    ...Object.entries(files).map(([path, text]) =>
      text === null ? `D ${path}` : `M 100644 inline ${path}\n${data(text)}`,
    ),
    "\nget-mark :1\nreset refs/soak/scratch\n\n",
  ].join("\n");
  const made = await output("git", ["fast-import", "--quiet", "--date-format=now"], { cwd, input });
  return made.toString().trim();
}

/** Oldest first, with what each commit wrote. */
export async function historyOf(cwd: string, head: string): Promise<Step[]> {
  const shape = ["--format=%x00%H|%P|%cn|%ct", "--raw", "--no-abbrev", "--no-renames", "--root"];
  const log = await git(cwd, "log", "--first-parent", "--reverse", ...shape, head, "--");
  const CHANGE = /^:\d+ \d+ \w+ (\w+) \w\t(.+)$/gm;
  const texts = await readBlobs(cwd, new Set([...log.matchAll(CHANGE)].map(([, blob = ""]) => blob)));
  return log
    .split("\0")
    .slice(1)
    .map((entry) => {
      const [commit = "", parents = "", committer = "", time = ""] = entry.split(/[|\n]/, 4);
      const changes = [...entry.matchAll(CHANGE)].map(([, blob = "", path]) => [
        path,
        texts.get(blob) ?? null,
      ]);
      const files = Object.fromEntries(changes);
      return { commit, parents: parents.split(" ").filter(Boolean), committer, time: +time * 1000, files };
    });
}

/** Every text that was ever written at such a path, oldest first. */
export function written(history: Step[], path: RegExp): { path: string; text: string; step: Step }[] {
  return history.flatMap((step) =>
    Object.entries(step.files).flatMap(([at, text]) =>
      text !== null && path.test(at) ? { path: at, text, step } : [],
    ),
  );
}

async function readBlobs(cwd: string, blobs: Set<string>): Promise<Map<string, string>> {
  const ids = [...blobs].filter((id) => !/^0+$/.test(id));
  const batch = await output("git", ["cat-file", "--batch"], {
    cwd,
    input: ids.map((id) => `${id}\n`).join(""),
  });
  const texts = new Map<string, string>();
  let at = 0;
  for (const id of ids) {
    const start = batch.indexOf("\n", at) + 1;
    const end = start + Number(batch.toString("utf8", at, start).split(" ")[2]);
    texts.set(id, batch.toString("utf8", start, end));
    at = end + 1;
  }
  return texts;
}
