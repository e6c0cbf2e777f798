// Preloaded into Remit. It sends itself SIGKILL after its Nth write to a ref, a checkout or the local forge.
const processes = require("node:child_process");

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

// The driver's script is in the bundle, so the way in is its addon.
const { dlopen } = process;
process.dlopen = (addon, ...rest) => {
  dlopen(addon, ...rest);
  const watched = new Proxy(addon.exports.DatabaseSync, {
    construct(Real, [file, ...options], target) {
      const database = Reflect.construct(Real, [file, ...options], target);
      Object.defineProperty(database, "exec", { value: database.exec.bind(database), writable: true });
      countSteps(database, "exec", (_, sql) => sql === "COMMIT" && file.endsWith("threads.sqlite"));
      return database;
    },
  });
  addon.exports = { ...addon.exports, DatabaseSync: watched };
};
