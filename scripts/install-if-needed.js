// Lets `npm start` and `npm test` work on a fresh clone, and after a pull that changed the lockfile.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const read = (path) => JSON.parse(readFileSync(path, "utf8"));
const installed = existsSync("node_modules/.package-lock.json")
  ? read("node_modules/.package-lock.json").packages
  : {};
const lacking = Object.entries(read("package-lock.json").packages).some(
  ([path, wanted]) => path !== "" && !wanted.optional && installed[path]?.version !== wanted.version,
);

if (lacking) {
  // Under `npm install -g` or `npm pack`, the outer command's settings are inherited, and so is its stdout.
  const here = ["--global=false", "--location=project", "--prefix=.", "--dry-run=false"];
  const npm = [process.env.npm_execpath, "ci", "--include=dev", "--ignore-scripts", ...here];
  process.exitCode = spawnSync(process.execPath, npm, { stdio: ["ignore", 2, 2] }).status ?? 1;
}
