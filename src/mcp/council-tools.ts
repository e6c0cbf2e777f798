import * as v from "valibot";
import { consolidated, rulingsFor } from "../authority/rulings.ts";
import { present } from "../council/show.ts";
import { readSitting } from "../council/sitting.ts";
import { takeTurn } from "../council/take-turn.ts";
import { Count, Flag, Text, type Tool, tool } from "./tool.ts";

const SHOWN = 10;

export const COUNCIL_TOOLS: Tool[] = [
  tool(
    "rulings",
    "Find precedent.",
    { reads: true, loop: true },
    { search: Text },
    async ({ channel }, { search }) => {
      const found = rulingsFor(channel, { search });
      return {
        rulings: found.slice(0, SHOWN).map((each) => consolidated(channel, each)),
        total: found.length,
      };
    },
  ),
  tool(
    "committee",
    "Read a debate. In your turn add `post`; its recommendation is `P1` or `Propose: TEXT`.",
    { loop: true },
    {
      id: Count,
      reveal: Flag,
      post: v.optional(
        v.object({
          position: v.string(),
          evidence: v.string(),
          concerns: v.string(),
          recommendation: v.string(),
        }),
      ),
    },
    async (seat, { id, post, reveal }) =>
      present(
        await (post || reveal
          ? takeTurn(seat.channel, seat, id, post ?? null)
          : readSitting(seat.channel, id)),
      ),
  ),
];
