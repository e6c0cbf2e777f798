import * as v from "valibot";
import type { Answer } from "../../authority/answers.ts";
import { usePath } from "../../authority/use.ts";
import type { Thread } from "../../forge/forge.ts";
import { Lease, leasePath } from "../../loop/leases.ts";
import { mergePath } from "../../loop/merge.ts";
import { recordsIn } from "../../loop/slot-file.ts";
import { closedBy } from "../../loop/task-text.ts";
import { verdictPath, verdictsOn } from "../../loop/verdicts.ts";
import { Unusable } from "../../machine/errors.ts";
import type { MessageThread } from "../../messages/messages.ts";
import { quoted } from "../../text/screen.ts";
import { answersAbout } from "./answers.ts";
import type { Chronicle, Deed } from "./deeds.ts";

/** A task and its pull requests are one story, whichever is named. */
export async function threadDeeds(chronicle: Chronicle, number: number): Promise<Deed[]> {
  const { messages, channel } = chronicle;
  const thread = await messages.forge.thread(number);
  if (!thread) throw new Unusable("no-such-thread", `There is no thread #${number}.`);
  const read = await messages.get(number);
  if (read) return messageDeeds(chronicle, read);

  const task = thread.kind === "pull" ? closedBy(thread).task : number;
  const claims = task === null ? [] : recordsIn(Lease, channel.state.view().versions(leasePath(task)));
  const numbers = new Set([task ?? number, ...claims.flatMap(({ pull }) => pull ?? []), number]);
  const deeds: Deed[] = [];
  for (const each of numbers) {
    const found = await messages.forge.thread(each);
    if (found)
      deeds.push(opening(chronicle, found), ...leaseDeeds(chronicle, each), ...pullDeeds(chronicle, found));
  }
  return [...deeds, ...answersAbout(messages, numbers).flatMap((answer) => answerDeeds(chronicle, answer))];
}

function messageDeeds(chronicle: Chronicle, read: MessageThread): Deed[] {
  const { thread, message, proof, quarantine, remarks, ignored, asked } = read;
  const sent = `sent #${thread.number}, ${quoted(thread.title)}${quarantine ? `, which is quarantined: ${quarantine}` : ""}`;
  const deeds = remarks
    .filter(({ keyword }) => keyword !== null)
    .map((remark) => ({
      ...{
        ...chronicle.at(remark.createdAt),
        who: remark.from ?? "nobody known",
        proof: remark.proof,
        allowedBy: [],
      },
      did: `said ${remark.keyword}${ignored.has(remark) ? `, which does not count: ${ignored.get(remark)}` : ""}`,
    }));
  const outcome = asked?.recorded ? asked.outcome : null;
  return [
    {
      ...chronicle.at(thread.createdAt),
      who: message.from ?? "nobody known",
      did: sent,
      proof,
      allowedBy: [],
    },
    ...(outcome?.kind === "answered" ? answerDeeds(chronicle, outcome.answer) : []),
    ...deeds,
  ];
}

function answerDeeds(chronicle: Chronicle, answer: Answer): Deed[] {
  const { by, via, id, thread, action, proof, answered, signers } = answer;
  const { authority, state } = chronicle.channel;
  const seal = authority.seals.findIndex(({ hash }) => hash === answer.seal) + 1;
  const did = `answered ${quoted(answer.answer)} to #${thread}, ${quoted(answer.question)}${action ? `, on ${action}` : ""}`;
  const standing = [
    `${by} is an approver.`,
    ...(via ? [`It was pressed on ${via}, and the manifest's pager signed it.`] : []),
  ];
  const [use] = state.view().versions(usePath(answer));
  const allowedBy = [`Decision ${id} (#${thread}), answered by ${signers.join(", ") || by} (${proof}).`];
  return [
    { time: answered, seal, who: by, did, proof, allowedBy: standing },
    ...(use
      ? [
          {
            ...chronicle.ofSlot(use),
            did: `used the approval of ${action}`,
            proof: "claimed" as const,
            allowedBy,
          },
        ]
      : []),
  ];
}

function opening(chronicle: Chronicle, { createdAt, author, number, title, kind }: Thread): Deed {
  const did = `opened ${kind === "pull" ? "pull request" : "task"} #${number}, ${quoted(title)}`;
  return { ...chronicle.at(createdAt), who: `the account ${author}`, did, proof: "claimed", allowedBy: [] };
}

function leaseDeeds(chronicle: Chronicle, number: number): Deed[] {
  const told = new Set<string>();
  return chronicle.channel.state
    .view()
    .versions(leasePath(number))
    .flatMap((version) =>
      recordsIn(Lease, [version]).flatMap(({ holder, role, run, generation, pull }): Deed[] => {
        const verb = pull === null ? "claim" : "submit";
        if (told.has(`${verb} ${generation}`)) return [];
        told.add(`${verb} ${generation}`);
        const { time, seal } = chronicle.ofSlot(version);
        const what = pull === null ? `claimed #${number}` : `submitted #${number} as #${pull}`;
        const did = `${what}, as ${role}${run ? ` in the run ${run}` : ""}`;
        return [
          {
            time,
            seal,
            who: holder,
            did,
            proof: "claimed",
            allowedBy: chronicle.grounds(seal, holder, `loop.${verb}`, role),
          },
        ];
      }),
    );
}

function pullDeeds(chronicle: Chronicle, { number, pull }: Thread): Deed[] {
  if (!pull) return [];
  const { channel } = chronicle;
  const view = channel.state.view();
  // Each verdict is judged by the keys of its own time.
  const verdicts = view.versions(verdictPath(pull.head)).flatMap((version) => {
    const { seal } = chronicle.ofSlot(version);
    const authority = chronicle.past(seal) ?? channel.authority;
    return verdictsOn({ manifest: authority.manifest, authority }, { versions: () => [version] }, pull.head)
      .filter((verdict) => verdict.pull === number)
      .map(({ time, by, colour, commit, proof }) => ({
        ...{ time, seal, who: by, proof, did: `found #${number} ${colour} at ${commit.slice(0, 12)}` },
        allowedBy: chronicle.grounds(seal, by, "loop.review", "reviewer"),
      }));
  });
  const [merge] = view.versions(mergePath(number));
  const [file] = recordsIn(v.object({ commit: v.string(), as: v.string() }), merge ? [merge] : []);
  if (!merge || !file) {
    const outside = {
      ...chronicle.at(channel.host.now().toISOString()),
      who: "nobody known",
      proof: "claimed" as const,
    };
    return pull.merged
      ? [
          ...verdicts,
          { ...outside, did: `has merged #${number}`, allowedBy: ["Nothing: the gate has no record of it."] },
        ]
      : verdicts;
  }
  const slot = chronicle.ofSlot(merge);
  const did = `recorded the merge of #${number} at ${file.commit.slice(0, 12)}, as ${file.as.slice(0, 12)}`;
  return [
    ...verdicts,
    { ...slot, did, proof: "claimed", allowedBy: chronicle.grounds(slot.seal, slot.who, "loop.merge") },
  ];
}
