import { readFileSync } from "node:fs";
import { Script } from "node:vm";

/** The folder of the bundle for bytecode, which is good only for the very Node that made it. */
export const BYTECODE = `bytecode-${process.version}-${process.platform}-${process.arch}`;

/** One file of the bundle as a function of CommonJS's variables. */
export function compileChunk(filename: string, cachedData?: Buffer): Script {
  const source = readFileSync(filename, "utf8");
  return new Script(`(function(exports,require,module,__filename,__dirname){${source}\n})`, {
    filename,
    cachedData,
  });
}
