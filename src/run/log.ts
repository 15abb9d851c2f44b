import { closeSync, constants, fstatSync, readSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openPrivate } from '../env/runtime-dir.ts';
import { messageOf } from '../errors/cause.ts';
import { escapeControls } from '../errors/quote.ts';
import type { Site } from '../manifest/site.ts';
import type { Entry } from '../record/events.ts';
import { lockFile } from '../store/locks/file-lock.ts';
import { SECOND } from '../time/duration.ts';

const MAX_SIZE = 10 * 1024 * 1024;

/** Appends to `dispatch.log`. The store is the authority, so a log that fails is reported once and stops nothing. */
export function openLog(site: Site, onFailure: (message: string) => void): (entry: Entry) => Promise<void> {
  const path = join(site.runtimeDir, 'dispatch.log');
  let hasFailed = false;
  return async (entry) => {
    try {
      if (append(path, `${escapeControls(JSON.stringify(entry))}\n`) >= MAX_SIZE) await rotate(path, site);
    } catch (error) {
      if (!hasFailed) onFailure(`Cannot write ${path}: ${messageOf(error)}`);
      hasFailed = true;
    }
  };
}

/** One write, to a file opened for it, so that lines of several processes neither mix nor miss a rotation. */
function append(path: string, line: string): number {
  const fd = openPrivate(path, constants.O_APPEND);
  try {
    const { size } = fstatSync(fd);
    writeFileSync(fd, endsMidLine(fd, size) ? `\n${line}` : line);
    return size + Buffer.byteLength(line);
  } finally {
    closeSync(fd);
  }
}

/** As it does when a full disk cut the last write short. */
function endsMidLine(fd: number, size: number): boolean {
  const last = Buffer.from('\n');
  if (size > 0) readSync(fd, last, 0, 1, size - 1);
  return last.toString() !== '\n';
}

async function rotate(path: string, site: Site): Promise<void> {
  const lock = await lockFile(`${path}.lock`, site.lock, SECOND);
  try {
    // Whoever had the lock before us may have rotated already, and a second rename would lose the old log.
    if (lock && statSync(path).size >= MAX_SIZE) {
      renameSync(path, `${path}.1`);
      closeSync(openPrivate(path));
    }
  } finally {
    await lock?.release();
  }
}
