// Holds a lock until its input ends. Exits 4 if the lock stays busy.
import { once } from "node:events";
import { withLock } from "../../src/machine/lock.ts";

const [path, patience = 60_000] = process.argv.slice(2);

async function hold() {
  console.log("ready");
  await once(process.stdin.resume(), "end");
}

await withLock(path, hold, Number(patience)).catch((error) => process.exit(error.code === "busy" ? 4 : 1));
