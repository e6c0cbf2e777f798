// Adds a row to each of a series of databases that its rivals are opening at the same moment.
import { once } from "node:events";
import { openDatabase, transaction } from "../../src/machine/database.ts";

console.log("ready");
await once(process.stdin.resume(), "end");

for (const path of process.argv.slice(2)) {
  const database = openDatabase(path, { version: 1, sql: "CREATE TABLE turns (n UNIQUE)", disposable: true });
  transaction(database, () => {
    const { n } = database.prepare("SELECT count(*) AS n FROM turns").get();
    database.prepare("INSERT INTO turns VALUES (?)").run(n);
  });
  database.close();
}
