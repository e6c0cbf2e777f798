import { InvalidArgumentError } from "@commander-js/extra-typings";
import { readTasks } from "../../loop/listing.ts";
import type { Program } from "../commands.ts";
import { threadNumber, wholeNumber } from "../numbers.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  const task = program.command("task").description("file, list, read and admit tasks");
  task
    .command("add")
    .description("file a task")
    .argument("<title>", "what is to be done")
    .option("--body <text>", "the details, or - for standard input")
    .option("--done-when <text>", "what a reviewer will check")
    .option("--prio <0-9>", "0 goes first (default: after all that have one)", priority)
    .option("--blocked-by <number>", "a thread that must close first; repeat it for more", blockers)
    .option("--paths <glob...>", "what its claim reserves")
    .action(async (title, { body, ...draft }) => {
      const { addTask } = await import("../../loop/tasks.ts");
      const text = await session.textOf(body);
      const channel = await session.channel();
      const added = await addTask(channel, session.runner(channel), { ...draft, title, body: text });
      session.present({
        json: added,
        text: `${added.repeated ? "It is open already" : "Filed"} as #${added.number}.`,
      });
    });

  task
    .command("list")
    .description("list the open tasks, in the order in which they are handed out")
    .option("--ready", "only those that can be claimed now")
    .option("--limit <count>", "how many to list; 0 for all", wholeNumber, 50)
    .action(async ({ ready, limit }) => {
      const { tasks, total } = await readTasks(await session.channel(), { ready, limit });
      const lines = tasks.map(
        ({ number, prio, title, why }) =>
          `#${number}${prio === null ? "" : ` p${prio}`} ${title}${why ? ` (${why})` : ""}`,
      );
      session.present({
        json: { tasks, total },
        text: [...lines, `${tasks.length} of ${total} shown.`],
      });
    });

  task
    .command("show")
    .description("show a task or a pull request, with its comments and verdicts")
    .argument("<number>", "the thread", threadNumber)
    .action(async (number) => {
      const [{ showWork }, { workText }] = await Promise.all([
        import("../../loop/show.ts"),
        import("../message-text.ts"),
      ]);
      const shown = await showWork(await session.channel(), number);
      session.present({ json: shown, text: workText(shown) });
    });

  task
    .command("note")
    .description("comment on a task or a pull request")
    .argument("<number>", "the thread", threadNumber)
    .argument("<text>", "what to say, or - for standard input")
    .action(async (number, written) => {
      const text = await session.textOf(written);
      const channel = await session.channel();
      await (await import("../../loop/show.ts")).noteOn(channel, session.actor(channel), number, text);
      session.present({ json: { number }, text: `Noted on #${number}.` });
    });

  task
    .command("admit")
    .description("as an approver: let agents claim a stranger's issue, as it now reads")
    .argument("<number>", "the issue", threadNumber)
    .option("--yes", "sign without asking")
    .action(async (number, { yes }) => {
      const { admitTask } = await import("../../loop/tasks.ts");
      const channel = await session.channel();
      const signed = await admitTask(channel, session.actor(channel), number, (shown) =>
        session.confirm(shown, "Admit it?", yes),
      );
      session.present({
        json: { number, admitted: true },
        text: signed ? `#${number} is admitted, until its text changes.` : `#${number} needs no admitting.`,
      });
    });
}

function priority(written: string): number {
  if (/^p?\d$/i.test(written)) return Number(written.at(-1));
  throw new InvalidArgumentError("Give a digit from 0 to 9.");
}

function blockers(written: string, earlier: number[] = []): number[] {
  return [...earlier, ...written.split(",").map((each) => threadNumber(each.trim()))];
}
