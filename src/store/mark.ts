/**
 * A store cannot know that it has been put back from a backup. So a file beside it has its id and its revision,
 * which every tick and every control raises.
 */
import { closeSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { openPrivate } from '../config/runtime-dir.ts';
import type { Site } from '../config/site.ts';
import type { Queries } from './engine/sql.ts';
import { answersTo, storeIdOf } from './identity.ts';
import { readMeta } from './tables/meta.ts';
import { addNotice, type Notice } from './tables/notices.ts';

const WENT_BACK =
  'The store has gone back in time, as after a restore. It has forgotten its latest controls and claims, so a ' +
  'slot may run again. Compare `dispatch audit` with what you had set.';
const REPLACED =
  'The store is not the one that this host used before. The pauses, blackouts, claims and history of that one ' +
  'are gone: set the controls again.';

/** Does `work`, which raises the revision. `warn` hears of a store that is not as this host left it. */
export async function keepingMark<T>(
  queries: Queries,
  site: Site,
  { now, warn }: { now: number; warn(message: string): unknown },
  work: () => Promise<T>,
): Promise<T> {
  const [markedId, markedRevision] = withMark(site, (fd) => readFileSync(fd, 'utf8'))?.split(/\s+/) ?? [];
  const id = await storeIdOf(queries);
  const notice = async (code: Notice['code'], message: string) => {
    await addNotice(queries, { code, message, at: now });
    await warn(message);
  };
  if (markedId === id) {
    if (Number(await readMeta(queries, 'revision')) < Number(markedRevision))
      await notice('store-went-back', WENT_BACK);
  } else if (markedId && !site.storeId && !(await answersTo(queries, markedId))) {
    // Under an installed line, another store is one that `install` has accepted.
    await notice('store-replaced', REPLACED);
  }
  const result = await work();
  // In place and of one length, so that nobody reads half of it. A revision that is too low does no harm.
  const mark = `${id} ${await readMeta(queries, 'revision')}`.padEnd(63);
  withMark(site, (fd) => writeSync(fd, `${mark}\n`, 0));
  return result;
}

/** A disk that is full must not stop a pause. */
function withMark<T>(site: Site, use: (fd: number) => T): T | undefined {
  let fd: number | undefined;
  try {
    fd = openPrivate(join(site.runtimeDir, 'store-mark'));
    return use(fd);
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
