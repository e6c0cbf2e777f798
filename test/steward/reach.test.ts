import { expect, test } from "vitest";
import { reachOfAgents } from "../../src/steward/reach.ts";
import { converse } from "../messages/conversation.ts";
import { hostOnGithub } from "../rig/github.ts";

test("doctor asks nothing about the account of an agent that has none", async () => {
  const cast = { wren: { kind: "agent", tier: "restricted", transport: "files", github: undefined } };
  const room = await converse({ hosted: await hostOnGithub(), manifest: { identity: "distinct" }, cast });
  const found = await reachOfAgents(await room.open());
  expect(found.map(({ text }) => /^\w+/.exec(text)[0])).toEqual(["Atlas", "Scout"]);
});
