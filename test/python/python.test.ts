/** The Python guard as a team gets it: installed with pip, and set up from docs/python.md. */
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { freePort, run } from '../../ops/demo/database.ts';
import { usePgBouncer } from '../postgres/pgbouncer.ts';
import { usePostgres, useProject } from '../support/fixtures.ts';
import { createProject, ROOT, TOKEN } from '../support/project.ts';
import { PYTHON, PYTHON_ENV } from '../support/workers/start.ts';

const postgres = usePostgres();
const page = readFileSync(`${ROOT}docs/python.md`, 'utf8');
const blockOf = (heading, language) =>
  new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 's').exec(page.split(`\n## ${heading}\n`)[1])[1];

const folder = createProject();
const installed = folder.path('site-packages');
afterAll(folder.remove);
beforeAll(async () => {
  // pip builds in the source's folder.
  cpSync(`${ROOT}guards/python`, folder.path('source'), { recursive: true });
  const offline = ['--no-index', '--no-build-isolation', '--no-deps', '--no-cache-dir', '--no-compile'];
  await execa(PYTHON, ['-m', 'pip', 'install', ...offline, '--target', installed, folder.path('source')]);
});

test("it is installed with its types, and with the repository's version", () => {
  const { version } = JSON.parse(readFileSync(`${ROOT}package.json`, 'utf8'));
  const name = `cron_dispatch_guard-${version}.dist-info`;
  expect(existsSync(`${installed}/cron_dispatch_guard/py.typed`)).toBe(true);
  expect(readFileSync(`${installed}/${name}/METADATA`, 'utf8')).toMatch(/Requires-Dist: psycopg/);
});

test('its own tests pass', async () => {
  const url = await postgres.create();
  const pooled = await usePgBouncer(postgres, url);
  const env = {
    ...PYTHON_ENV,
    PYTHONPATH: installed,
    DATABASE_URL: url,
    SESSION_POOL_URL: pooled('session'),
    TRANSACTION_POOL_URL: pooled('transaction'),
  };
  const { stderr } = await execa(PYTHON, ['-m', 'unittest'], { cwd: `${ROOT}test/python`, env });
  expect(stderr).toMatch(/Ran \d\d tests .*\n\nOK$/);
});

test.each(['FastAPI', 'Flask'])('the example for %s settles a day once, in 15 lines', async (framework) => {
  const example = blockOf(framework, 'python');
  expect(example.split('\n').filter(Boolean).length).toBeLessThanOrEqual(15);
  const port = await freePort();
  const url = await postgres.create();
  await run(url, 'CREATE TABLE settlements (starts timestamptz, ends timestamptz)');
  const project = useProject(blockOf('The manifest', 'yaml'), {
    DEV_CRON_BASE_URL: `http://127.0.0.1:${port}`,
    DEV_CRON_TOKEN: TOKEN,
  });
  project.write('api.py', example);
  const env = { PYTHONPATH: installed, DATABASE_URL: url, CRON_ENV_FILE: project.path('dispatch.env') };
  const python = execa({ cwd: project.dir, env });

  const command = blockOf(framework, 'sh').trim().replace('3000', port).split(' ');
  const server = python(PYTHON, ['-m', ...command], { reject: false });
  onTestFinished(() => server.kill() && server.then(() => {}));
  const statusOf = async (path) => (await fetch(`http://127.0.0.1:${port}${path}`)).status;
  await expect.poll(() => statusOf('/_dispatch'), { interval: 200 }).toBe(403);
  expect(await statusOf('/cron/settle')).toBe(404);

  expect(await project.run('verify')).toMatchObject({ code: 0 });
  expect(await project.json('--once', { at: '18:00:01' })).toMatchObject([
    { state: 'passed', result: { processed: 1 } },
  ]);
  expect(await run(url, 'SELECT * FROM settlements')).toEqual([
    { starts: new Date('2026-03-09T18:00+09:00'), ends: new Date('2026-03-10T18:00+09:00') },
  ]);
  await python(PYTHON, ['-c', blockOf('Testing a handler', 'python')]);
});
