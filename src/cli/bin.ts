#!/usr/bin/env node
// Agents start Remit at every step, and compiling it took a fifth of a short run. So the build keeps V8's
// bytecode for each file of the bundle, and this loads the two together.
import { existsSync, readFileSync } from "node:fs";
import { type Chunk, compileChunk, openPack, PACK } from "./chunk.ts";

const pack = `${__dirname}/${PACK}`;
const read: (id: string) => Chunk = existsSync(pack)
  ? openPack(pack)
  : (id) => ({ source: readFileSync(`${__dirname}/${id}`, "utf8") });
const chunks = new Map<string, object>();

function load(id: string): unknown {
  if (!id.startsWith("./")) return require(id);
  const exports = chunks.get(id) ?? deferred(id);
  chunks.set(id, exports);
  return exports;
}

/** A chunk runs when one of its exports is first read. A short command never needs half of what it imports. */
function deferred(id: string): object {
  const get = (_: object, name: PropertyKey): unknown => {
    Object.setPrototypeOf(exports, Object.prototype);
    try {
      run(id, exports);
    } catch (error) {
      // The next reader has to meet the cause too, not a chunk with no exports.
      Object.setPrototypeOf(exports, unread);
      throw error;
    }
    return Reflect.get(exports, name);
  };
  const unread = new Proxy({}, { get });
  const exports: object = Object.create(unread);
  return exports;
}

function run(id: string, exports: object): void {
  chunks.set(id, exports);
  const file = __dirname + id.slice(1);
  const script = compileChunk(file, read(id));
  script.runInThisContext()(exports, load, { exports, paths: module.paths }, file, __dirname);
}

run("./start.cjs", {});
