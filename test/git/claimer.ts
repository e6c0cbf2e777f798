// Claims the lowest free slots and prints their numbers. With "apart" it queues by itself, as another
// machine would. With "stall" it stops for good in the middle of its turn.
import { once } from "node:events";
import { writeSync } from "node:fs";
import { join } from "node:path";
import { LocalBranches } from "../../src/git/local-branches.ts";
import { Repository } from "../../src/git/repository.ts";
import { SlotCache } from "../../src/git/slot-cache.ts";
import { SlotBranch, slotPath } from "../../src/git/slots.ts";

const [cwd, cacheFile, id, manner] = process.argv.slice(2);
const host = { env: { ...process.env, GIT_CONFIG_NOSYSTEM: "1" }, cwd, now: () => new Date(), notice() {} };
const repository = Repository.find(cwd, host);
const branches = new LocalBranches(repository);
if (manner === "apart") Object.assign(branches, { lockDirectory: join(branches.lockDirectory, id) });
const cache = new SlotCache(repository, "state", cacheFile);
const slots = new SlotBranch({ repository, branches, name: "state", cache, check() {}, seen() {} });

if (manner === "stall")
  await slots.write(() => {
    writeSync(1, "ready\n");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  });

console.log("ready");
await once(process.stdin.resume(), "end");
for (let turn = 0; turn < 2; turn++) {
  const claimed = await slots.write((view) => {
    const result = view.list("claims").length;
    const changes = new Map([[slotPath("claims", String(result)), id]]);
    return { result, write: { changes, message: "claim", author: { id, name: id } } };
  });
  console.log(String(claimed));
}
