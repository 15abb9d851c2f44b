/** Keeps a store of this release, on each engine, for later releases to open. Run it once for each new format. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { execa } from 'execa';
import mysql from 'mysql2';
import { run, startDatabase } from '../../ops/demo/database.ts';
import { startPostgres } from '../../ops/demo/postgres.ts';
import { version } from '../../package.json';
import { startApi } from '../support/api.ts';
import { createProject, job, ROOT, TOKEN } from '../support/project.ts';
import { engineOf, readTables } from '../support/tables.ts';

const QUESTIONS = [
  'history',
  'audit',
  'blackout list',
  'list',
  'calendar 2026',
  'explain a --at 2026-03-10T10:01',
  'explain off --at 2026-03-10T10:00',
  'explain moved --at 2026-03-10T10:00',
  'explain missed --at 2026-03-10T08:00',
  'history renamed',
  'report settle --from 2026-03-10',
  'token list',
];
const KASI =
  '{"response":{"header":{"resultCode":"00"},"body":{"totalCount":1,"items":{"item":{"locdate":20260311,"dateName":"임시공휴일","isHoliday":"Y"}}}}}';
const ROUTES = {
  version: 1,
  routes: [{ method: 'GET', path: '/guarded', destructive: false }],
  receipts: 'one',
};
const AT_TEN = '0 10 * * *';
const manifestWith = (...jobs) => ({
  guard: { path: '/_dispatch' },
  defaults: { retries: 0, guarded: false },
  jobs: [
    job('a'),
    job('owed', '3 10 * * *'),
    job('한글', '10s', { path: '/k' }),
    job('off', '1m', { enabled: false }),
    job('moved', '0 10 8 * *', { schedule_policy: { roll: 'following', offset: 1 } }),
    job('chained', AT_TEN, { after: ['moved'] }),
    job('missed', '0 8 * * *'),
    job('guarded', AT_TEN, { guarded: true }),
    job('settle', AT_TEN),
    ...jobs,
  ],
});
// The edit renames one job clearly, and leaves unclear which of two another stands for.
const twin = (name) => job(name, AT_TEN, { path: '/twin' });
const beforeEdit = manifestWith(job('oldName', AT_TEN, { path: '/renamed' }), twin('one'), twin('other'));
const manifest = manifestWith(job('renamed', AT_TEN), twin('either'));

function reply({ job, url, headers }, response) {
  if (job === 'guarded') response.destroy();
  else if (job === 'settle' && headers['x-dispatch-attempt'] === '1')
    response.writeHead(500).end('{"message":"the bank is closed"}');
  else if (job === 'settle') response.end('{"result":{"processed":120}}');
  else response.setHeader('x-dispatch-guard', '1').end(url === '/_dispatch' ? JSON.stringify(ROUTES) : KASI);
}

const dir = `${ROOT}test/fixtures/stores/${version}`;
if (existsSync(dir)) throw new Error(`${dir} exists, and a released fixture never changes.`);
const files = { 'dispatch.yaml': `${JSON.stringify(manifest)}\n` };

await keep();
for (const start of [startDatabase, startPostgres]) {
  const database = await start();
  await database.create().then(keep).finally(database.remove);
}
mkdirSync(dir);
for (const [name, content] of Object.entries(files)) writeFileSync(`${dir}/${name}`, content);

/** The store at a `url`, or else in SQLite. */
async function keep(url) {
  const engine = engineOf(url);
  const api = await startApi(reply);
  const project = createProject(beforeEdit, {
    DEV_CRON_BASE_URL: api.url,
    DEV_CRON_TOKEN: TOKEN,
    DISPATCH_STORE_URL: url,
    DISPATCH_ALERT_URL: `${api.url}/alerts`,
  });
  const node = ['--import', 'data:text/javascript,import os from "node:os"; os.hostname = () => "api-1"'];
  await project.tick('07:00:01', { node });
  await project.tick('10:00:01', { node });
  project.setManifest(manifest);
  for (const words of [
    'pause 한글 --note 점검',
    'blackout add 2026-05-04 --job a',
    'policy a --days mon-fri',
    'calendar sync',
    '--job owed',
    'ack missed',
    '--job settle',
    'token add finance --read-only',
  ]) {
    await project.run(words, {
      at: '10:00:30',
      node,
      env: words.includes('sync') ? { KASI_SERVICE_KEY: 'key', KASI_BASE_URL: api.url } : {},
    });
  }
  api.stop();
  await project.tick('10:03:01', { node });

  const empty = Object.entries(await readTables(project, url)).filter(([, rows]) => rows.length === 0);
  if (empty.length > 0) throw new Error(`Nothing here fills ${empty.map(([name]) => name).join(', ')}.`);

  const answers = {};
  for (const words of QUESTIONS) answers[words] = await project.json(words, { at: '10:03:30' });
  files[`${engine}.answers`] = `${JSON.stringify(answers)}\n`;
  if (url) files[`${engine}.sql`] = await (engine === 'mysql' ? dumpMysql(url) : dumpPostgres(url));
  else files['sqlite.db'] = readFileSync(project.path('.runtime/dispatch.db'));
  await project.remove();
}

async function dumpPostgres(url) {
  const { stdout } = await execa('pg_dump', ['--inserts', '--no-owner', url], { lines: true });
  // Without empty lines, comments and psql's own commands.
  return `${stdout.filter((line) => !/^($|--|\\)/.test(line)).join('\n')}\n`;
}

async function dumpMysql(url) {
  let text = '';
  for (const [table] of (await run(url, 'SHOW TABLES')).map(Object.values)) {
    text += `${(await run(url, `SHOW CREATE TABLE ${table}`))[0]['Create Table']};\n`;
    for (const row of await run(url, `SELECT * FROM ${table}`))
      text += `${mysql.format('INSERT INTO ?? VALUES (?)', [table, Object.values(row)])};\n`;
  }
  return text;
}
