/** `cron-dispatch-guard`, packed and installed outside the checkout. */
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createProject, ROOT, TOKEN } from '../support/project.ts';

const app = createProject();
const inApp = execa({ cwd: app.dir, stdin: 'ignore', env: { npm_config_cache: app.path('cache') } });

beforeAll(async () => {
  app.write('package.json', '{}');
  const { stdout: tarball } = await inApp`npm pack --offline --silent ${ROOT}dist/cron-dispatch-guard`;
  await inApp`npm install --offline --no-audit ./${tarball}`;
});
afterAll(app.remove);

test('it installs alone, serves a call, and agrees with the other copy on delivery', async () => {
  expect(readdirSync(app.path('node_modules')).filter((name) => name[0] !== '.')).toEqual([
    'cron-dispatch-guard',
  ]);
  app.write(
    'use.mjs',
    `import { createServer } from 'node:http';
     import { createRequire } from 'node:module';
     import { createCronGuard } from 'cron-dispatch-guard';
     import { externalDeliveryAllowed } from '${ROOT}dist/guard.mjs';
     const isSame = createRequire(import.meta.url)('cron-dispatch-guard').createCronGuard === createCronGuard;
     const router = createCronGuard({ env: { DEV_CRON_TOKEN: '${TOKEN}' }, receipts: 'memory' }).router({
       'GET /a': (_, response) => response.end(isSame + ' ' + externalDeliveryAllowed()),
     });
     const server = createServer(router).listen(0, '127.0.0.1', async () => {
       const headers = { 'x-dev-cron-token': '${TOKEN}', 'idempotency-key': 'k' };
       const reply = await fetch('http://127.0.0.1:' + server.address().port + '/_dispatch/call/a', { headers });
       console.log(await reply.text());
       server.close();
     });`,
  );
  expect((await inApp`${process.execPath} use.mjs`).stdout).toBe('true false');
});

test('its router has types in both module systems', async () => {
  mkdirSync(app.path('node_modules/@types'));
  for (const name of ['@types/node', 'fastify'])
    symlinkSync(`${ROOT}node_modules/${name}`, app.path(`node_modules/${name}`));
  const source = `import { createServer } from 'node:http';
    import { createCronGuard } from 'cron-dispatch-guard';
    import fastify from 'fastify';
    const router = createCronGuard({ receipts: 'memory' }).router({
      'GET /a': (_, response) => response.end(),
      'GET /b': { handler: (request, response) => response.end(request.url), destructive: true },
    });
    createServer(router);
    fastify().addHook('onRequest', (request, reply, done) => router(request.raw, reply.raw, done));
    // @ts-expect-error
    createCronGuard({ receipts: 'disk' });`;
  for (const name of ['use.mts', 'use.cts']) app.write(name, source);
  const options = ['--noEmit', '--strict', '--module', 'node16', '--types', 'node', 'use.mts', 'use.cts'];
  expect(await inApp(`${ROOT}node_modules/.bin/tsc`, options, { reject: false })).toMatchObject({
    stdout: '',
    exitCode: 0,
  });
});
