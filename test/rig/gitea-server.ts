import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chownSync,
  copyFileSync,
  existsSync,
  mkdtempSync,
  openSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { freePort } from "./ports.ts";

const LOGINS = ["dana", "ana", "ben", "atlas", "scout", "reader", "stranger"];
/** Dana's tokens that lack a right. Each is named by its scopes. */
const NARROW = ["write:repository read:issue", "read:repository write:issue"];
const PASSWORD = "only-for-tests";
const PATIENCE_MS = 90_000;
const HOW_TO_INSTALL =
  "The real tests need Gitea 1.25 on PATH. Install it with `micromamba create -y -p .tools -c conda-forge gitea=1.25` " +
  "and add .tools/bin to PATH, or use .ci/run, which does both.";

/** Vitest's global set-up: one throw-away Gitea, offline and on loopback, for all of the real tests. */
export default async function startGitea(project) {
  const installed = (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "gitea"))
    .find(existsSync);
  if (!installed) throw new Error(`There is no gitea. ${HOW_TO_INSTALL}`);

  const directory = realpathSync(mkdtempSync(join(tmpdir(), "remit-gitea-")));
  const [program, settings, log] = ["gitea", "app.ini", "log.txt"].map((name) => join(directory, name));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const template = readFileSync(join(import.meta.dirname, "gitea.ini"), "utf8");
  writeFileSync(settings, template.replaceAll("{directory}", directory).replaceAll("{port}", port));
  // Gitea refuses to be root, and another user may not reach the place where it is installed.
  copyFileSync(installed, program);
  const user = process.getuid?.() === 0 ? { uid: idOfNobody("-u"), gid: idOfNobody("-g") } : null;
  if (user) for (const path of [directory, settings]) chownSync(path, user.uid, user.gid);

  // Each push starts Gitea three times, as its own hooks, and those end before they need to collect garbage.
  const env = { PATH: process.env.PATH, HOME: directory, GOGC: "off", GOMEMLIMIT: "512MiB" };
  const options = { ...user, cwd: directory, env };
  const output = openSync(log, "a");
  const server = spawn(program, ["--config", settings, "web"], {
    ...options,
    stdio: ["ignore", output, output],
  });
  const ended = once(server, "close").catch(() => {});
  const kill = () => server.kill("SIGKILL");
  process.once("exit", kill);
  async function stop() {
    kill();
    await ended;
    rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
  }

  try {
    await untilHealthy(url, server);
    const admin = "admin user create --admin --username keeper --email keeper@example.test --password";
    await promisify(execFile)(program, ["--config", settings, ...admin.split(" "), PASSWORD], options);
    const tokens = {};
    for (const login of LOGINS) tokens[login] = await enrol(url, login);
    for (const scopes of NARROW) tokens[scopes] = await tokenFor(url, "dana", scopes.split(" "));
    project.provide("gitea", { url, tokens, directory });
  } catch (cause) {
    const said = readFileSync(log, "utf8").slice(-2000);
    await stop();
    throw new Error(`Gitea did not start: ${cause.message}\n${said}\n${HOW_TO_INSTALL}`, { cause });
  }
  return stop;
}

function idOfNobody(flag) {
  return Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
}

async function untilHealthy(url, server) {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(50)) {
    if (server.exitCode !== null || server.signalCode !== null) throw new Error("it stopped by itself.");
    if ((await fetch(`${url}/api/healthz`).catch(() => null))?.ok) return;
  }
  throw new Error(`it gave no answer in ${PATIENCE_MS / 1000} s.`);
}

async function post(url, login, path, body) {
  const reply = await fetch(`${url}/api/v1${path}`, {
    method: "POST",
    headers: { authorization: `Basic ${btoa(`${login}:${PASSWORD}`)}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  if (!reply.ok) throw new Error(`POST ${path} gave ${reply.status}: ${await reply.text()}`);
  return reply.json();
}

async function tokenFor(url, login, scopes) {
  return (await post(url, login, `/users/${login}/tokens`, { name: scopes.join(" "), scopes })).sha1;
}

/** Makes an ordinary account, and returns a token with the scopes that the manual asks for. */
async function enrol(url, username) {
  const email = `${username}@example.test`;
  await post(url, "keeper", "/admin/users", {
    username,
    email,
    password: PASSWORD,
    must_change_password: false,
  });
  // Only the owner's token does more, since it makes the repositories.
  return tokenFor(url, username, [
    "write:repository",
    "write:issue",
    username === "dana" ? "write:user" : "read:user",
  ]);
}
