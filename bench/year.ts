// A channel after a year of work. Its past is written straight into git, and what is still open by the real commands.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { STATE_BRANCH } from "../src/authority/channel.ts";
import { objectName, SEALS, type Statement, sealName, statementText } from "../src/authority/seals/seal.ts";
import { slotPath } from "../src/git/slots.ts";
import { sha256 } from "../src/machine/digest.ts";
import { fileText } from "../src/machine/format.ts";
import { found } from "./channel.ts";
import { DONE_WHEN } from "./jobs.ts";
import { type Place, timed } from "./measure.ts";

export interface Size {
  /** Each but a merge or a seal adds a file, and the first adds enough to make as many files as commits. */
  commits: number;
  tasks: number;
  seals: number;
  pulls: number;
}

export interface Year extends Place {
  size: Size;
  key: string;
  /** Open, and green at their heads. */
  pulls: number[];
  /** The branch `hosted` is `main` with this seal, which names Gitea as the forge, and a few merges after it. */
  hostedSeal: string;
}

type Files = Record<string, string | null>;

const MERGES_ON_HOST = 10;
const YEAR_SECONDS = 365 * 86_400;
export const RULE = "playbooks/deploy.md";

/** The last tenth of the tasks were merged after the newest seal. Each task's branch is still there, as on a forge that keeps them. */
export async function buildYear(scratch: string, size: Size): Promise<Year> {
  const { cwd, env, remit, load } = found(scratch);
  const place = { cwd, env };
  const git = (...args: string[]): string =>
    timed(["git", "-c", "user.name=Atlas", "-c", "user.email=atlas@remit.invalid", ...args], place).stdout;
  const manifest = readFileSync(join(cwd, "channel.toml"), "utf8")
    .replace('id = "atlas"', '$&\nloop_roles = ["worker"]')
    .replace('id = "birch"', '$&\nloop_roles = ["reviewer", "merger"]');
  writeFileSync(
    join(cwd, "channel.toml"),
    `${manifest}\n[loop]\ntest = "sh check.sh"\nmax_open_pulls = 50\n`,
  );
  remit("loop", "install");
  remit("approve", "--all", "--yes");
  // A task and its pull request take two numbers.
  const closed = 2 * (size.tasks + MERGES_ON_HOST);
  load(Array.from({ length: closed + size.pulls }, (_, index) => issueFor(index + 1, index < closed)));
  remit("claim", `${closed + 1}`, "--as", "atlas", "--run", `on${closed + 1}`);

  const key = join(scratch, "dana.key");
  const past = new Past(place, key, git("rev-parse", "main", STATE_BRANCH).split("\n"));
  const work = size.commits - size.tasks - size.seals;
  await past.onMain("Start the project", {
    ...sourceFiles(work, size.commits),
    "check.sh": "test -d src/open\n",
  });
  const sealed = size.tasks * 0.9;
  for (let task = 0; task < size.tasks; task++) {
    const [from = 0, to = 0] = [task, task + 1].map((it) => Math.floor((it * work) / size.tasks));
    await past.mergeTask(2 * task + 1, sourceFiles(from, to));
    while (past.sequence < Math.min(size.seals, ((task + 1) * size.seals) / sealed))
      await past.seal({ [RULE]: deployRule(past.sequence) });
  }
  past.branchOff("hosted");
  const onGitea = readFileSync(join(cwd, "channel.toml"), "utf8").replace(
    /^forge = .*$/m,
    'forge = "gitea"\nrepository = "dana/channel"',
  );
  const hostedSeal = await past.seal({ "channel.toml": onGitea });
  for (let task = size.tasks; task < size.tasks + MERGES_ON_HOST; task++)
    await past.mergeTask(2 * task + 1, { [`src/late/${task}.ts`]: sourceOf(task) });
  await past.end();
  git("reset", "--quiet", "--hard");
  git("pack-refs", "--all");

  const pulls = Array.from({ length: size.pulls }, (_, index): number => {
    const holder = [`${closed + 1 + index}`, "--as", "atlas", "--run", `on${closed + 1 + index}`, "--json"];
    git("switch", "--quiet", "--create", JSON.parse(remit("claim", ...holder).stdout).branch, "main");
    mkdirSync(join(cwd, "src/open"), { recursive: true });
    writeFileSync(join(cwd, `src/open/${index}.ts`), sourceOf(index));
    git("add", "src/open");
    git("commit", "--quiet", "--message", `Add part ${index}`);
    return JSON.parse(remit("submit", ...holder).stdout).pull;
  });
  git("switch", "--quiet", "main");
  for (const pull of pulls) remit("review", `${pull}`, "--as", "birch");
  return { ...place, size, key, pulls, hostedSeal };
}

export function deployRule(version: number): string {
  const matter = [
    ...["id: PB-DEPLOY", "status: active", `version: ${version}`, "owner: dana", "applies_to: [atlas]"],
    ...["approved_by: dana", "approved_on: 2026-01-05", "supersedes:", "allows: [deploy:staging]"],
  ];
  return `---\n${matter.join("\n")}\n---\n\nDeploy to staging after step ${version}.\n`;
}

function issueFor(number: number, isClosed: boolean): object {
  return {
    number,
    title: `Mend the import of batch ${number}`,
    body: `### Done when\n\n${DONE_WHEN}`,
    labels: [],
    state: isClosed ? "CLOSED" : "OPEN",
    author: { login: "dana" },
    createdAt: new Date().toISOString(),
    comments: [],
  };
}

function sourceFiles(from: number, to: number): Files {
  const numbers = Array.from({ length: to - from }, (_, index) => from + index);
  return Object.fromEntries(numbers.map((it) => [`src/part${Math.floor(it / 100)}/${it}.ts`, sourceOf(it)]));
}

function sourceOf(number: number): string {
  return Array.from(
    { length: 8 },
    (_, line) => `export const key${line} = "${sha256(`${number} ${line}`)}";\n`,
  ).join("");
}

/** One `git fast-import`, which tells each commit's id as it goes, since seals and slots name commits. */
class Past {
  private readonly git;
  private readonly replies: AsyncIterator<string>;
  private readonly branches = { main: "main", state: STATE_BRANCH };
  private readonly heads: { main: string; state: string };
  /** Until it ends, git knows a new commit only by its mark. */
  private readonly marks = new Map<string, string>();
  private newest: string;
  private seconds = Math.floor(Date.now() / 1000) - YEAR_SECONDS;

  constructor(
    private readonly place: Place,
    private readonly key: string,
    [main = "", state = ""]: string[],
  ) {
    this.heads = { main, state };
    const folder = join(place.cwd, SEALS);
    const statements = readdirSync(folder).filter((name) => name.endsWith(".json"));
    this.newest = readFileSync(join(folder, statements.sort().at(-1) ?? ""), "utf8");
    this.git = spawn("git", ["fast-import", "--quiet"], { ...place, stdio: ["pipe", "pipe", "inherit"] });
    this.replies = createInterface({ input: this.git.stdout })[Symbol.asyncIterator]();
  }

  get sequence(): number {
    return JSON.parse(this.newest).sequence;
  }

  /** What follows goes on `NAME` and `NAME-state`. */
  branchOff(name: string): void {
    Object.assign(this.branches, { main: name, state: `${name}-state` });
  }

  async onMain(message: string, files: Files, merged?: string): Promise<void> {
    this.heads.main = await this.commit(this.branches.main, [this.heads.main, merged], [[message, files]]);
  }

  /** A commit for each file, the merge, and the four commits that the loop writes to the slots. */
  async mergeTask(number: number, files: Files): Promise<void> {
    const [pull, branch, onto] = [number + 1, `agent/${number}-mend-the-import-of-batch`, this.heads.main];
    const work = Object.entries(files).map(([path, text]): [string, Files] => [
      `Add ${path}`,
      { [path]: text },
    ]);
    const commit = await this.commit(branch, [onto], work);
    await this.onMain(`Merge pull request #${pull}`, files, commit);

    const time = new Date(this.seconds * 1000).toISOString();
    const slot = (folder: string, name: number | string, record: object | null): Files => ({
      [slotPath(folder, `${name}`)]: record && fileText({ format: 1, ...record }),
    });
    const holder = { number, role: "worker", holder: "atlas", run: "", generation: 1, expires: time };
    const lease = { ...holder, branch, paths: [], pull: null, commit: null };
    const verdict = {
      pull,
      commit,
      by: "birch",
      time,
      findings: [],
      pass: true,
      tested: null,
      signature: null,
    };
    const merge = { pull, branch, commit, as: this.heads.main, onto };
    this.heads.state = await this.commit(
      this.branches.state,
      [this.heads.state],
      [
        [`atlas: claim #${number}`, slot("claims", number, lease)],
        [
          `atlas: submit #${pull}`,
          { ...slot("claims", number, { ...lease, pull }), ...slot("submitted", pull, { commit }) },
        ],
        [`birch: review #${pull}`, slot("verdicts", branch, verdict)],
        [`birch: merge #${pull}`, { ...slot("claims", number, null), ...slot("merges", pull, merge) }],
      ],
    );
  }

  /** Returns the seal's hash. */
  async seal(edits: Record<string, string>): Promise<string> {
    const before: Statement = JSON.parse(this.newest);
    const edited = Object.entries(edits).map(([path, text]) => ({ path, text, digest: sha256(text) }));
    this.newest = statementText({
      ...before,
      sequence: before.sequence + 1,
      previous: sha256(this.newest),
      commit: this.heads.main,
      slots: { [STATE_BRANCH]: this.heads.state },
      files: { ...before.files, ...Object.fromEntries(edited.map(({ path, digest }) => [path, digest])) },
    });
    const signing = ["ssh-keygen", "-Y", "sign", "-q", "-n", "remit-seal", "-f", this.key];
    const name = `${SEALS}/${sealName(this.sequence, sha256(this.newest))}`;
    await this.onMain("dana: approve", {
      ...edits,
      ...Object.fromEntries(edited.map(({ digest, text }) => [`${SEALS}/${objectName(digest)}`, text])),
      [`${name}.json`]: this.newest,
      [`${name}.dana.sig`]: timed(signing, { ...this.place, input: this.newest }).stdout,
    });
    return sha256(this.newest);
  }

  async end(): Promise<void> {
    this.git.stdin.end();
    const [status] = await once(this.git, "close");
    if (status !== 0) throw new Error("git fast-import failed.");
  }

  /** Returns the last of the commits. */
  private async commit(
    branch: string,
    [parent, merged]: (string | undefined)[],
    commits: [message: string, files: Files][],
  ): Promise<string> {
    const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}\n`;
    const mark = `:${this.marks.size + 1}`;
    const [from, merge] = [parent, merged].map((id) => this.marks.get(id ?? "") ?? id);
    const stream = commits.flatMap(([message, files], index) => [
      `commit refs/heads/${branch}\nmark ${mark}\ncommitter Atlas <atlas@remit.invalid> ${this.seconds + index} +0000\n`,
      data(message),
      index > 0 ? "" : `from ${from}\n${merge ? `merge ${merge}\n` : ""}`,
      ...Object.entries(files).map(([path, text]) =>
        text === null ? `D ${path}\n` : `M 100644 inline ${path}\n${data(text)}`,
      ),
      "\n",
    ]);
    this.seconds += 2000;
    this.git.stdin.write(`${stream.join("")}get-mark ${mark}\n`);
    const { value: id } = await this.replies.next();
    this.marks.set(id, mark);
    return id;
  }
}
