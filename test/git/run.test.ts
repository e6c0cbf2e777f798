import { expect, test } from "vitest";
import { runGit, runGitAsync } from "../../src/git/run.ts";
import { makeRepository } from "../rig/repository.ts";

const WAITS = ["-c", "alias.wait=!exec sleep 600 >&- 2>&-", "wait"];

test.each([
  ["an answer", ["config", "no.such"], { answers: [1] }, {}, /^1$/],
  ["a failure", ["cat-file", "-t", "nothing"], {}, {}, /git cat-file failed: fatal: Not a valid/],
  ["too much output", ["--version"], { limit: 3 }, {}, /more than the limit/],
  ["no git", ["--version"], {}, { PATH: "/nowhere" }, /Cannot find git/],
  ["the time limit", WAITS, {}, { REMIT_GIT_SECONDS: "0.1" }, /failed: .*(ETIMEDOUT|out of time)/],
])("git reports %s alike, whether or not the process waits for it", async (_, args, options, env, said) => {
  const { repository, host } = makeRepository();
  for (const run of [runGit, runGitAsync]) {
    const statusOf = async () => (await run(repository.root, { ...host.env, ...env }, args, options)).status;
    expect(`${await statusOf().catch((error) => error.message)}`).toMatch(said);
  }
});
