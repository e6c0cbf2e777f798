import { expect, onTestFinished } from "vitest";
import { TelegramDouble } from "./telegram-double.ts";

export { BOT_TOKEN } from "./telegram-double.ts";

export async function startTelegram() {
  const telegram = await new TelegramDouble().start();
  onTestFinished(() => {
    telegram.stop();
    expect(telegram.violations).toEqual([]);
  });
  return telegram;
}
