import type { Channel } from "../authority/channel.ts";

/** An act's sentence, and then its notices, such as what it left undone. The approver does not see the log. */
export async function withNotices(
  channel: Channel,
  act: (channel: Channel) => Promise<string>,
): Promise<string> {
  const notices = new Set<string>();
  const heeding = (it: Channel): Channel => ({
    ...it,
    host: { ...it.host, notice: (text) => void notices.add(text) },
    reopen: async () => heeding(await it.reopen()),
  });
  const said = await act(heeding(channel));
  return [said, ...notices].join(" ");
}
