// Stands in for a model. It adds its name to the output of the stage before.
const { execFileSync } = require("node:child_process");

const { REMIT_AS: who, REMIT_THREAD: task } = process.env;
const remit = (...args) => JSON.parse(execFileSync(process.execPath, [process.argv[2], "--json", ...args]));
const before = remit("pipeline", "show", task).stages.findLast(({ output }) => output !== null);
remit("pipeline", "done", task, `${before?.output ?? "Seen by"} ${who}`);
