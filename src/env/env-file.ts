import { statSync } from 'node:fs';
import { parse } from 'dotenv';
import { codeOf, messageOf } from '../errors/cause.ts';
import { InputError } from '../errors/expected.ts';
import type { Problem } from '../manifest/problem.ts';
import { MIB, readTextFile } from './text-file.ts';

export interface EnvFile {
  path: string;
  values: Record<string, string>;
  /** The last assignment of each key, as it was typed. */
  assignments: Map<string, { line: number; text: string }>;
  /** The line of each name that seems to be given a value, and has none. */
  unread: Map<string, number>;
  problems: Problem[];
}

const ASSIGNMENT = /^\s*(?:export\s+)?([\w.-]+)\s*[=:]/;
/** A name with more text after it, such as `KEY:value` or `set KEY=value`. An `export` of names alone sets nothing. */
const MEANT_AS_ASSIGNMENT = /^\s*(?!export[\w\s]*$)(?:export\s+|set\s+)?["']?(\w+)\b\s*[^\s#.-]/;

export function emptyEnvFile(path: string): EnvFile {
  return { path, values: {}, assignments: new Map(), unread: new Map(), problems: [] };
}

export function readEnvFile(path: string): EnvFile {
  const file = emptyEnvFile(path);
  try {
    const text = readPrivateFile(path);
    file.values = parse(text);
    for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
      const key = ASSIGNMENT.exec(line)?.[1];
      if (key) file.assignments.set(key, { line: index + 1, text: line });
      const name = MEANT_AS_ASSIGNMENT.exec(line)?.[1];
      if (name && !Object.hasOwn(file.values, name)) file.unread.set(name, index + 1);
    }
  } catch (error) {
    file.problems.push({ file: path, line: null, message: messageOf(error) });
  }
  return file;
}

function readPrivateFile(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new InputError('the env file does not exist; create it, or name another with --env');
  if (!stats.isFile()) throw new InputError('expected a regular file, found a folder or a device');
  if (stats.mode & 0o066) {
    const mode = (stats.mode & 0o777).toString(8);
    throw new InputError(`group or others can read or write it (mode ${mode}); run chmod 600 on it`);
  }
  return readTextFile(path, MIB);
}

/**
 * A secret as a container mounts it: often readable by all, and behind a link. No message shows the path, which
 * may be the secret itself, set in the wrong variable.
 */
export function readSecretFile(path: string): string {
  try {
    if (statSync(path).mode & 0o002)
      throw new InputError('anyone can write to its file; run chmod o-w on it');
    const value = readTextFile(path, MIB).replace(/[\r\n]+$/, '');
    if (value === '') throw new InputError('its file is empty');
    return value;
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`expected the path of a file that can be read, found ${codeOf(error)}`);
  }
}
