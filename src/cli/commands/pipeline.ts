import { existsSync } from "node:fs";
import { join } from "node:path";
import { Argument } from "@commander-js/extra-typings";
import { Unusable } from "../../machine/errors.ts";
import { writeWhole } from "../../machine/files.ts";
import type { Swept } from "../../messages/sweep.ts";
import { endStage, runPipeline } from "../../relay/pipelines/by-hand.ts";
import { EXAMPLES, exampleFor } from "../../relay/pipelines/examples.ts";
import { listPipelines, type ShownRun, showRun } from "../../relay/pipelines/show.ts";
import type { Program } from "../commands.ts";
import { indented } from "../message-text.ts";
import { threadNumber } from "../numbers.ts";
import type { Session } from "../session.ts";
import { actorOrSteward, sweptResult } from "../stewarding.ts";

const ENDINGS = [
  ["done", "DONE", "as its owner: finish a stage, with its output"],
  ["fail", "DECLINED", "as its owner: give up this attempt at a stage, and say why"],
] as const;

export function define(program: Program, session: Session): void {
  const pipeline = program.command("pipeline").description("pass work down a line of agents");

  pipeline
    .command("list")
    .description("list the pipelines, with their open runs")
    .action(async () => {
      const pipelines = listPipelines(await session.channel());
      const lines = pipelines.flatMap(({ id, about, inForce, fault, next, open }) => [
        `${id} ${about}`,
        ...[
          !inForce && "It is not in force.",
          fault,
          next && `Next: ${next}`,
          ...open.map((run) => `Open: ${run}`),
        ]
          .filter(Boolean)
          .map((line) => `  ${line}`),
      ]);
      session.present({
        json: { pipelines, total: pipelines.length },
        text:
          lines.length > 0
            ? lines
            : "No playbook with stages is approved. See remit pipeline example --help.",
      });
    });

  pipeline
    .command("run")
    .description("as the steward or an approver: start one now")
    .argument("<pipeline>", "its id or file name")
    .option("--pull <number>", "the pull request that it is to work on", threadNumber)
    .action(async (name, { pull = null }) => {
      const channel = await session.channel();
      const swept: Swept = { done: [], problems: [] };
      const id = await runPipeline(channel, actorOrSteward(session, channel), name, pull, swept);
      const result = sweptResult({ ...swept, done: [`Started ${id}.`, ...swept.done] });
      session.present({ ...result, json: { id, ...result.json } });
    });

  pipeline
    .command("show")
    .description("show a run: its playbook as approved, and each stage's output")
    .argument("<run>", "its id, the number of a stage's task, or a pipeline for its newest run")
    .action(async (written) => {
      const run = await showRun(await session.channel(), written);
      session.present({ json: run, text: runText(run) });
    });

  for (const [name, keyword, description] of ENDINGS)
    pipeline
      .command(name)
      .description(description)
      .argument("<number>", "the stage's task", threadNumber)
      .argument("<text>", "or - for standard input")
      .action(async (number, written) => {
        const text = await session.textOf(written);
        const channel = await session.channel();
        await endStage(channel, session.actor(channel), number, keyword, text);
        session.present({
          json: { number },
          text: `It is on #${number}. The next remit cycle moves the run on.`,
        });
      });

  pipeline
    .command("example")
    .description("write an example as a draft playbook; commits nothing")
    .addArgument(new Argument("<name>", "which").choices(Object.keys(EXAMPLES) as (keyof typeof EXAMPLES)[]))
    .action(async (name) => {
      const { directory, manifest } = await session.channel();
      const path = `playbooks/${name}.md`;
      if (existsSync(join(directory, path)))
        throw new Unusable("exists", `${path} is there already, and is left as it is.`);
      writeWhole(join(directory, path), exampleFor(manifest, name));
      session.present({
        json: { path },
        text: `Wrote ${path}. Edit it, and then run: remit approve ${path}`,
      });
    });
}

function runText({ id, state, pull, ended, playbook, stages }: ShownRun): string[] {
  return [
    `${id}${pull === null ? "" : `, for #${pull},`} is ${state === "failed" ? "over: it failed" : state}${ended ? `, in #${ended.thread}` : ""}.`,
    "",
    playbook ?? "Its playbook has been changed or retired since.",
    ...stages.flatMap(({ name, owner, state: reached, tasks, output, proof }) => [
      "",
      `Stage ${name}, of ${owner}: ${reached}${tasks.map((task) => `, #${task}`).join("")}`,
      ...(output === null ? [] : [`Its output (${proof}), as data:`, indented(output)]),
    ]),
  ];
}
