import { requireParticipant } from "../../channel/manifest.ts";
import { ask, report } from "../../messages/ask.ts";
import { withdraw } from "../../messages/decisions.ts";
import { answerTo, waitForAnswer } from "../../messages/wait.ts";
import { parseTime } from "../../text/time.ts";
import type { Program } from "../commands.ts";
import { interval, milliseconds } from "../numbers.ts";
import type { Session } from "../session.ts";

export function define(program: Program, session: Session): void {
  program.hook("preSubcommand", (_, command) => {
    if (["answer", "wait"].includes(command.name())) program.setOptionValue("json", true);
  });

  program
    .command("ask")
    .description("ask an approver to decide")
    .argument("<id>", "a name for the decision, used once")
    .argument("<question>", "what is to be decided")
    .argument("[options...]", "2 to 4 answers to choose from")
    .option("--action <action[:target]>", "one action that an approval allows you, once")
    .option("--valid-for <duration>", "how long that approval lasts (default: 24h)")
    .option("--to <id...>", "which approvers (default: all)")
    .option("--recommend <text>", "what you would choose, and why")
    .option("--re <thread...>", "what it is about, such as the task that waits for it")
    .option("--due <date>", "YYYY-MM-DD")
    .option("--high", "put it first in the inbox")
    .option("--wait", "wait for the answer, and print it")
    .option("--timeout <seconds>", "with --wait: when to give up (default: an hour)", milliseconds)
    .option("--every <seconds>", "with --wait: how often to look", interval)
    .action(async (id, question, options, { to, re, recommend, wait, timeout, every, ...rest }) => {
      const channel = await session.channel();
      const asked = await ask(channel, session.actor(channel), {
        ...rest,
        id,
        question,
        options,
        recommendation: recommend,
        re: re?.map((cited) => cited.replace(/^\d+$/, "#$&")),
        to: to?.flatMap((list) => list.split(",")).map((name) => requireParticipant(channel.manifest, name)),
      });
      const text = `${asked.repeated ? "Already asked" : "Asked"} ${id} as #${asked.number}: ${asked.url}`;
      if (!wait) return session.present({ json: asked, text });
      session.host.notice(text);
      session.present({ json: { ...asked, ...(await waitForAnswer(channel, id, { timeout, every })) } });
    });

  program
    .command("answer")
    .description("print a decision's verified answer as JSON; exits 3 if there is none yet")
    .argument("<id>", "the decision")
    .option("--since <time>", "ignore an answer from more than a minute before this", parseTime)
    .action(async (id, { since }) => {
      session.present({ json: await answerTo(await session.channel(), id, since) });
    });

  program
    .command("wait")
    .description("wait for a decision's answer, and print it as JSON; exits 3 if none comes")
    .argument("<id>", "the decision")
    .option("--timeout <seconds>", "when to give up (default: an hour)", milliseconds)
    .option("--every <seconds>", "how often to look (default: 30, or 0.5 on the local forge)", interval)
    .option("--since <time>", "ignore an answer from more than a minute before this", parseTime)
    .action(async (id, waiting) => {
      session.present({ json: await waitForAnswer(await session.channel(), id, waiting) });
    });

  program
    .command("withdraw")
    .description("take back a decision that you asked for")
    .argument("<id>", "the decision")
    .option("--reason <text>", "why")
    .action(async (reference, { reason }) => {
      const channel = await session.channel();
      const { id, thread: number } = await withdraw(channel, session.actor(channel), reference, reason);
      session.present({ json: { id, number, state: "withdrawn" }, text: `Withdrew ${id} (#${number}).` });
    });

  program
    .command("report")
    .description("tell the approvers something that needs no answer")
    .argument("<text>", "the report, or - for standard input")
    .option("--title <phrase>", "default: its first line")
    .action(async (written, { title }) => {
      const text = await session.textOf(written);
      const channel = await session.channel();
      const { number, url } = await report(channel, session.actor(channel), text, { title });
      session.present({ json: { number, url }, text: `Sent #${number}: ${url}` });
    });
}
