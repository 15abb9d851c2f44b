/** Keeps a store of this release, on each engine, for later releases to open. Run it once for each new format. */
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';

import mysql from 'mysql2';
import { run, startDatabase } from '../../ops/demo/database.ts';
import { version } from '../../package.json';
import { startApi } from '../support/api.ts';
import { createProject, job, ROOT, TOKEN } from '../support/project.ts';

const QUESTIONS = [
  'history',
  'audit',
  'blackout list',
  'list',
  'calendar 2026',
  'explain a --at 2026-03-10T10:01',
  'explain off --at 2026-03-10T10:00',
];
const KASI =
  '{"response":{"header":{"resultCode":"00"},"body":{"totalCount":1,"items":{"item":{"locdate":20260311,"dateName":"임시공휴일","isHoliday":"Y"}}}}}';
const manifest = {
  defaults: { retries: 0 },
  jobs: [
    job('a'),
    job('owed', '3 10 * * *'),
    job('한글', '10s', { path: '/k' }),
    job('off', '1m', { enabled: false }),
  ],
};
const dir = `${ROOT}test/fixtures/stores/${version}`;
mkdirSync(dir, { recursive: true });
writeFileSync(`${dir}/dispatch.yaml`, `${JSON.stringify(manifest)}\n`, { flag: 'wx' });

const database = await startDatabase();
for (const [engine, url] of [['sqlite'], ['mysql', await database.create()]]) {
  const api = await startApi((_, response) => response.end(KASI));
  const project = createProject(manifest, {
    DEV_CRON_BASE_URL: api.url,
    DEV_CRON_TOKEN: TOKEN,
    DISPATCH_STORE_URL: url,
  });
  const node = ['--import', 'data:text/javascript,import os from "node:os"; os.hostname = () => "api-1"'];
  await project.tick('10:00:01', { node });
  for (const words of [
    'pause 한글 --note 점검',
    'blackout add 2026-05-04 --job a',
    'policy a --days mon-fri',
    'calendar sync',
    '--job owed',
  ]) {
    await project.run(words, {
      at: '10:00:30',
      node,
      env: words.includes('sync') ? { KASI_SERVICE_KEY: 'key', KASI_BASE_URL: api.url } : {},
    });
  }
  api.stop();
  await project.tick('10:03:01', { node });

  const answers = {};
  for (const words of QUESTIONS) answers[words] = await project.json(words, { at: '10:03:30' });
  writeFileSync(`${dir}/${engine}.answers`, `${JSON.stringify(answers)}\n`);
  if (url) writeFileSync(`${dir}/mysql.sql`, await dump(url));
  else copyFileSync(project.path('.runtime/dispatch.db'), `${dir}/sqlite.db`);
  await project.remove();
}
await database.remove();

async function dump(url) {
  let text = '';
  for (const [table] of (await run(url, 'SHOW TABLES')).map(Object.values)) {
    text += `${(await run(url, `SHOW CREATE TABLE ${table}`))[0]['Create Table']};\n`;
    for (const row of await run(url, `SELECT * FROM ${table}`))
      text += `${mysql.format('INSERT INTO ?? VALUES (?)', [table, Object.values(row)])};\n`;
  }
  return text;
}
