import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { Script } from "node:vm";
import { privateFolder } from "../machine/private-folder.ts";

/** Runs one CommonJS file of the bundle. */
export type RunFile = (file: string, exports: object, require: (id: string) => unknown) => void;

const DIGEST_BYTES = 32;

/** Compiled code is kept between runs: by Node from 22.8, and before that by `runCached`. */
export function cachingRunner(env: NodeJS.ProcessEnv): RunFile {
  // Whoever can write the cache runs code as this user.
  const folder = env.NODE_DISABLE_COMPILE_CACHE ? null : privateFolder(env, "remit-code");
  if (folder === null) return runByNode;
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  // Node 20 would load its loader of ES modules, only to say that it has no such cache.
  if (major < 22 || (major === 22 && minor < 8)) return (...args) => runCached(folder, ...args);
  require("node:module").enableCompileCache(folder);
  return runByNode;
}

/** `require` does the same, after resolving a path that is known already. */
function runByNode(...[file, exports, require]: Parameters<RunFile>): void {
  const { Module } = module.require("node:module");
  const loaded = Object.assign(new Module(file), { filename: file, paths: module.paths, exports, require });
  loaded._compile(readFileSync(file, "utf8"), file);
}

function runCached(folder: string, ...[file, exports, require]: Parameters<RunFile>): void {
  const source = `(function(exports,require,module,__filename,__dirname){${readFileSync(file, "utf8")}\n})`;
  const entry = `${folder}/${process.version}-${process.arch}-${basename(file)}.bin`;
  const cachedData = readEntry(entry, source);
  const script = cachedData ? new Script(source, { filename: file, cachedData }) : compileWhole(source, file);
  if (!cachedData) writeEntry(entry, source, script.createCachedData());
  script.runInThisContext()(exports, require, { exports, paths: module.paths }, file, dirname(file));
}

/** V8 would leave each function for its first call, and the next command may call others. */
function compileWhole(source: string, filename: string): Script {
  const { setFlagsFromString } = require("node:v8");
  setFlagsFromString("--no-lazy");
  try {
    return new Script(source, { filename });
  } finally {
    setFlagsFromString("--lazy");
  }
}

/** V8 compares only the length of the source, and crashes on damaged code. */
function digestOf(source: string, code: Buffer): Buffer {
  return createHash("sha256").update(source).update(code).digest();
}

function readEntry(entry: string, source: string): Buffer | undefined {
  try {
    const bytes = readFileSync(entry);
    const code = bytes.subarray(DIGEST_BYTES);
    return digestOf(source, code).equals(bytes.subarray(0, DIGEST_BYTES)) ? code : undefined;
  } catch {
    return undefined;
  }
}

/** An entry that is half written, or written by two at once, fails its digest and is written again. */
function writeEntry(entry: string, source: string, code: Buffer): void {
  try {
    writeFileSync(entry, Buffer.concat([digestOf(source, code), code]), { mode: 0o600 });
  } catch {
    // The next run compiles again.
  }
}
