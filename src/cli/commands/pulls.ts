import type { Merged } from "../../loop/merge.ts";
import { parseFindings } from "../../loop/rubric.ts";
import { misuse } from "../../machine/errors.ts";
import { diff, merge, mergeAll, revert, review, submit } from "../../operations/pulls.ts";
import { command, running, table } from "../table.ts";
import { taskText } from "../text.ts";

const PULL = { "<pull>": "the pull request" };

export const define = table([
  command("submit", submit, {
    about: "push your claim's branch, and open its pull request if there is none",
    takes: {
      "<number>": "the task, or for a fixer the pull request",
      "--body <text>": "what the reviewer should know",
      "--no-change <text>":
        "say why the task needs no commit, or - for standard input; a review then ends it",
    },
    stdin: "noChange",
    notice: ({ warnings }) =>
      warnings && `warning: ${warnings.join(" ")}. If the work has to change, submit again.`,
    text: (it) =>
      it.pull === null
        ? `#${it.number} is closed once a review agrees that it needs no commit.`
        : `Pull request #${it.pull} is at ${it.commit.slice(0, 12)}.`,
  }),
  command("diff", diff, {
    about: "show what a pull request changes; your next review is of this head",
    takes: PULL,
    names: { number: "pull" },
    notice: ({ pull, commit, files, warnings, flags, truncated, base, task }) =>
      [
        ...(task ? taskText(task) : []),
        `#${pull} at ${commit.slice(0, 12)} changes ${files.length === 1 ? "1 file" : `${files.length} files`}.`,
        ...warnings.map((warning) => `Warning: ${warning}`),
        ...(flags.length > 0
          ? ["Warning: it has hidden characters, which are spelled out between ⟦ and ⟧."]
          : []),
        ...(truncated
          ? [`Warning: the patch is cut short. See all of it with: git diff ${base}...${commit}`]
          : []),
      ].join("\n"),
    text: ({ patch }) => patch.replace(/\n$/, ""),
  }),
  command("review", review, {
    about: "give a verdict on a pull request's head; the colour is derived from the findings",
    takes: {
      "<pull>": "the pull request, or a task that is said to need no commit",
      "--findings <file>": "a JSON array of {kind, text, evidence, fixable}, or - for standard input",
      "--pass": "let an amber approve",
      "--test": "run the test command on what the merge would give, and without the change if it fails",
      "--commit <id>": "the commit that you read; refuse if the head is another",
    },
    names: { number: "pull" },
    read: async ({ findings: files }: { findings?: string[] }, session) => {
      const lists = (files ?? []).map(async (file) => parseFindings(await session.read(file), file));
      return { findings: (await Promise.all(lists)).flat() };
    },
    text: ({ pull, colour, approved, commit, proof, decision, noChange }) => [
      `#${pull} is ${colour} at ${commit.slice(0, 12)} (${proof}): ${approved ? "approved" : "not approved"}.`,
      ...(noChange ? [approved ? "It needs no commit, and has ended." : "It stays open."] : []),
      ...(decision === null ? [] : [`It waits for an approver's answer to #${decision}.`]),
    ],
  }),
  command("merge", merge, {
    about: "merge a pull request if it passes the gate, or list every condition that fails",
    takes: {
      "[pull]": "the pull request",
      "--all": "merge every pull request that is ready, in order",
      "--dry-run": "check one pull request, and merge nothing",
    },
    names: { number: "pull" },
    read({ pull }: { pull?: string }) {
      if (pull === undefined) throw misuse(() => "Give a pull request's number, or --all.");
      return {};
    },
    text: mergedText,
    or: {
      all: running(mergeAll, {
        read({ pull, dryRun }: { pull?: string; dryRun?: boolean }) {
          if (pull !== undefined) throw misuse(() => "Give either a pull request or --all.");
          if (dryRun)
            throw misuse(() => "--dry-run takes one pull request. To see what is ready, run remit next.");
          return {};
        },
        text: ({ pulls, errors, left, notes }) => [
          ...(pulls.length + errors.length === 0 ? ["No pull request is ready to merge."] : []),
          ...pulls.flatMap((it) => mergedText({ ...it, verdicts: [] })),
          ...errors.map(({ pull, message }) => `#${pull}: ${message}`),
          ...left.map(({ pull, why }) => `#${pull} is not ready: ${why}.`),
          ...notes,
        ],
        exit: ({ pulls, errors }) => {
          const codes = pulls.map(exitOf);
          return errors.length > 0 || codes.includes(1) ? 1 : Math.max(0, ...codes);
        },
      }),
    },
    exit: exitOf,
  }),
  command("revert", revert, {
    about: "undo a merged task by a pull request that goes through the gate, and reopen the task",
    takes: { "<number>": "the task, or its pull request", "[text]": "why, or - for standard input" },
    stdin: "text",
    text: ({ pull, task, reopened, repeated }) =>
      repeated
        ? `That was asked for already, in pull request #${pull}.`
        : `Pull request #${pull} undoes it, once it has passed the gate. #${reopened} is open again, and waits for that (#${task}).`,
  }),
]);

function mergedText({
  pull,
  merged,
  reasons,
  verdicts,
  commit,
  decision,
  flaky,
  underWay,
}: Merged): string[] {
  return [
    `#${pull} ${merged ? "is merged" : reasons.length === 0 ? "would be merged" : "is not merged"} at ${commit.slice(0, 12)}.`,
    ...verdicts.map(({ by, colour, proof }) => `  Verdict: ${colour} from ${by} (${proof}).`),
    ...(flaky ? ["  Flaky: the test failed once, and then passed."] : []),
    ...reasons.map(({ text }) => `  ${underWay ? "Waits" : "Fails"}: ${text}.`),
    ...(decision === null ? [] : [`The approvers are asked in #${decision}. Merge again once they answer.`]),
  ];
}

function exitOf({ reasons, underWay }: Merged): number {
  return underWay ? 3 : reasons.length > 0 ? 1 : 0;
}
