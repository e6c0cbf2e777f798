import * as v from "valibot";
import { findParticipant } from "../channel/manifest.ts";
import type { Check, PullBranches, Thread } from "../forge/forge.ts";
import { differencesBetween } from "../git/history.ts";
import { mergedTree } from "../git/merge.ts";
import { type SlotView, slotPath } from "../git/slots.ts";
import { NotYet, Unusable } from "../machine/errors.ts";
import type { Desk } from "./board.ts";
import { holdOn, ownersOf } from "./catalogue.ts";
import { historyOf, type Lease } from "./leases.ts";
import { isProtected } from "./paths.ts";
import { type Matter, type Sanction, sanctionOf } from "./sanctions.ts";
import { HOUR } from "./settings.ts";
import { Commit, recordsIn, Time } from "./slot-file.ts";
import { closedBy } from "./task-text.ts";
import { type Standing, standingsOf, verdictsOn } from "./verdicts.ts";

/** What a merger ran into that nobody can work out without trying: a failed test, or the forge's refusal. */
const Setback = v.object({
  format: v.literal(1),
  commit: Commit,
  base: Commit,
  time: Time,
  cause: v.picklist(["test", "forge"]),
  why: v.string(),
});
export type Setback = v.InferOutput<typeof Setback>;

/** All that the rules for a pull request depend on, at its head. */
export interface Dossier extends Omit<PullBranches, "merged"> {
  number: number;
  state: "open" | "closed" | "merged";
  commit: string;
  /** The default branch and its head. */
  target: { branch: string; commit: string };
  hold: string | null;
  closes: { task: number | null; all: number[] };
  authors: string[];
  /** At every commit, oldest first. */
  verdicts: Standing[];
  conflict: boolean;
  protectedPaths: string[];
  permission: Matter & { sanction: Sanction };
  /** Null if they were not read, since nothing approves the head. */
  checks: Check[] | null;
  setback: Setback | null;
}

export function setbackPath(branch: string): string {
  return slotPath("setbacks", branch);
}

/** Reads the pull request afresh, as a gate must. */
export async function readDossier(desk: Desk, number: number): Promise<Dossier> {
  const thread = await desk.forge.thread(number);
  if (!thread?.pull) throw new Unusable("no-such-pull", `#${number} is not a pull request. See remit next.`);
  const [dossier] = await dossiersOf(desk, [thread]);
  if (!dossier) throw new NotYet("no-such-pull", `The forge does not show #${number} yet. Try again.`);
  return { ...dossier, checks: dossier.checks ?? (await desk.forge.checks(dossier.commit)) };
}

/** Those of the open pull requests. One may turn out to have ended. */
export function openDossiers(desk: Desk): Promise<Dossier[]> {
  return dossiersOf(
    desk,
    desk.board.pulls.flatMap((number) => desk.threads.get(number) ?? []),
  );
}

/** Heads come from git, in one exchange. The forge is asked only where git has none to give. */
async function dossiersOf(desk: Desk, threads: Thread[]): Promise<Dossier[]> {
  const { channel, forge, board } = desk;
  const { repository, branches, defaultBranch } = channel;
  if (threads.length === 0) return [];
  await branches.read([
    defaultBranch,
    ...threads.flatMap(({ pull }) => (pull && !pull.fork ? pull.head : [])),
  ]);
  const target = { branch: defaultBranch, commit: branches.head(defaultBranch) ?? "" };
  const view = channel.state.view();

  const dossiers: Dossier[] = [];
  for (const thread of threads) {
    if (!thread.pull) continue;
    const {
      number,
      pull: { merged: _, ...sides },
    } = thread;
    const tip = thread.state === "open" && !sides.fork ? branches.head(sides.head) : null;
    const names = tip ? repository.git(["log", "--format=%an", `${target.commit}..${tip}`]) : null;
    const standing = tip && names ? { state: "open" as const, commit: tip } : await forge.pull(number);
    if (!standing) continue;
    const { state, commit } = standing;
    const tree = commit === tip ? mergedTree(repository, target.commit, commit) : target.commit;
    const [from, to] = tree ? [target.commit, tree] : [repository.mergeBase(target.commit, commit), commit];
    const changed = differencesBetween(repository, from, to).map(({ path }) => path);
    const closes = closedBy(thread);
    const task = closes.task === null ? null : desk.threads.get(closes.task);
    const verdicts = standingsOf(verdictsOn(channel, view, sides.head), (matter) =>
      sanctionOf(channel, matter),
    );
    const protectedPaths = changed.filter((path) => isProtected(channel, path));
    const matter = {
      id: `merge-${number}-${commit.slice(0, 12)}`,
      action: `loop.protected:${number}@${commit}`,
    };
    const approved = verdicts.some((verdict) => verdict.approves && verdict.commit === commit);
    const setback = recordsIn(Setback, view.versions(setbackPath(sides.head))).at(-1);
    const recent = setback && Date.parse(board.now) - Date.parse(setback.time) < HOUR;
    dossiers.push({
      ...{ ...sides, number, state, commit, target, closes, verdicts, protectedPaths },
      hold: holdOn(thread, board.settings.labels) ?? (task && holdOn(task, board.settings.labels)) ?? null,
      authors: authorsOf(desk, view, thread, closes.all, names?.split("\n") ?? []),
      conflict: tree === null,
      permission: {
        ...matter,
        sanction: protectedPaths.length > 0 ? sanctionOf(channel, matter) : "unanswered",
      },
      checks: approved ? await forge.checks(commit) : null,
      setback: recent && setback.commit === commit && setback.base === target.commit ? setback : null,
    });
  }
  return dossiers;
}

/** All who held its claim or fixed it, whoever opened it, and any agent whose name is on its commits. */
function authorsOf(
  { board: { manifest } }: Desk,
  view: SlotView,
  thread: Thread,
  tasks: number[],
  names: string[],
): string[] {
  const claims = tasks.flatMap((task) => historyOf(view, task));
  const pulls = new Set([thread.number, ...claims.flatMap(({ pull }) => pull ?? [])]);
  const fixes = [...pulls].flatMap((pull) => historyOf(view, pull)).filter(({ role }) => role === "fixer");
  const openers = manifest.identity === "distinct" ? ownersOf(manifest, thread.author) : [];
  // Agents often commit under their owner's name, so a person's proves nothing.
  const named = [...new Set(names)]
    .flatMap((name) => findParticipant(manifest, name) ?? [])
    .filter(({ kind }) => kind === "agent");
  const holders = [...claims, ...fixes].map(({ holder }: Lease) => holder);
  return [...new Set([...holders, ...[...openers, ...named].map(({ id }) => id)])];
}
