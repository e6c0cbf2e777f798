import { makeChannel } from "../rig/channel.ts";

const SECTIONS = {
  request: { Ask: "Check the links.", Why: "Two were dead.", "Done when": "Every link opens." },
  handoff: { "What changed": "The list is ready.", Pending: "Review it." },
  question: { Question: "Which list?", Purpose: "To start.", Fallback: "The short one." },
  decision: { Decision: "Ship on Friday?", Options: "- Yes\n- No", Recommendation: "Yes." },
  report: { Report: "The site is back." },
};
const NEEDS = {
  request: "action",
  handoff: "action",
  question: "reply",
  decision: "approval",
  report: "nothing",
};

export const MIRA = { mira: { name: "Mira", kind: "agent", tier: "standard" } };
export const TOKEN = ["ghp", "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"].join("_");

export function sendArguments(type, to, title, ...more) {
  const sections = Object.entries(SECTIONS[type]).flatMap((pair) => ["--section", pair.join("=")]);
  return ["send", type, "--to", to, "--title", title, ...sections, ...more];
}

/** A body as someone with no tool would write it. */
export function bodyOf(type, from, to, sections = {}) {
  const envelope = {
    From: from,
    To: to,
    Sent: "2026-03-02T09:00:00Z",
    Re: "none",
    Needs: NEEDS[type],
    Due: "none",
  };
  return Object.entries({ ...envelope, ...SECTIONS[type], ...sections })
    .map(([heading, text]) => `### ${heading}\n${text}\n`)
    .join("\n");
}

/** The rig's channel, with a word for each thing that participants do in a conversation. */
export async function converse(options = {}) {
  const rig = await makeChannel(options);
  const succeed = async (id, ...args) => {
    const result = await rig.as(id)(...args);
    if (result.code !== 0) throw new Error(`${args[0]} exited ${result.code}: ${result.stdout}`);
    return result.json;
  };
  const forge = await rig.forge();
  return Object.assign(rig, {
    succeed,
    send: async (from, type, to, title = "Links", ...more) =>
      (await succeed(from, ...sendArguments(type, to, title, ...more))).number,
    reply: async (id, number, ...args) => (await succeed(id, "reply", number, ...args)).state,
    /** Looks as nobody, so that looking changes nothing. */
    look: (number) => succeed("", "show", number),
    inbox: async (id) => (await succeed(id, "inbox")).messages.map(({ number }) => number),
    sweep: async () => (await succeed("atlas", "sweep")).done,
    thread: (number) => forge.thread(number),
    /** These write on the forge directly. */
    post: async (title, body, labels = []) => (await forge.open({ title, body, labels })).number,
    comment: (number, body) => forge.comment(number, body),
    close: (number) => forge.close(number, "completed"),
    load: (issues) => rig.as("atlas", { stdin: JSON.stringify(issues) })("import", "-"),
  });
}
