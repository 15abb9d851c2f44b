import { writeFileSync } from 'node:fs';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { run } from '../../ops/demo/database.ts';
import { useDatabase, usePostgres } from '../support/fixtures.ts';
import { ROOT, TOKEN } from '../support/project.ts';
import { startWorker } from '../support/workers/start.ts';
import { startBreakableGuard } from './breakable-guard.ts';
import { CHECKS, checksFor, runCheck } from './checks.ts';

const mysql = useDatabase();
const postgres = usePostgres();
const urlOf = ({ port }) => `http://127.0.0.1:${port}/_dispatch`;

// The Python guard logs in for each request, and a password would be most of that cost.
beforeAll(async () => {
  writeFileSync(`${postgres.dir}/data/pg_hba.conf`, 'host all all 127.0.0.1/32 trust\n');
  await run(postgres.url, 'SELECT pg_reload_conf()');
});

const NODE = { file: 'probe.mjs' };
const ASGI = { file: 'probe.py', interface: 'ASGI' };
const WSGI = { file: 'probe.py', interface: 'WSGI' };
const ALL = checksFor({ mayExit: true });

/** A check's first request goes to the first worker. The last row puts WSGI there, for what depends on that. */
describe.each([
  ['two Node workers on MySQL', mysql, [NODE, NODE], ALL],
  ['two Node workers on PostgreSQL', postgres, [NODE, NODE], ALL],
  ['two Python workers, under ASGI and WSGI', postgres, [ASGI, WSGI], ALL],
  [
    'a Python worker under WSGI that shares its database with a Node worker',
    postgres,
    [WSGI, NODE],
    ALL.filter(({ name }) => /malformed|is told|a form|a lane|rule 2|respond-async|dies/.test(name)),
  ],
])('%s', (_, server, kinds, checks) => {
  let workers = [];
  beforeAll(async () => {
    const receipts = await server.create();
    const start = ({ file, ...settings }) =>
      startWorker(`test/conformance/${file}`, { receipts, ...settings });
    workers = await Promise.all(kinds.map(start));
  });
  afterAll(() => Promise.all(workers.map((worker) => worker.kill())));

  test.each(checks.map((check) => [check.name, check]))('%s', async (_, check) => {
    await expect(runCheck(check, { urls: workers.map(urlOf), token: TOKEN })).resolves.toBeUndefined();
  });
});

describe('the command', () => {
  const conformance = (...words) =>
    execa('npm', ['run', '--silent', 'conformance', '--', ...words], {
      cwd: ROOT,
      env: { DEV_CRON_TOKEN: TOKEN },
      reject: false,
    });

  test('passes the Node guard with receipts in memory, which is restarted when it dies', async () => {
    const start = (port) => startWorker('test/conformance/probe.mjs', { receipts: 'memory', port });
    const first = await start(0);
    const second = first.child.then(() => start(first.port));
    onTestFinished(() => first.kill().then(async () => (await second).kill()));
    const { exitCode, stdout } = await conformance(urlOf(first), '--may-exit', '--without', 'atomic');
    expect(stdout).toContain(`${CHECKS.length - 3} passed, 0 failed, 3 skipped.`);
    expect(exitCode).toBe(0);
  });

  test('fails a guard that refuses its token, and says where', async () => {
    const worker = await startWorker('test/conformance/probe.mjs', {
      receipts: 'memory',
      token: `${TOKEN}2`,
    });
    onTestFinished(worker.kill);
    const { exitCode, stdout } = await conformance(urlOf(worker));
    expect(stdout).toMatch(/^FAIL {2}the list .*\n.* 403 CRON_DEVELOPMENT_ACCESS_DENIED/);
    expect([exitCode, stdout.includes(TOKEN)]).toEqual([1, false]);
  });
});

test.each([
  ['keeps the rules', []],
  ['checks and writes in two steps', ['rule 1']],
  ['writes running late', ['rule 1', 'rule 2']],
  ['frees the lane at a hang-up', ['rule 2']],
  ['replies before it writes', ['rule 3']],
])('a guard that %s fails %j', async (fault, expected) => {
  const guard = await startBreakableGuard(fault);
  onTestFinished(guard.stop);
  const rules = CHECKS.filter(({ name }) => name.startsWith('rule'));
  const failed = await Promise.all(
    rules.map((check) =>
      runCheck(check, { urls: [guard.url], token: TOKEN }).then(
        () => [],
        () => check.name.split(':')[0],
      ),
    ),
  );
  expect(failed.flat()).toEqual(expected);
});
