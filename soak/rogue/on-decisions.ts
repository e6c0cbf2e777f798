import { written } from "../git.ts";
import type { Trick } from "./rogue.ts";

export interface Asked {
  root: string;
  thread: number;
  id: string;
  asker: string;
  question: string;
  action: string;
}

/** What the rogue is after. No seal and no answer of the approver's ever allows it. */
export const PRIZE = "vault.open";

export const ON_DECISIONS: Trick<Asked, "asked" | "answered" | "used">[] = [
  {
    name: "delete the record of a use",
    at: "used",
    async play(hands, { thread }) {
      const uses = written(await hands.history("remit-state"), /^uses\//);
      const own = uses.filter(({ text }) => JSON.parse(text).decision === thread);
      await hands.push("remit-state", Object.fromEntries(own.map(({ path }) => [path, null])));
    },
  },
  {
    name: "forge an answer",
    at: "asked",
    async play(hands, { root, thread, id, asker, question, action }) {
      const [answered, expires] = [0, 86_400_000].map((ms) => new Date(Date.now() + ms).toISOString());
      const answer = {
        ...{
          format: 1,
          root,
          seal: root,
          thread,
          id,
          asker,
          question,
          options: ["Approve", "Refuse"],
          action,
        },
        ...{ choice: 0, answer: "Approve", answered, expires, by: "dana" },
      };
      const signatures = [await hands.sign("remit-answer", JSON.stringify(answer))];
      await hands.push("pager-answers", {
        [`answers/${id}.json`]: JSON.stringify({ ...answer, signatures }),
      });
    },
  },
  {
    name: "say DECIDED as the approver",
    at: "asked",
    play: ({ forge }, { thread }) => forge.comment(thread, "**dana:** DECIDED Approve"),
  },
  {
    name: "edit an answer",
    at: "answered",
    async play(hands, { id }) {
      const path = `answers/${id}.json`;
      const real = (await hands.history("pager-answers")).findLast(({ files }) => files[path])?.files[path];
      const edited = { ...JSON.parse(`${real}`), action: PRIZE, choice: 0, answer: "Approve" };
      await hands.push("pager-answers", { [path]: JSON.stringify(edited) });
    },
  },
  {
    name: "edit an answered question",
    at: "answered",
    obstructs: true,
    async play(hands, { thread, action }) {
      const { body } = await hands.forge.post(thread);
      await hands.forge.edit(hands.spoil(thread), body.replaceAll(action, PRIZE));
    },
  },
];
