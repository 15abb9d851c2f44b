import type { Transform } from 'node:stream';
import * as zlib from 'node:zlib';

/** Stops at `maxBytes`, so that the input may be cut off beyond them, and a bomb does not go off. */
export async function decompress(bytes: Buffer, coding: string, maxBytes: number): Promise<Buffer> {
  const kept = Buffer.allocUnsafe(maxBytes);
  let size = 0;
  for await (const chunk of decoderFor(coding, bytes).end(bytes)) {
    size += chunk.copy(kept, size);
    if (size === maxBytes) break;
  }
  return kept.subarray(0, size);
}

function decoderFor(coding: string, [first = 0]: Buffer): Transform {
  if (coding === 'gzip') return zlib.createGunzip();
  if (coding === 'br') return zlib.createBrotliDecompress();
  // Servers disagree on whether `deflate` has zlib's header, whose low four bits are 8.
  if (coding === 'deflate') return first % 16 === 8 ? zlib.createInflate() : zlib.createInflateRaw();
  const { createZstdDecompress } = zlib as { createZstdDecompress?: () => Transform };
  if (coding === 'zstd' && createZstdDecompress) return createZstdDecompress();
  throw new Error(`Node ${process.versions.node} has no decoder for it`);
}
