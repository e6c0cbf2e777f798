import { rm } from "node:fs/promises";
import type { Channel } from "../../authority/channel.ts";
import { hostsNamedIn, refusalUnlessAllMay } from "../../authority/network.ts";
import type { LoopTable } from "../../channel/manifest/read-loop.ts";
import type { Progress, Trial } from "../test-run.ts";
import { type Network, scratchBox } from "./box.ts";
import { checkOut, offerAsync } from "./clone.ts";
import { keepDownloads, lendDownloads } from "./downloads.ts";
import { runInside } from "./run-inside.ts";

/** Any agent of the loop may have written the code, so it reaches only the hosts that all of them may. */
function gateNetwork({ authority, manifest }: Channel): Network {
  const agents = manifest.participants.filter(
    ({ kind, loopRoles }) => kind === "agent" && loopRoles.length > 0,
  );
  return { refusal: refusalUnlessAllMay(authority, agents), named: hostsNamedIn(authority) };
}

/** Set-up and test on a commit, in a box that has no broker. */
export async function tryInBox(
  channel: Channel,
  commands: Pick<LoopTable, "setup" | "test" | "testMinutes">,
  commit: string,
  { progress, network = gateNetwork(channel) }: { progress?: Progress; network?: Network | undefined },
): Promise<Trial> {
  const { host, branches, defaultBranch } = channel;
  const box = scratchBox(channel);
  const base = `${branches.head(defaultBranch)}`;
  const refusals = new Set<string>();
  let downloaded = false;
  const refusal: Network["refusal"] = async (...to) => {
    const why = await network.refusal(...to);
    if (why) refusals.add(`  The sandbox refused a connection. ${why}.`);
    else downloaded = true;
    return why;
  };
  try {
    progress?.("checkout", `git checkout ${commit.slice(0, 12)}`);
    await offerAsync(box, new Map([[defaultBranch, commit]]));
    const unfetched = await checkOut(box, { commit, base }, null);
    if (unfetched) return { passed: false, step: "setup", ...unfetched };
    await lendDownloads(box);
    await box.furnish();
    await box.open({ ...network, refusal });
    for (const step of ["setup", "test"] as const) {
      const command = commands[step];
      if (command === null) continue;
      progress?.(step, command);
      const failure = await runInside(box, command, commands.testMinutes, host.stop);
      if (failure)
        return {
          passed: false,
          step,
          how: failure.how,
          output: [failure.output, ...[...refusals].slice(0, 5)].join("\n"),
        };
      if (step === "setup" && downloaded && commit === base) await keepDownloads(box);
    }
    return { passed: true };
  } finally {
    box.close();
    // Installed packages take seconds to delete. What cannot be entered is left for the slower way.
    await rm(box.folder, { recursive: true, force: true }).catch(() => {});
    box.remove();
  }
}
