/**
 * A store cannot know that it has been put back from a backup. So a file beside it has its id and its revision,
 * which every tick and every control raises.
 */

import type { Site } from '../manifest/site.ts';
import type { Queries } from './engine/sql.ts';
import { readHostFile, writeHostFile } from './host-files.ts';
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
  const before = readHostFile(site, 'store.json');
  const id = await storeIdOf(queries);
  const revision = async () => Number(await readMeta(queries, 'revision'));
  const notice = async (code: Notice['code'], message: string) => {
    await addNotice(queries, { code, message, at: now });
    await warn(message);
  };
  if (before && before.id === id) {
    if ((await revision()) < before.revision) await notice('store-went-back', WENT_BACK);
  } else if (before?.id && !site.storeId && !(await answersTo(queries, before.id))) {
    // Under an installed line, another store is one that `install` has accepted.
    await notice('store-replaced', REPLACED);
  }
  const result = await work();
  const mark = { id, revision: await revision() };
  try {
    writeHostFile(site, 'store.json', mark);
  } catch {
    // A full disk must not stop a tick on MySQL, and a revision that is too low does no harm.
  }
  return result;
}
