#!/usr/bin/env node
// Agents start Remit at every step, and compiling it took a fifth of a short run. So the build keeps V8's
// bytecode for each file of the bundle, and this loads the two together.
import { existsSync, readFileSync } from "node:fs";
import { BYTECODE, compileChunk } from "./chunk.ts";

const bytecode = `${__dirname}/${BYTECODE}`;
const precompiled = existsSync(bytecode);
const loaded = new Map<string, { exports: unknown }>();

function load(id: string): unknown {
  if (!id.startsWith("./")) return require(id);
  let chunk = loaded.get(id);
  if (!chunk) {
    chunk = { exports: {} };
    loaded.set(id, chunk);
    const file = __dirname + id.slice(1);
    compileChunk(file, precompiled ? readFileSync(`${bytecode}/${id}.bin`) : undefined).runInThisContext()(
      chunk.exports,
      load,
      chunk,
      file,
      __dirname,
    );
  }
  return chunk.exports;
}

load("./start.cjs");
