// Times a decision's whole way to a phone and back, and weighs the pager at rest. See docs/performance.md.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { TelegramDouble } from "../test/rig/telegram-double.ts";
import { found, REMIT } from "./channel.ts";
import { median, timed, verdict } from "./measure.ts";

const ROUNDS = 21;
const IDLE_SECONDS = 60;
const TARGET = { seconds: 2, mib: 120 };
const USER = 1001;

export async function timePager(scratch: string): Promise<void> {
  const [node = "", bin = ""] = REMIT;
  const telegram = await new TelegramDouble().start();
  const { cwd, remit, ...channel } = found(scratch);
  const place = { cwd, env: { ...channel.env, ...telegram.env } };

  // The phone presses the first button of each page at once, so all the time that is measured is Remit's.
  const pressed = new Set<number>();
  telegram.on("call", () => {
    for (const page of telegram.messages.filter(
      ({ id, buttons }) => buttons.length > 0 && !pressed.has(id),
    )) {
      pressed.add(page.id);
      telegram.press(USER, page, page.buttons[0].callback_data);
    }
  });

  const pairing = spawn(node, [bin, "pair"], place);
  pairing.stderr.on("data", (text) => {
    const code = /start=(\w+)/.exec(`${text}`)?.[1];
    if (code) telegram.type(USER, `/start ${code}`);
  });
  await once(pairing, "exit");
  remit("approve", "--all", "--yes");

  const pager = spawn(node, [bin, "serve", "--port", "0"], place);
  try {
    await once(pager.stdout, "data");
    const seconds: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      // Each round meets the pager at another point of its polling.
      await sleep(500 + (400 * round) / ROUNDS);
      const started = performance.now();
      await promisify(execFile)(node, [bin, "--as", "atlas", "ask", `q${round}`, "Go?", "Yes", "No"], place);
      const { stdout } = await promisify(execFile)(
        node,
        [bin, "wait", `q${round}`, "--timeout", "30"],
        place,
      );
      seconds.push((performance.now() - started) / 1000);
      if (JSON.parse(stdout).proof !== "signed") throw new Error(`The answer is not signed: ${stdout}`);
    }
    let mib = 0;
    for (let second = 0; second < IDLE_SECONDS; second++) {
      await sleep(1000);
      mib = Math.max(mib, Number(timed(["ps", "-o", "rss=", "-p", `${pager.pid}`], place).stdout) / 1024);
    }
    const bare = median(seconds.map(() => timed([node, "-e", ""], place).milliseconds)) / 1000;
    const [usual, worst] = [median(seconds), Math.max(...seconds)];
    const met = worst <= TARGET.seconds && mib <= TARGET.mib;
    console.log(
      `Ask, page, press, wait: median ${usual.toFixed(2)} s (${(usual / bare).toFixed(0)} x bare Node), worst ${worst.toFixed(2)} s.`,
    );
    console.log(
      `The pager at rest: at most ${mib.toFixed(0)} MiB. ${TARGET.seconds} s, ${TARGET.mib} MiB: ${verdict(met)}`,
    );
  } finally {
    pager.kill();
    await once(pager, "exit");
    telegram.stop();
  }
}
