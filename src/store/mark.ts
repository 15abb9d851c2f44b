/**
 * A store cannot know that it has been put back from a backup. So each host keeps a *mark*: a file with the store's id
 * and its revision, which every tick, call and control raises. A store whose revision is below the mark has gone back.
 */
import type { Site } from '../manifest/site.ts';
import type { Restore } from '../record/controls.ts';
import type { Queries, Sql } from './engine/sql.ts';
import { readHostFile, tryWriteHostFile } from './host-files.ts';
import { answersTo, storeIdOf } from './identity.ts';
import { FORMAT, hasTable } from './schema/migrate.ts';
import { addEvent } from './tables/events.ts';
import { nextRevision, readJsonMeta, readMeta, writeJsonMeta, writeMeta } from './tables/meta.ts';
import { lastTick } from './tables/ticks.ts';
import { readStoredTokens, revokeTokens, type StoredToken } from './tables/tokens.ts';

export const WENT_BACK =
  'The store has gone back in time, as after a restore. Slots that it has forgotten are unknown, and no tick sends ' +
  'them again. It has forgotten its latest controls too: compare `dispatch audit` with what you had set, and see `dispatch token list`.';
const REPLACED =
  'The store is not the one that this host used before. The pauses, blackouts, runs and history of that one ' +
  'are gone: set the controls again.';

/** Compares the store with the file. Gives a warning if the store is not as this host left it. */
export async function checkMark(sql: Sql, site: Site, now: number): Promise<string | undefined> {
  const mark = readHostFile(site, 'store.json');
  if (!mark?.id) return undefined;
  if (mark.id === (await storeIdOf(sql))) {
    if ((await revisionOf(sql)) >= mark.revision) return undefined;
    return sql.transaction(async (tx) => {
      await nextRevision(tx);
      // Another process may have noticed it at the same moment.
      if ((await revisionOf(tx)) <= mark.revision) await noteRestore(tx, now, mark.revision);
      return WENT_BACK;
    });
  }
  // Under an installed line, another store is one that `install` has accepted.
  if (site.storeId || (await answersTo(sql, mark.id))) return undefined;
  // An older store has no events.
  if (Number(await readMeta(sql, 'format')) >= FORMAT) {
    await addEvent(sql, 'notice', { code: 'store-replaced', message: REPLACED }, now);
  }
  await writeMark(sql, site);
  return REPLACED;
}

/** For a reader. It may be the first to see a restore, and cannot write that down. */
export async function findUnnotedRestore(
  queries: Queries,
  site: Site,
  now: number,
): Promise<Restore | undefined> {
  const mark = readHostFile(site, 'store.json');
  const hasGoneBack =
    mark?.id && (await revisionOf(queries)) < mark.revision && mark.id === (await storeIdOf(queries));
  return hasGoneBack ? forgottenTime(queries, now) : undefined;
}

/** A store that has gone back in time may have a token that was removed since, so none of its tokens counts. */
export async function readTokens(queries: Queries, site: Site): Promise<StoredToken[]> {
  // Asked first, since a tick may note the restore at any moment.
  const hasGoneBack = await findUnnotedRestore(queries, site, Date.now());
  const tokens = await readStoredTokens(queries);
  return hasGoneBack ? tokens.map((token) => ({ ...token, hash: null })) : tokens;
}

export async function writeMark(queries: Queries, site: Site): Promise<void> {
  const mark = { id: await storeIdOf(queries), revision: await revisionOf(queries) };
  // A full disk must not stop a tick on a server, and a revision that is too low does no harm.
  tryWriteHostFile(site, 'store.json', mark);
}

/** Notes that the store has forgotten the time since its last write. It works in every format. */
export async function noteRestore(tx: Queries, now: number, knownRevision = 0): Promise<void> {
  await writeJsonMeta(tx, 'restore', await forgottenTime(tx, now));
  if (await hasTable(tx, 'dispatch_tokens')) await revokeTokens(tx);
  // Far above every host's file, so that no other host takes it for a second restore.
  await writeMeta(tx, 'revision', String(Math.max(now, knownRevision + 1, await revisionOf(tx))));
}

async function forgottenTime(queries: Queries, now: number): Promise<Restore> {
  const earlier = await readJsonMeta<Restore>(queries, 'restore');
  const lastWrite = (await lastTick(queries, now))?.at ?? now;
  const from = earlier && earlier.firstTickAt === undefined ? Math.min(earlier.from, lastWrite) : lastWrite;
  return { from, until: now };
}

async function revisionOf(queries: Queries): Promise<number> {
  return Number(await readMeta(queries, 'revision'));
}
