import { finished } from 'node:stream/promises';
import { messageOf } from '../errors/cause.ts';
import type { Incoming } from './client.ts';

export interface Body {
  /** The start of the reply, decompressed, as UTF-8. */
  body: string;
  /** Why `body` is empty although the reply was not. */
  unreadable?: string;
}

export interface BodyLimit {
  /** How much of the reply is kept. The rest is read and dropped. */
  maxBytes: number;
  /** Makes a longer reply an error, at once. */
  refusesMore?: boolean;
}

/** A server that flushes after every byte makes compressed text about seven times as long as it was. */
const WORST_GROWTH = 16;

/** Reads a reply to its end, since PHP stops a script whose caller has hung up, and keeps only the start. */
export async function readBody(
  { headers, stream }: Incoming,
  { maxBytes, refusesMore }: BodyLimit,
): Promise<Body> {
  const { 'content-encoding': content, 'transfer-encoding': transfer } = headers;
  // Any other word is `chunked`, `identity` or a slip such as `Content-Encoding: UTF-8`.
  const codings = `${content},${transfer}`.toLowerCase().match(/\b(gzip|deflate|br|zstd|compress)\b/g) ?? [];
  const room = codings.length > 0 ? maxBytes * WORST_GROWTH : maxBytes;
  const kept: Buffer[] = [];
  let size = 0;
  let isRefused = false;
  stream.on('data', (chunk: Buffer) => {
    isRefused ||= refusesMore === true && size + chunk.length > room;
    if (isRefused) stream.destroy();
    if (size < room) kept.push(chunk);
    size += chunk.length;
  });
  await finished(stream).catch((cause) => {
    if (!isRefused) throw new Error('the connection closed before the reply ended', { cause });
  });
  if (isRefused) throw new Error(`the reply is longer than ${maxBytes} bytes`);

  let bytes: Buffer = Buffer.concat(kept, Math.min(size, room));
  for (const [layer, coding] of size > 0 ? [...codings.entries()].reverse() : []) {
    try {
      const { decompress } = await import('./decompress.ts');
      // Each layer leaves the next more than it needs, as that fails if it runs into the cut.
      bytes = await decompress(bytes, coding, maxBytes * (1 + layer));
    } catch (error) {
      return { body: '', unreadable: `its ${coding} body cannot be read: ${messageOf(error)}` };
    }
  }
  return { body: new TextDecoder().decode(bytes) };
}
