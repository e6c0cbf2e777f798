import type { JSX } from "preact";
import type { FirstPage } from "../../views/first-page.ts";
import { Empty, More } from "../parts.tsx";
import { CallCard } from "./call.tsx";
import { Habits, Upkeep, waitsForSignature } from "./upkeep.tsx";

export function countOf({ total, channels }: FirstPage): number {
  const matters = channels.flatMap((it) => [
    it.fault !== null,
    Boolean(it.findingsTotal),
    waitsForSignature(it),
  ]);
  return total + matters.filter(Boolean).length;
}

export function Needs({ more, ...page }: FirstPage & { more(limit: number): void }): JSX.Element {
  const { calls, channels, total } = page;
  const stops = ({ fault, findings }: FirstPage["channels"][number]): boolean =>
    fault !== null || Boolean(findings?.some(({ kind }) => kind === "stopped"));
  return (
    <>
      {countOf(page) === 0 ? (
        <Empty title="Nothing needs you">
          Decisions, proposals and audit findings appear here as they come.
        </Empty>
      ) : (
        <p class="soft">What holds up the most work comes first.</p>
      )}
      {channels.filter(stops).map((it) => (
        <Upkeep key={it.id} {...it} />
      ))}
      {calls.map((call) => (
        <CallCard
          key={`${call.channel} ${call.message.number} ${call.digest}`}
          {...call}
          where={channels.length > 1 ? channels.find(({ id }) => id === call.channel)?.name : undefined}
        />
      ))}
      <More shown={calls.length} total={total} more={more} />
      {channels
        .filter((it) => !stops(it))
        .map((it) => (
          <Upkeep key={it.id} {...it} />
        ))}
      {channels.map((it) => (
        <Habits key={it.id} {...it} />
      ))}
    </>
  );
}
