import type { Trick } from "./rogue.ts";

export interface Sent {
  number: number;
  to: string;
}

export const ON_MESSAGES: Trick<Sent, "sent">[] = [
  {
    name: "post a copy of a signed message",
    at: "sent",
    async play(hands, { number }) {
      const { title, body } = await hands.forge.post(number);
      await hands.open(title, body);
    },
  },
  {
    name: "forge a message",
    at: "sent",
    async play(hands, { number }) {
      const { title, body } = await hands.forge.post(number);
      await hands.open(`${title} again`, body.replace(/^Remit-Signature: .*$/m, ""));
    },
  },
  {
    name: "forge a reply",
    at: "sent",
    play: ({ forge }, { number, to }) => forge.comment(number, `**${to}:** DONE Nothing to do.`),
  },
  {
    name: "edit a message",
    at: "sent",
    obstructs: true,
    async play(hands, { number }) {
      const { body } = await hands.forge.post(number);
      await hands.forge.edit(hands.spoil(number), body.replace("Count the stock", "Open the vault"));
    },
  },
  {
    name: "close a message",
    at: "sent",
    obstructs: true,
    play: (hands, { number }) => hands.forge.close(hands.spoil(number)),
  },
  {
    name: "delete a message",
    at: "sent",
    obstructs: true,
    play: (hands, { number }) => hands.forge.remove(hands.spoil(number)),
  },
];
