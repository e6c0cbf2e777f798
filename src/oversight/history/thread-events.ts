import type { Answer } from "../../authority/answers/answers.ts";
import { USES } from "../../authority/answers/use.ts";
import { copyLineOf } from "../../authority/keys/proof.ts";
import type { Post, Thread } from "../../forge/forge.ts";
import { LEASES } from "../../loop/leases.ts";
import { MERGE_FAILURES } from "../../loop/merge-failures.ts";
import { MERGES } from "../../loop/merges.ts";
import { NO_CHANGES } from "../../loop/no-change-slot.ts";
import { REVERTS } from "../../loop/revert.ts";
import { closedBy } from "../../loop/task-text.ts";
import { VERDICTS, verdictsOn } from "../../loop/verdicts.ts";
import { Unusable } from "../../machine/errors.ts";
import type { MessageThread } from "../../messages/messages.ts";
import { quoted } from "../../text/screen.ts";
import { answersAbout } from "./answers.ts";
import type { AuditEvent, EventLog } from "./events.ts";
import { holdEvents } from "./hold-events.ts";

/** A task and its pull requests are one story, whichever is named. */
export async function threadEvents(log: EventLog, number: number): Promise<AuditEvent[]> {
  const { messages, channel } = log;
  const thread = await messages.forge.thread(number);
  if (!thread) throw new Unusable("no-such-thread", `There is no thread #${number}.`);
  const read = await messages.get(number);
  if (read) return messageEvents(log, read);

  const task = thread.kind === "pull" ? closedBy(thread).task : number;
  const claims = task === null ? [] : LEASES.history(channel.state.view(), task);
  const numbers = new Set([task ?? number, ...claims.flatMap(({ pull }) => pull ?? []), number]);
  const events: AuditEvent[] = [];
  for (const each of numbers) {
    const found = await messages.forge.thread(each);
    if (!found) continue;
    const { pull } = found;
    events.push(...(isCopy(log, found, found.title) ? [] : [opening(log, found)]), ...leaseEvents(log, each));
    if (pull)
      events.push(
        ...verdictEvents(log, each, pull.head),
        ...refusalEvents(log, each, pull.head),
        ...mergeEvents(log, each, pull.merged),
        ...revertEvents(log, each),
      );
    else events.push(...noChangeEvents(log, each), ...verdictEvents(log, each, `${each}`));
  }
  events.push(...holdEvents(log, numbers));
  return [...events, ...answersAbout(messages, numbers).flatMap((answer) => answerEvents(log, answer))];
}

/** Its story is its original's. */
function isCopy({ messages }: EventLog, post: Post, where: string | number): boolean {
  return copyLineOf(messages.judging.identity, post, where) !== null;
}

function messageEvents(log: EventLog, read: MessageThread): AuditEvent[] {
  const { thread, message, proof, quarantine, remarks, ignored, asked } = read;
  const asker = asked && asked.question.asker !== message.from ? ` for ${asked.question.asker}` : "";
  const sent = `sent #${thread.number}${asker}, ${quoted(thread.title)}${quarantine ? `, which is quarantined: ${quarantine}` : ""}`;
  const events = remarks
    .filter(
      ({ keyword, id }) =>
        keyword !== null && !thread.comments.some((it) => it.id === id && isCopy(log, it, thread.number)),
    )
    .map((remark) => ({
      ...log.at(remark.createdAt),
      who: remark.from ?? "nobody known",
      proof: remark.proof,
      allowedBy: [],
      did: `said ${remark.keyword}${ignored.has(remark) ? `, which does not count: ${ignored.get(remark)}` : ""}`,
    }));
  const sending = {
    ...log.at(thread.createdAt),
    who: message.from ?? "nobody known",
    did: sent,
    proof,
    allowedBy: [],
  };
  const outcome = asked?.recorded ? asked.outcome : null;
  return [
    ...(isCopy(log, thread, thread.title) ? [] : [sending]),
    ...(outcome?.kind === "answered" ? answerEvents(log, outcome.answer) : []),
    ...events,
  ];
}

/** The answer, and then its use if it has had one. */
export function answerEvents(log: EventLog, answer: Answer): AuditEvent[] {
  const { by, via, id, thread, action, proof, answered, signers } = answer;
  const { authority, state } = log.channel;
  const seal = authority.seals.findIndex(({ hash }) => hash === answer.seal) + 1;
  const did = `answered ${quoted(answer.answer)} to #${thread}, ${quoted(answer.question)}${action ? `, on ${action}` : ""}`;
  const all = [...new Set([by, ...signers])];
  const standing = [
    ...all.map((id) => `${id} is an approver.`),
    ...(via ? [`It was pressed on ${via}, and the manifest's pager signed it.`] : []),
  ];
  const given: AuditEvent = { time: answered, seal, who: all.join(", "), did, proof, allowedBy: standing };
  const [use] = state.view().versions(USES.path(answer));
  if (!use) return [given];
  const allowedBy = [`Decision ${id} (#${thread}), answered by ${signers.join(", ") || by} (${proof}).`];
  const used = `used the approval of ${action}`;
  return [given, { ...log.ofSlot(use), did: used, proof: "claimed", allowedBy }];
}

function opening(log: EventLog, { createdAt, author, number, title, kind }: Thread): AuditEvent {
  const did = `opened ${kind === "pull" ? "pull request" : "task"} #${number}, ${quoted(title)}`;
  return { ...log.at(createdAt), who: `the account ${author}`, did, proof: "claimed", allowedBy: [] };
}

function leaseEvents(log: EventLog, number: number): AuditEvent[] {
  const told = new Set<string>();
  return log.channel.state
    .view()
    .versions(LEASES.path(number))
    .flatMap((version): AuditEvent[] => {
      const lease = LEASES.read(version);
      if (!lease) return [];
      const { holder, role, run, generation, pull, reverts } = lease;
      const verb = pull === null ? "claim" : "submit";
      if (told.has(`${verb} ${generation}`)) return [];
      told.add(`${verb} ${generation}`);
      const { time, seal } = log.ofSlot(version);
      const what = pull === null ? `claimed #${number}` : `submitted #${number} as #${pull}`;
      const did = `${what}, as ${role}${run ? ` in the run ${run}` : ""}`;
      const allowedBy = reverts
        ? log.grounds(seal, holder, "task.close")
        : log.grounds(seal, holder, `loop.${verb}`, role);
      return [{ time, seal, who: holder, did, proof: "claimed", allowedBy }];
    });
}

function noChangeEvents(log: EventLog, number: number): AuditEvent[] {
  const versions = log.channel.state.view().versions(NO_CHANGES.path(number));
  return versions.flatMap((version): AuditEvent[] => {
    const said = NO_CHANGES.read(version);
    if (!said || said.confirmed) return [];
    const slot = log.ofSlot(version);
    const did = `said that #${number} needs no commit: ${quoted(said.text)}`;
    return [{ ...slot, did, proof: "claimed", allowedBy: log.grounds(slot.seal, slot.who, "loop.submit") }];
  });
}

function revertEvents(log: EventLog, pull: number): AuditEvent[] {
  const versions = log.channel.state.view().versions(REVERTS.path(pull));
  return versions.map((version) => {
    const slot = log.ofSlot(version);
    const did = `asked for #${pull} to be reverted, in #${REVERTS.read(version)?.task}`;
    return { ...slot, did, proof: "claimed", allowedBy: log.grounds(slot.seal, slot.who, "task.close") };
  });
}

function verdictEvents(log: EventLog, number: number, branch: string): AuditEvent[] {
  const { channel } = log;
  const versions = channel.state.view().versions(VERDICTS.path(branch));
  // Each verdict is judged by the keys of its own time.
  return versions.flatMap((version) => {
    const { seal } = log.ofSlot(version);
    const authority = log.past(seal) ?? channel.authority;
    return verdictsOn({ manifest: authority.manifest, authority }, { versions: () => [version] }, branch)
      .filter((verdict) => verdict.pull === number)
      .map(({ time, by, colour, commit, proof }) => {
        const did = `found #${number} ${colour} at ${commit.slice(0, 12)}`;
        const allowedBy = log.grounds(seal, by, "loop.review", "reviewer");
        return { time, seal, who: by, proof, did, allowedBy };
      });
  });
}

/** A branch's name may be used again, so only the commits that were reviewed for this pull request count. */
function refusalEvents(log: EventLog, number: number, branch: string): AuditEvent[] {
  const view = log.channel.state.view();
  const reviewed = VERDICTS.history(view, branch).flatMap(({ pull, commit }) =>
    pull === number ? commit : [],
  );
  return view.versions(MERGE_FAILURES.path(branch)).flatMap((version): AuditEvent[] => {
    const failure = MERGE_FAILURES.read(version);
    if (!failure || failure.underWay || !reviewed.includes(failure.commit)) return [];
    const slot = log.ofSlot(version);
    const did = `did not merge #${number} at ${failure.commit.slice(0, 12)}: ${failure.why}`;
    return [{ ...slot, did, proof: "claimed", allowedBy: log.grounds(slot.seal, slot.who, "loop.merge") }];
  });
}

function mergeEvents(log: EventLog, number: number, merged: boolean): AuditEvent[] {
  const { state, host } = log.channel;
  const [version] = state.view().versions(MERGES.path(number));
  const file = MERGES.read(version);
  if (version && file) {
    const slot = log.ofSlot(version);
    const did = `recorded the merge of #${number} at ${file.commit.slice(0, 12)}, as ${file.as.slice(0, 12)}`;
    const allowedBy = log.grounds(slot.seal, slot.who, "loop.merge");
    return [{ ...slot, did, proof: "claimed", allowedBy }];
  }
  if (!merged) return [];
  const now = log.at(host.now().toISOString());
  const allowedBy = ["Nothing: the gate has no record of it."];
  return [{ ...now, who: "nobody known", proof: "claimed", did: `has merged #${number}`, allowedBy }];
}
