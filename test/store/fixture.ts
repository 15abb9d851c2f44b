import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { run } from '../../ops/demo/database.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { ROOT } from '../support/project.ts';
import { engineOf, readTables } from '../support/tables.ts';

export const STORES = `${ROOT}test/fixtures/stores`;

/** `THOROUGH=1` tries every case of a migration, where `npm test` takes a sample. */
export const IS_THOROUGH = process.env.THOROUGH === '1';

/** The releases that have left a store of an engine. */
export function releasesOn(engine) {
  return readdirSync(STORES).filter((release) => existsSync(`${STORES}/${release}/${engine}.answers`));
}

/** A project with the store that a release wrote: at a `url`, or else in SQLite. */
export async function useReleasedStore(release, url) {
  const read = (name) => readFileSync(`${STORES}/${release}/${name}`, 'utf8');
  const { api, project } = await setUpInProcess(read('dispatch.yaml'), { DISPATCH_STORE_URL: url });
  mkdirSync(project.path('.runtime'), { mode: 0o700 });
  const engine = engineOf(url);
  if (url) await run(engine === 'mysql' ? `${url}?multipleStatements=true` : url, read(`${engine}.sql`));
  else copyFileSync(`${STORES}/${release}/sqlite.db`, project.path('.runtime/dispatch.db'));
  const answers = JSON.parse(read(`${engine}.answers`));
  return { api, project, answers, tables: () => readTables(project, url) };
}
