import type { Channel } from "../authority/channel.ts";
import { stewardOf } from "../channel/manifest.ts";
import type { Participant } from "../channel/participant.ts";
import type { Swept } from "../messages/sweep.ts";
import type { Result, Session } from "./session.ts";

/** A chore is done as the steward, unless someone else is named. */
export function actorOrSteward(session: Session, channel: Channel): Participant {
  return session.as ? session.actor(channel) : stewardOf(channel.manifest);
}

export function sweptResult({ done, problems }: Swept): Result {
  const lines = [...done, ...problems.map((problem) => `Not done: ${problem}`)];
  return {
    json: { done, problems },
    text: lines.length > 0 ? lines : "Nothing to do.",
    exit: problems.length > 0 ? 1 : 0,
  };
}
