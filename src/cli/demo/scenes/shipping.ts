import { setTimeout as sleep } from "node:timers/promises";
import type { Actor, Play, Scene } from "../play.ts";

const ROLES = { birch: "worker", cedar: "worker", dune: "worker", atlas: "reviewer", fern: "merger" };
const FINDING = { kind: "bug", text: "It subtracts.", evidence: "sum(2, 2) gives 0", fixable: true };

interface Job {
  worker: Actor;
  task: string;
  branch: string;
}

export const shipping: Scene = {
  title: "Three workers ship, and Dana is not needed",
  async play(play) {
    play.say("Dana gives out roles, and files three tasks. That is the last that she does.");
    const give = (manifest: string, [id, role]: [string, string]): string =>
      manifest.replace(new RegExp(`^id *= "${id}"$`, "m"), `$&\nloop_roles = ["${role}"]`);
    play.write("channel.toml", Object.entries(ROLES).reduce(give, play.read("channel.toml")));
    await play.remit("dana", ["approve", "channel.toml", "--yes"], { prints: /Seal \d+ is in force/ });
    for (const name of ["sum", "double", "half"])
      await play.remit("dana", ["task", "add", `Write ${name}`], { prints: /^Filed as #\d+/ });

    play.say("Each worker gets a different one. Dune dies holding its own, so its lease is short here.");
    const [sum, double] = [await claim(play, "birch"), await claim(play, "cedar")];
    const abandoned = await claim(play, "dune", "--ttl", "1s");
    const lapsed = sleep(1000);
    const first = await submit(play, sum, "sum.js", "export const sum = (a, b) => a - b;\n");
    const second = await submit(play, double, "double.js", "export const double = (a) => a * 2;\n");

    play.say("Atlas reports what it finds, and Remit derives the colour. The gate says why it stays shut.");
    const input = JSON.stringify([FINDING]);
    await play.remit("atlas", ["review", first, "--findings", "-"], { input, prints: /is red/ });
    await play.remit("fern", ["merge", first], { exit: 1, prints: /a red stands/ });
    await submit(play, sum, "sum.js", "export const sum = (a, b) => a + b;\n");

    play.say("Dune's lease has run out, so Cedar takes the task over. If Dune wakes, it is too late.");
    await lapsed;
    const half = await claim(play, "cedar");
    await play.remit("dune", ["submit", abandoned.task], { exit: 1, prints: /cedar holds it/ });
    const third = await submit(play, half, "half.js", "export const half = (a) => a / 2;\n");

    play.say("Every new head gets a review, and the gate merges exactly that commit.");
    for (const pull of [first, second, third]) {
      await play.remit("atlas", ["review", pull], { prints: /is green/ });
      await play.remit("fern", ["merge", pull], { prints: /is merged/ });
    }
    await play.remit("dana", ["task", "list"], { prints: /^0 of 0/ });
  },
};

async function claim(play: Play, worker: Actor, ...flags: string[]): Promise<Job> {
  const branch = await play.remit(worker, ["claim", ...flags], { prints: /on the branch (\S+)\./ });
  return { worker, branch, task: /\d+/.exec(branch)?.[0] ?? "" };
}

function submit(play: Play, { worker, task, branch }: Job, file: string, text: string): Promise<string> {
  play.work(worker, branch, file, text);
  return play.remit(worker, ["submit", task], { prints: /^Pull request #(\d+)/ });
}
