import childProcess from "node:child_process";
import { syncBuiltinESMExports } from "node:module";
import { expect } from "vitest";
import { byNode, launch } from "./launcher.ts";

// The tests of the plumbing, like every process of the built program, start git as a user's Remit does.
const testsPlumbing = /\/test\/git\/[^/]+$/.test(expect.getState().testPath);
childProcess.spawnSync = testsPlumbing ? byNode : launch;
syncBuiltinESMExports();
