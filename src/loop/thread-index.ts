import { isAccountOf } from "../authority/keys/proof.ts";
import { findParticipant, type Manifest, type Participant } from "../channel/manifest/manifest.ts";
import { looksLikeMessage } from "../channel/message/parse.ts";
import { COMMITTEE_TITLE, STAGE_TITLE } from "../channel/message/types.ts";
import type { IndexEntry, Neighbours, Thread, ThreadIndex } from "../forge/forge.ts";
import { FORGES } from "../forge/registry.ts";
import { sha256 } from "../machine/digest.ts";
import type { Lease } from "./leases.ts";
import {
  AS_PARENT,
  asPart,
  endOf,
  type Outline,
  partStateOf,
  type Relations,
  relationsOf,
} from "./relations/outline.ts";
import { numbersAmong, type Place, placeOf } from "./relations/place.ts";
import { homeOf } from "./relations/references.ts";
import type { Settings } from "./settings.ts";
import { closedBy, pathsIn, planMarkIn } from "./task-text.ts";

/** Raise it with any change to how a task is read or filed. */
const EDITION = 18;
const UNRANKED = 10;
const NEVER_WORK = ["wontfix", "duplicate", "question"];
const MOST_RECALLED = 100;
const COMMAND = /\b(CLAIM|RELEASE|SUBMIT|REVIEW)\b/;

export const INDEX_KEYS = {
  /** Open tasks, in the order in which they are handed out. The summary is a `Task`. */
  tasks: "tasks",
  /** Open pull requests, but for those of proposals and seals. The summary is the task that each closes. */
  pulls: "pulls",
  /** Open threads that are no tasks. */
  others: "others",
  /** Every thread, from the highest number. */
  all: "all",
  /** Open tasks and pull requests that may have a command among their comments. */
  commanded: "commanded",
  /** Open tasks that may be ready or not, by what the slots say or by a thread that has yet to be seen. */
  doubtful: "doubtful",
  /** Open tasks that a label holds back, or that a person has to clear. */
  stopped: "stopped",
  /** Open tasks that are ready unless a claim has reserved their paths. */
  reserving: "reserving",
  /** Open tasks that wait for themselves or for a later thread. The first of any cycle is one of them. */
  forward: "forward",
  /** Open tasks whose label or assignee the janitor may have to take off. */
  untidy: "untidy",
  /** Open parents whose last part has closed. */
  ending: "ending",
  /** Open tasks that depend on threads which the mirror lacks. The summary is an `Unread`. */
  unread: "unread",
  /** Open issues that would be tasks if they had the manifest's `task_label`. */
  unchosen: "unchosen",
} as const;

/** The key of the open tasks that have this title. */
export function titleKey(title: string): string {
  return `titled ${title}`;
}

/** The key of the open tasks that have this one above them. */
export function belowKey(parent: number): string {
  return `below ${parent}`;
}

/** The key of the tasks, open or closed, whose `PlanMark` has this for its plan or its item. */
export function plannedKey(key: string): string {
  return `planned ${key}`;
}

export interface Unread {
  numbers: number[];
  /** For a parent of which no part is known: when it was opened. */
  since?: string;
}

/** What planning needs of an open task. Thousands are read at once, so what is empty is left out. */
export interface Task extends Place {
  number: number;
  title: string;
  /** The label that holds it back. */
  hold?: string;
  /** It has the label of a claim, or an assignee. */
  marked?: { assignees: string[] };
  /** That label only stands for blockers of its own, so the janitor lifts it once those have closed. */
  lifts?: true;
  paths?: string[];
  /** The digest of its text, if no participant wrote it. */
  stranger?: string;
  /** It calls itself a stage of a pipeline. */
  stage?: true;
}

export function taskIndex(manifest: Manifest, { labels }: Settings): ThreadIndex<Outline> {
  const { forge, repository, loop, participants } = manifest;
  const accounts = participants.map(({ id, login }) => [id, login]);
  const read = new WeakMap<Thread, Relations>();
  const relationsIn = (thread: Thread): Relations => {
    const relations = read.get(thread) ?? relationsOf(thread, homeOf(manifest, thread.url));
    read.set(thread, relations);
    return relations;
  };
  /** What nobody has admitted can make itself wait, but no other task. Only a writer can set the forge's links. */
  const isUnvetted = (thread: Thread): boolean =>
    isStranger(manifest, thread.author) || hasLabel(thread, labels.proposed);

  function outlineOf(thread: Thread): Outline {
    const state = endOf(thread);
    if (!isTask(thread)) return { state, kind: thread.pull ? "pull" : "message" };
    const { parent, blockedBy } = relationsIn(thread);
    const kind = whyNoWork(manifest, thread) === null ? "task" : "issue";
    const open = state === "open" && { blockedBy, hold: holdOn(thread, labels), prio: prioOf(thread) };
    return { state, kind, parent: parent ?? undefined, ...open };
  }

  function placed(thread: Thread, around: Neighbours<Outline>): IndexEntry[] {
    const [outline, relations] = [outlineOf(thread), relationsIn(thread)];
    const lacking = new Set<number>();
    const noting = (number: number): Outline | null => {
      const other = around.outlineOf(number);
      if (!other) lacking.add(number);
      return other;
    };
    const isParent = hasLabel(thread, labels.parent);
    const place = placeOf({ thread, outline, relations, isParent }, { ...around, outlineOf: noting });
    const lifts = outline.hold === labels.blocked && relations.blockedBy.length > 0;
    const task: Task = { ...taskOf(manifest, labels, thread), ...place, ...(lifts && { lifts }) };
    const isBare = isParent && place.parts?.length === 0;
    const unread: Unread = {
      numbers: [...lacking].slice(0, MOST_RECALLED),
      ...(isBare && { since: thread.createdAt }),
    };
    const mayLack = FORGES[forge].hosted && (lacking.size > 0 || isBare);
    const isAhead = [...lacking].some((number) => around.stateOf(number) === "ahead");
    return [
      ...fileTask(task, isAhead || task.hold === labels.proposed),
      ...(mayLack ? [{ indexKey: INDEX_KEYS.unread, rank: 0, summary: unread }] : []),
    ];
  }

  return {
    name: "tasks",
    version: sha256(JSON.stringify([EDITION, forge, repository, accounts, labels, loop.taskLabel])),
    outlineOf,
    mentionsIn(thread) {
      if (!isTask(thread)) return [];
      const { parent = null, parts = [] } = (isUnvetted(thread) ? thread.links : relationsIn(thread)) ?? {};
      const state = endOf(thread);
      return [
        ...(parent === null ? [] : [{ number: parent, as: asPart(partStateOf(outlineOf(thread))) }]),
        ...(state === "done" ? [] : numbersAmong(parts).map((number) => ({ number, as: AS_PARENT }))),
      ];
    },
    entriesOf(thread, around) {
      const { number } = thread;
      const entries: IndexEntry[] = [{ indexKey: INDEX_KEYS.all, rank: -number }];
      const mark = planMarkIn(thread.body);
      if (mark && isTask(thread) && !isUnvetted(thread))
        entries.push(...unranked([mark.plan, mark.item].map(plannedKey)));
      if (thread.state === "closed") return entries;
      const isIssue = isTask(thread);
      const isWork = isIssue && whyNoWork(manifest, thread) === null;
      const isPull = thread.kind === "pull" && !isOutsideLoop(thread);
      const keys = [
        !isWork && INDEX_KEYS.others,
        !isWork && isIssue && !neverWork(thread) && INDEX_KEYS.unchosen,
        (isIssue || isPull) && thread.comments.some(({ body }) => COMMAND.test(body)) && INDEX_KEYS.commanded,
      ];
      return [
        ...entries,
        ...(isWork ? placed(thread, around) : []),
        ...(isPull ? [{ indexKey: INDEX_KEYS.pulls, rank: 0, summary: closedBy(thread).task }] : []),
        ...unranked(keys),
      ];
    },
  };
}

/**
 * Apart from the doubtful, the reserving and the claimed, all tasks of one kind must be ready together or
 * wait together under `obstacleTo`, since one of them is counted for the rest.
 */
function fileTask(task: Task, isDoubtful: boolean): IndexEntry[] {
  const { number, prio = UNRANKED, waitsFor = [], parts, snag, above = [] } = task;
  const held = Boolean(task.stage || task.hold || parts || snag) || waitsFor.length > 0;
  const keys = [
    (isDoubtful || task.ending || (!held && (task.stranger || task.marked))) && INDEX_KEYS.doubtful,
    (task.hold || snag?.remedy) && INDEX_KEYS.stopped,
    !held && task.paths && INDEX_KEYS.reserving,
    [...waitsFor, ...(parts ?? [])].some((other) => other >= number) && INDEX_KEYS.forward,
    (task.marked || (task.lifts && waitsFor.length === 0)) && INDEX_KEYS.untidy,
    task.ending && INDEX_KEYS.ending,
    titleKey(task.title),
    ...above.map(belowKey),
  ];
  return [
    { indexKey: INDEX_KEYS.tasks, rank: prio, summary: task, kind: held ? "held" : "free" },
    ...unranked(keys),
  ];
}

function unranked(keys: (string | false | undefined)[]): IndexEntry[] {
  return keys.flatMap((indexKey) => (indexKey ? [{ indexKey, rank: 0 }] : []));
}

/** Why agents do not take an issue, or null if they do. A pipeline's stage is its owner's whatever its labels. */
export function whyNoWork({ loop: { taskLabel } }: Manifest, thread: Thread): string | null {
  if (thread.title.startsWith(STAGE_TITLE)) return null;
  const never = neverWork(thread);
  if (never) return `it has the label ${never}`;
  return taskLabel === null || hasLabel(thread, taskLabel) ? null : `it lacks the label ${taskLabel}`;
}

export function neverWork(thread: Thread): string | undefined {
  return NEVER_WORK.find((name) => hasLabel(thread, name));
}

/** An issue that is no message or debate. Whether agents take it is for `whyNoWork` to say. */
export function isTask(thread: Thread): boolean {
  return thread.kind === "issue" && !thread.title.startsWith(COMMITTEE_TITLE) && !looksLikeMessage(thread);
}

/** The loop has no part in the pull request of a proposal or a seal, or in one of records, which the sweep merges. */
export function isOutsideLoop(thread: Thread): boolean {
  return /^(proposal|seal|remit-records)\//.test(thread.pull?.head ?? "") && closedBy(thread).task === null;
}

export function hasLabel({ labels }: Thread, name: string): boolean {
  return labels.some((label) => label.toLowerCase() === name.toLowerCase());
}

export function holdOn(
  thread: Thread,
  { human, blocked, deferred, proposed }: Settings["labels"],
): string | undefined {
  return [human, deferred, proposed, blocked].find((name) => hasLabel(thread, name)) ?? neverWork(thread);
}

/** Null on a hosted forge, for a participant whose account the manifest does not name. */
function loginOf({ forge }: Manifest, { id, login }: Participant): string | null {
  return login ?? (FORGES[forge].hasAccounts ? null : id);
}

/** The accounts that the holders of these leases are assigned as, in lower case. */
export function loginsOf(manifest: Manifest, leases: Pick<Lease, "holder">[]): string[] {
  return leases
    .flatMap(({ holder }) => findParticipant(manifest, holder) ?? [])
    .flatMap((holder) => loginOf(manifest, holder)?.toLowerCase() ?? []);
}

export function ownersOf(manifest: Manifest, account: string): Participant[] {
  return manifest.participants.filter((each) =>
    isAccountOf(loginOf(manifest, each), account, FORGES[manifest.forge].hasAccounts),
  );
}

/** A manifest that names no account leaves it to the repository's access list, which is then private. */
export function isStranger(manifest: Manifest, account: string): boolean {
  return manifest.participants.some(({ login }) => login) && ownersOf(manifest, account).length === 0;
}

export function prioOf({ labels }: Pick<Thread, "labels">): number | undefined {
  const ranks = labels.flatMap((label) => /^prio:p(\d)$/i.exec(label)?.[1] ?? []).map(Number);
  return ranks.length > 0 ? Math.min(...ranks) : undefined;
}

/** What it says of itself, without its place among the others. */
export function taskOf(manifest: Manifest, labels: Settings["labels"], thread: Thread): Task {
  const { number, title, body, author, assignees } = thread;
  const [hold, paths] = [holdOn(thread, labels), pathsIn(body)];
  return {
    number,
    title,
    ...(hold && { hold }),
    ...((assignees.length > 0 || hasLabel(thread, labels.claimed)) && { marked: { assignees } }),
    ...(paths.length > 0 && { paths }),
    ...(title.startsWith(STAGE_TITLE) && { stage: true }),
    ...(isStranger(manifest, author) && { stranger: sha256(JSON.stringify([title, body])) }),
  };
}
