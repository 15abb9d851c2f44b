/** `cron-dispatch-guard`, packed and installed outside the checkout. */
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { freePort, run } from '../../ops/demo/database.ts';
import { useDatabase, usePostgres } from '../support/fixtures.ts';
import { createProject, ROOT, TOKEN } from '../support/project.ts';
import { clientOf } from '../support/routed.ts';

const app = createProject([], { DEV_CRON_TOKEN: TOKEN });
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

/** The code blocks of a page. */
function examplesOf(page) {
  const blocks = readFileSync(`${ROOT}docs/${page}`, 'utf8').matchAll(/```[jt]s\n(.*?)```/gs);
  return [...blocks].map(([, code]) => code);
}

describe('beside its peers', () => {
  const mysql = useDatabase();
  const postgres = usePostgres();
  const tsc = (...words) => inApp(`${ROOT}node_modules/.bin/tsc`, words, { reject: false });
  let compiled;

  beforeAll(async () => {
    mkdirSync(app.path('node_modules/@types'));
    for (const name of ['@types/node', '@types/pg', '@nestjs', 'express', 'fastify', 'mysql2', 'pg'])
      symlinkSync(`${ROOT}node_modules/${name}`, app.path(`node_modules/${name}`));
    const source = `import { createServer } from 'node:http';
      import { createCronGuard } from 'cron-dispatch-guard';
      import { dispatchPlugin } from 'cron-dispatch-guard/fastify';
      import { DispatchModule } from 'cron-dispatch-guard/nestjs';
      import { runJob } from 'cron-dispatch-guard/testing';
      import fastify from 'fastify';
      import { createPool } from 'mysql2/promise';
      const guard = createCronGuard({ receipts: { pool: createPool('') } });
      const job = guard.job<{ rows: number }>((run) => ({ rows: run.body.rows }), { atomic: true });
      const router = guard.router({
        'GET /a': job,
        'GET /b': { handler: (request, response) => response.end(request.url), destructive: true },
      });
      createServer(router);
      fastify().addHook('onRequest', (request, reply, done) => router(request.raw, reply.raw, done));
      fastify().register(dispatchPlugin, { guard, routes: { 'GET /a': job } });
      DispatchModule.forRootAsync({ inject: ['file'], useFactory: (envFile: string) => ({ envFile }) });
      runJob(job, { slot: new Date() });
      runJob(async (run) => run.attempt).then((attempt) => attempt.toFixed());
      // @ts-expect-error
      createCronGuard({ receipts: 'disk' });`;
    for (const name of ['typed.mts', 'typed.cts']) app.write(name, source);
    app.write('nest.cts', examplesOf('nestjs.md')[0]);
    const options = '--strict --skipLibCheck --experimentalDecorators --module node16 --types node';
    compiled = await tsc(...options.split(' '), 'typed.mts', 'typed.cts', 'nest.cts');
  });

  test('each entry has types in both module systems', () => {
    expect(compiled).toMatchObject({ stdout: '', exitCode: 0 });
  });

  const [setUp, , jobTest, atomicJob] = examplesOf('guard.md');
  test.each([
    ['guard.md', mysql, setUp],
    ['guard.md#atomic-jobs', postgres, `${atomicJob}\n${jobTest}\nconsole.error(result.processed);`],
    ['fastify.md', postgres, examplesOf('fastify.md')[0]],
    ['nestjs.md', postgres, "import './nest.cjs';"],
  ])('the example of %s settles a period once, and ends on SIGTERM', async (page, database, code) => {
    const url = await database.create();
    await run(url, 'CREATE TABLE settlements (starts TEXT, ends TEXT)');
    const env = { DATABASE_URL: url, CRON_ENV_FILE: app.path('dispatch.env'), PORT: `${await freePort()}` };
    app.write('api.mjs', code);
    const api = inApp(process.execPath, ['api.mjs'], { env, reject: false });
    onTestFinished(() => api.kill('SIGKILL'));
    const { list, send } = clientOf(`http://127.0.0.1:${env.PORT}`);
    await expect.poll(list, { interval: 200 }).toMatchObject({ routes: [{ path: '/cron/settle' }] });

    const headers = {
      'idempotency-key': 'k',
      'x-dispatch-period-start': '2027-01-25T18:00:00+09:00',
      'x-dispatch-period-end': '2027-01-26T18:00:00+09:00',
    };
    const call = async () => (await send('/_dispatch/call/cron/settle', headers, { method: 'POST' })).brief;
    const passed = '200 {"ok":true,"result":{"processed":1}}';
    expect([await call(), await call()]).toEqual([passed, `${passed} replay`]);
    api.kill();
    const hasRunJob = page === 'guard.md#atomic-jobs';
    expect((await api).stderr).toBe(hasRunJob ? '1' : '');
    expect(await run(url, 'SELECT * FROM settlements')).toHaveLength(hasRunJob ? 2 : 1);
  });
});
