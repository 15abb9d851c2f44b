import { spawn } from 'node:child_process';
import { chmodSync, closeSync } from 'node:fs';
import { openPrivate } from '../../env/runtime-dir.ts';
import { codeOf, messageOf } from '../../errors/cause.ts';
import { ExpectedError } from '../../errors/expected.ts';
import type { Site } from '../../manifest/site.ts';
import { systemClock } from '../../time/clock.ts';
import { SECOND } from '../../time/duration.ts';

export interface FileLock {
  fd: number;
  lost: AbortSignal;
  release(): Promise<void>;
}

const BUSY = 75;
const POLL = 50;

/** The file is never deleted: a new one of the same name would let a second holder in. */
export async function lockFile(
  path: string,
  kind: Site['lock'],
  wait: number,
  stop?: AbortSignal,
): Promise<FileLock | undefined> {
  const fd = openPrivate(path);
  const loss = new AbortController();
  let unlock: (() => Promise<void>) | undefined;
  try {
    unlock = kind === 'flock' ? await flock(fd, wait, stop) : await lockDirectory(path, wait, loss, stop);
  } finally {
    if (!unlock) closeSync(fd);
  }
  const release = async () => {
    await unlock?.();
    closeSync(fd);
  };
  return unlock && { fd, lost: loss.signal, release };
}

/** It has to take the lock for a moment. A flock is then freed at once, however busy this process is. */
export async function isLocked(path: string, kind: Site['lock']): Promise<boolean> {
  if (kind === 'flock') {
    const fd = openPrivate(path);
    const taking = flock(fd, 0, undefined);
    // Only the child has the file open now, so the lock ends when it exits.
    closeSync(fd);
    return !(await taking);
  }
  const lock = await lockFile(path, kind, 0);
  await lock?.release();
  return !lock;
}

/** A flock belongs to the open file, so it outlives the child that took it and ends when we close or die. */
function flock(fd: number, wait: number, stop: AbortSignal | undefined) {
  return new Promise<(() => Promise<void>) | undefined>((resolve, reject) => {
    const fail = (cause: string) =>
      reject(new ExpectedError(`flock failed (${cause}). Install util-linux, or set \`lock: lockfile\`.`));
    const options = ['--wait', String(wait / SECOND), '--conflict-exit-code', String(BUSY), '3'];
    // The C locale, since flock reads the decimal point by locale.
    const env = { PATH: `${process.env.PATH}:/usr/bin:/bin`, LC_ALL: 'C' };
    spawn('flock', options, { stdio: ['ignore', 'ignore', 'ignore', fd], env, signal: stop })
      .on('error', (error) => (stop?.aborted ? resolve(undefined) : fail(messageOf(error))))
      .on('exit', (code) => {
        if (code === 0) resolve(async () => {});
        else if (code === BUSY || code === null) resolve(undefined);
        else fail(`exit ${code}`);
      });
  });
}

/** Where there is no kernel flock. A holder that stalls for 10 s loses it, and learns so through `loss`. */
async function lockDirectory(
  path: string,
  wait: number,
  loss: AbortController,
  stop: AbortSignal | undefined,
) {
  const { default: lockfile } = await import('proper-lockfile');
  const lockfilePath = `${path}.held`;
  const onCompromised = (error: Error) => {
    const message = `The lock ${path} was lost (${error.message}), so the round was stopped. The next tick will go on.`;
    loss.abort(new ExpectedError(message));
  };
  for (let waited = 0; !stop?.aborted; waited += POLL) {
    try {
      const unlock = await lockfile.lock(path, { lockfilePath, onCompromised });
      chmodSync(lockfilePath, 0o700);
      return async () => (loss.signal.aborted ? undefined : unlock());
    } catch (error) {
      if (codeOf(error) !== 'ELOCKED') throw error;
    }
    if (waited >= wait) break;
    await systemClock.sleep(POLL, stop);
  }
  return undefined;
}
