/** The tarball, installed outside the checkout with nothing but what it declares. */
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { useApi } from '../support/fixtures.ts';
import { createProject, firstLine, ROOT } from '../support/project.ts';

const { dependencies, version } = JSON.parse(readFileSync(`${ROOT}package.json`, 'utf8'));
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
  // Packing builds, which in the checkout would pull `dist` from under the other tests.
  for (const name of ['bin', 'docs', 'manifests', 'ops', 'src', 'package.json', 'tsconfig.json', 'README.md'])
    cpSync(ROOT + name, workshop.path(name), { recursive: true });
  symlinkSync(`${ROOT}node_modules`, workshop.path('node_modules'));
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
  expect((await dispatch('install', '--dry-run')).stdout).toContain(
    `${installed('bin/dispatch')} --manifest`,
  );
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
  for (const name of ['commander', 'luxon', 'mysql2', 'hono', 'yaml', 'zod'])
    expect(notices).toContain(readFileSync(licenceOf(name), 'utf8').trim());
  expect(existsSync(installed('src'))).toBe(false);
});

function licenceOf(name) {
  return ['LICENSE', 'LICENSE.md', 'License']
    .map((file) => `${ROOT}node_modules/${name}/${file}`)
    .find(existsSync);
}
