/** A store that has vanished took the pauses and the claims with it, so a new one must not pass for it. */

import { InputError } from '../errors/expected.ts';
import type { Site } from '../manifest/site.ts';
import type { Engine, Queries } from './engine/sql.ts';
import { readMeta } from './tables/meta.ts';

export class VanishedStoreError extends InputError {
  constructor(site: Site, engine: Engine) {
    const [where, putBack] =
      engine === 'sqlite'
        ? [`in ${site.runtimeDir}`, 'Put it back']
        : ['at DISPATCH_STORE_URL', 'Put it back, or if that URL is new, run `dispatch store copy`'];
    super(
      `The store that dispatch was started or installed with (${site.storeId}) is not ${where}. Nothing runs, since it ` +
        `had the pauses and the record of what has run. ${putBack}. To accept a new one, run \`dispatch install\` again; ` +
        'a `dispatch run` that was not installed accepts one when it is restarted.',
    );
  }
}

/** Undefined for a reader, when there is no store yet. */
export async function storeIdOf(queries: Queries): Promise<string | undefined> {
  return (await readMeta(queries, 'store_id')) || undefined;
}

/** Whether `id` is the store's own, or that of a store which was copied into it. */
export async function answersTo(queries: Queries, id: string): Promise<boolean> {
  return (await storeIdOf(queries)) === id || (await readMeta(queries, `copied:${id}`)) !== undefined;
}

/** Whether `store copy` has brought the contents of `source` here, directly or through other stores. */
export async function hasCopyOf(queries: Queries, source: Queries): Promise<boolean> {
  return (await readMeta(queries, `copied:${await storeIdOf(source)}`)) !== undefined;
}
