/** The tarball, installed outside the checkout with nothing but what it declares. */
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { createPool } from 'mysql2/promise';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { run } from '../../ops/demo/database.ts';
import { startExampleApi } from '../../ops/demo/example-api.ts';
import { shellCommand } from '../../src/errors/quote.ts';
import { linksOf, PAGES } from '../docs/pages.ts';
import { useApi } from '../support/fixtures.ts';
import { startMysql8 } from '../support/mysql8.ts';
import { brief, createProject, firstLine, ROOT, TOKEN } from '../support/project.ts';

const description = JSON.parse(readFileSync(`${ROOT}package.json`, 'utf8'));
const { dependencies, version } = description;
const [workshop, app] = [createProject(), createProject()];
const installed = (path) => app.path(`node_modules/cron-dispatch/${path}`);
const inApp = execa({
  cwd: app.dir,
  env: { HOME: app.dir, PATH: `${ROOT}test/support/bin:${dirname(process.execPath)}:/usr/bin:/bin` },
  extendEnv: false,
  stdin: 'ignore',
});
const dispatch = (...words) => inApp('node_modules/.bin/dispatch', words);

beforeAll(async () => {
  const parts = ['bin', 'docs', 'guards', 'manifests', 'ops', 'src'];
  for (const name of [...parts, ...PAGES]) cpSync(ROOT + name, workshop.path(name), { recursive: true });
  // Packing must start the build, or the tarball has no `dist`. Here the build copies the one that `npm test` made.
  const scripts = { ...description.scripts, build: shellCommand(['cp', '-R', `${ROOT}dist`, '.']) };
  workshop.write('package.json', JSON.stringify({ ...description, scripts }));
  await execa('npm', ['pack', '--offline'], { cwd: workshop.dir });

  // Its dependencies are linked from the checkout, so that no registry is asked and SQLite is not compiled again.
  const links = Object.keys(dependencies).map((name) => `${ROOT}node_modules/${name}`);
  const tarball = workshop.path(`cron-dispatch-${version}.tgz`);
  app.write('package.json', '{}');
  await execa('npm', ['install', '--offline', '--ignore-scripts', '--no-audit', tarball, ...links], {
    cwd: app.dir,
  });
  await workshop.remove();
  await dispatch('init');
});
afterAll(app.remove);

test('init, a real tick and install --dry-run work', async () => {
  const api = await useApi();
  app.write('dispatch.env', app.read('dispatch.env').replace('http://127.0.0.1:3000', api.url));
  expect((await dispatch()).stdout).toMatch(/PASS +heartbeat/);
  expect(api.requests[0].headers['x-dev-cron-token']).toBe(/TOKEN=(\w+)/.exec(app.read('dispatch.env'))[1]);
  // The link stays as it was typed.
  expect((await dispatch('install', '--dry-run')).stdout).toContain(
    `${app.path('node_modules/.bin/dispatch')} --manifest`,
  );
});

test('the development manifest ticks behind the fence, on a MySQL 8.4 that has forgotten its logins', async () => {
  const mysql = await startMysql8();
  onTestFinished(mysql.remove);
  const url = await mysql.create();
  await run(url, 'CREATE TABLE t_member (email VARCHAR(255))');
  // Like a restart, this empties the cache of logins.
  await run(mysql.url, 'FLUSH PRIVILEGES');

  const manifest = installed('manifests/development.yaml');
  const { lock_name: lockName, synthetic_roots_sql: syntheticRootsSql } = parse(
    readFileSync(manifest, 'utf8'),
  ).fence;
  const pool = createPool({ uri: url, ssl: { rejectUnauthorized: false } });
  const api = await startExampleApi({
    env: { DEV_CRON_TOKEN: TOKEN },
    fence: { pool, lockName, syntheticRootsSql },
  });
  onTestFinished(() => Promise.all([api.close(), pool.end()]));
  app.write(
    'dev.env',
    `DEV_CRON_TOKEN=${TOKEN}\nDEV_CRON_BASE_URL=${api.url}\nDEV_CRON_FENCE_URL=${url}\nDISPATCH_STORE_URL=${url}\n`,
  );
  const json = async (...words) =>
    JSON.parse(
      (
        await dispatch('-m', manifest, '--env', 'dev.env', '--runtime-dir', 'dev', '--json', ...words).catch(
          (error) => error,
        )
      ).stdout,
    );

  expect(brief(await json('--once'))).toEqual(
    expect.arrayContaining(['checkMatch PASS ok', 'remindMatchCard PASS ok']),
  );
  expect(api.handled).toContain('checkMatch');
  await pool.query("INSERT INTO t_member VALUES ('devdata+1@example.invalid')");
  expect(await json('fence', 'status')).toMatchObject({ held: false, synthetic_roots: 1 });
  expect(brief(await json('--job', 'checkMatch'))).toEqual(['checkMatch SKIP maintenance']);
});

test('it has each page of the manual, each file that those link to, and the Python guard', () => {
  const linked = PAGES.flatMap(linksOf).map(({ file }) => file);
  const python = ['pyproject.toml', 'src/cron_dispatch_guard/__init__.py'].map(
    (file) => `guards/python/${file}`,
  );
  expect([...PAGES, ...linked, ...python].filter((file) => !existsSync(installed(file)))).toEqual([]);
});

test('serve has its console', async () => {
  const server = dispatch('serve', '--port', '0', '--json');
  onTestFinished(() => server.kill() && server);
  const { url } = JSON.parse(await firstLine(server));
  for (const path of ['/', '/app.js', '/style.css']) expect((await fetch(url + path)).status).toBe(200);
});

test('init points to a schema that knows the manifest', () => {
  const path = fileURLToPath(/\$schema=(.*)/.exec(app.read('dispatch.yaml'))[1]);
  const { properties, required } = JSON.parse(readFileSync(path, 'utf8'));
  expect([path, required, properties.jobs.items.required]).toEqual([
    installed('dist/manifest.schema.json'),
    ['jobs'],
    ['name', 'schedule', 'path'],
  ]);
});

test('import and require give the same guard', async () => {
  app.write(
    'both.mjs',
    `import { createRequire } from 'node:module';
     import { createCronGuard, externalDeliveryAllowed } from 'cron-dispatch/guard';
     const required = createRequire(import.meta.url)('cron-dispatch/guard');
     console.log(required.createCronGuard === createCronGuard, externalDeliveryAllowed());`,
  );
  expect((await inApp(process.execPath, ['both.mjs'])).stdout).toBe('true true');
});

test('the guard has its types in both module systems', async () => {
  mkdirSync(app.path('node_modules/@types'));
  for (const name of ['@types/node', 'mysql2'])
    symlinkSync(`${ROOT}node_modules/${name}`, app.path(`node_modules/${name}`));
  const source = `import { createServer } from 'node:http';
    import { createCronGuard } from 'cron-dispatch/guard';
    import { createPool } from 'mysql2/promise';
    const guard = createCronGuard({ fence: { pool: createPool(''), lockName: 'a', syntheticRootsSql: 'b' } });
    createServer(guard((_, response) => response.end(), { destructive: true }));
    // @ts-expect-error
    createCronGuard({ envFile: 1 });`;
  for (const name of ['use.mts', 'use.cts']) app.write(name, source);
  const options = ['--noEmit', '--strict', '--module', 'node16', '--types', 'node', 'use.mts', 'use.cts'];
  expect(await inApp(`${ROOT}node_modules/.bin/tsc`, options, { reject: false })).toMatchObject({
    stdout: '',
    exitCode: 0,
  });
});

test('bundled code keeps its licences, and the source stays out', () => {
  const notices = readFileSync(installed('dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
  for (const name of ['commander', 'mysql2', 'hono', 'yaml', 'zod'])
    expect(notices).toContain(readFileSync(licenceOf(name), 'utf8').trim());
  expect(existsSync(installed('src'))).toBe(false);
});

function licenceOf(name) {
  return ['LICENSE', 'LICENSE.md', 'License']
    .map((file) => `${ROOT}node_modules/${name}/${file}`)
    .find(existsSync);
}
