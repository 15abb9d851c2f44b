import { readFileSync, statSync } from 'node:fs';
import { InputError } from '../errors/expected.ts';

export const MIB = 1024 * 1024;

/** The text of a regular UTF-8 file, without any byte order mark. */
export function readTextFile(path: string, maxBytes: number): string {
  return decodeText(readBytes(path, maxBytes));
}

/** The text of a file, or an empty string if it is missing or cannot be read. */
export function readTextOrEmpty(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

export function readBytes(path: string, maxBytes: number): Buffer {
  const stats = statSync(path);
  if (!stats.isFile()) throw new InputError('expected a regular file');
  if (stats.size > maxBytes) {
    throw new InputError(`expected at most ${maxBytes / MIB} MiB, found ${stats.size} bytes`);
  }
  return readFileSync(path);
}

export function decodeText(bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new InputError('expected UTF-8 text, found another encoding; save it as UTF-8');
  }
}

/** A file's stamp is a short text that changes whenever the file does. */
export function stampOf(path: string): string {
  try {
    const { ino, size, ctimeMs } = statSync(path);
    return `${ino} ${size} ${ctimeMs}`;
  } catch {
    return 'unreadable';
  }
}
