/**
 * Loads the bundle's chunks with the bytecode that the build left beside them. A tick is a cold process, and
 * would otherwise spend much of its life compiling. Under another Node there is none, and V8 compiles.
 */
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';

const chunks = new Map<string, { exports: unknown; script: Script }>();

export function loadChunk(name: string): unknown {
  const path = join(__dirname, name);
  let chunk = chunks.get(path);
  if (!chunk) {
    const source = `(function (module, exports, require, importMetaUrl) {${readFileSync(path)}\n})`;
    const cachedData = existsSync(bytecodePath(path)) ? readFileSync(bytecodePath(path)) : undefined;
    chunk = { exports: {}, script: new Script(source, { filename: path, cachedData }) };
    chunks.set(path, chunk);
    const load = (id: string) => (id.startsWith('./') ? loadChunk(id) : require(id));
    chunk.script.runInThisContext()(chunk, chunk.exports, load, pathToFileURL(path).href);
  }
  return chunk.exports;
}

/** For the build: keeps the bytecode of every function that has run so far. */
export function saveBytecode(): void {
  for (const [path, { script }] of chunks) writeFileSync(bytecodePath(path), script.createCachedData());
}

function bytecodePath(path: string): string {
  return `${path}.${process.version}-${process.platform}-${process.arch}.bytecode`;
}
