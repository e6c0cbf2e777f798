import { allMinutes } from "../../council/record.ts";
import type { ShownCommittee } from "../../council/show.ts";
import { present } from "../../council/show.ts";
import { readSitting } from "../../council/sitting.ts";
import type { Seat } from "../sign-in.ts";
import { line, numberIn, type Query } from "./query.ts";

export interface ListedCommittee extends Pick<ShownCommittee, "id" | "question" | "state"> {
  time: string;
  members: string[];
}

export async function committees({ channel }: Seat): Promise<ListedCommittee[]> {
  return allMinutes(channel.state.view())
    .sort((a, b) => b.id - a.id)
    .map(({ id, convened, closed }) => ({
      ...{ id, question: line(convened.question), time: convened.time, state: closed?.state ?? "debating" },
      members: convened.seats.map((seat) => line(seat.id)),
    }));
}

export async function committee({ channel }: Seat, query: Query): Promise<ShownCommittee> {
  return present(await readSitting(channel, numberIn(query)));
}
