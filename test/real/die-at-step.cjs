// Preloaded into Remit. It sends itself SIGKILL after its Nth write to a ref, a checkout or the local forge.
const processes = require("node:child_process");
const { DatabaseSync } = require("@photostructure/sqlite");

let left = Number(process.env.DIE_AT_STEP);

function countSteps(owner, name, isStep) {
  const real = owner[name];
  owner[name] = function (...args) {
    const result = real.apply(this, args);
    if (isStep(this, ...args) && --left === 0) process.kill(process.pid, "SIGKILL");
    return result;
  };
}

const WRITES = ["update-ref", "read-tree", "update-index", "checkout-index"];
countSteps(processes, "spawnSync", (_, _file, args) => args.some((word) => WRITES.includes(word)));

const sqlite = require.cache[require.resolve("@photostructure/sqlite")];
sqlite.exports = {
  ...sqlite.exports,
  DatabaseSync: function open(file, ...options) {
    const database = new DatabaseSync(file, ...options);
    const exec = database.exec.bind(database);
    Object.defineProperty(database, "exec", { value: exec, writable: true });
    countSteps(database, "exec", (_, sql) => sql === "COMMIT" && file.endsWith("threads.sqlite"));
    return database;
  },
};
