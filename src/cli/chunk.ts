import { openSync, readSync } from "node:fs";
import { Script } from "node:vm";

/** The file of the bundle that holds every chunk with its bytecode, which is good only for the very Node that made it. */
export const PACK = `bytecode-${process.version}-${process.platform}-${process.arch}.bin`;

export interface Chunk {
  source: string;
  bytecode?: Buffer;
}

/** By chunk: its offset after the index, and the sizes of its source and of its bytecode. */
type Index = Record<string, [number, number, number]>;

const HEADER = 4;

/** One file of the bundle as a function of CommonJS's variables. */
export function compileChunk(filename: string, { source, bytecode }: Chunk): Script {
  return new Script(`(function(exports,require,module,__filename,__dirname){${source}\n})`, {
    filename,
    cachedData: bytecode,
  });
}

/** The size of the index, the index, and then the chunks. */
export function packOf(chunks: Map<string, Required<Chunk>>): Buffer {
  const index: Index = {};
  const parts: Buffer[] = [];
  let offset = 0;
  for (const [id, { source, bytecode }] of chunks) {
    const text = Buffer.from(source);
    index[id] = [offset, text.length, bytecode.length];
    parts.push(text, bytecode);
    offset += text.length + bytecode.length;
  }
  const [header, listing] = [Buffer.alloc(HEADER), Buffer.from(JSON.stringify(index))];
  header.writeUInt32LE(listing.length);
  return Buffer.concat([header, listing, ...parts]);
}

/** A chunk then costs one read. The file stays open, so a process outlives an upgrade of the bundle. */
export function openPack(file: string): (id: string) => Chunk {
  const handle = openSync(file, "r");
  const read = (position: number, size: number): Buffer => {
    const bytes = Buffer.allocUnsafe(size);
    if (readSync(handle, bytes, 0, size, position) === size) return bytes;
    throw new Error(`${file} is cut short. Install Remit again.`);
  };
  const listed = read(0, HEADER).readUInt32LE();
  const index: Index = JSON.parse(read(HEADER, listed).toString());
  return (id) => {
    const [offset, source, bytecode] = index[id] as Index[string];
    const bytes = read(HEADER + listed + offset, source + bytecode);
    return { source: bytes.toString("utf8", 0, source), bytecode: bytes.subarray(source) };
  };
}
