import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { newToken, parseTokenName } from '../../src/controls/tokens.ts';
import { checkStore } from '../../src/doctor/store-check.ts';
import { usePostgres } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { API_TOKEN, job, serve } from '../support/project.ts';
import { settingsIn } from '../support/simulation.ts';

const postgres = usePostgres();

/** A server whose only token is that of 민지. */
async function served() {
  const { project } = await setUpInProcess([job('a')]);
  const add = async (words) => (await project.run(`token add ${words}`)).stdout.trim();
  const minji = await add('민지');
  const { url } = await serve(project);
  const call = async (token, method = 'GET', path = '/api/audit', body = undefined) => {
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    return { status: response.status, body: await response.json() };
  };
  const statusesOf = (...tokens) => Promise.all(tokens.map(async (token) => (await call(token)).status));
  return { project, add, minji, call, statusesOf };
}

test('a named token works from its first request to its removal, and the audit names its holder', async () => {
  const { project, add, minji, call, statusesOf } = await served();
  const grafana = await add('grafana --read-only');
  expect(await statusesOf(minji, grafana, newToken(), API_TOKEN)).toEqual([200, 200, 401, 401]);
  expect((await call(grafana, 'PUT', '/api/pause', {})).status).toBe(403);
  await call(minji, 'PUT', '/api/pause', { note: `not ${grafana}` });
  expect(await project.run('token add GRAFANA')).toMatchObject({ code: 2, stdout: '' });
  expect(readFileSync(project.path('.runtime/dispatch.db-wal'), 'latin1')).not.toContain(grafana);

  project.setEnv({ DISPATCH_API_TOKEN: API_TOKEN });
  expect((await call(API_TOKEN, 'DELETE', '/api/pause')).status).toBe(200);
  project.setManifest('jobs: [');
  await project.run(['token', 'remove', '민지'.normalize('NFD')]);
  expect(await statusesOf(minji, grafana, API_TOKEN)).toEqual([401, 200, 200]);
  expect((await call(grafana)).body.entries).toMatchObject([
    { action: 'token-remove', source: 'cli', before: { name: '민지' } },
    { action: 'resume', user: 'api-token' },
    { action: 'pause', user: '민지', source: 'api', after: { note: 'not [redacted]' } },
    { action: 'token-add', after: { name: 'grafana', read_only: true } },
    { action: 'token-add' },
  ]);
});

test('no restore brings a removed token back', async () => {
  const { project, add, minji, statusesOf } = await served();
  const store = project.path('.runtime/dispatch.db');
  const putInPlace = (write) => {
    for (const end of ['', '-wal', '-shm']) rmSync(store + end, { force: true });
    write();
  };
  const leaver = await add('leaver');
  await project.run('store backup backup.db');
  await project.run('token remove leaver');

  putInPlace(() => copyFileSync(project.path('backup.db'), store));
  // The store is one write behind, and `doctor` makes one.
  await checkStore(settingsIn(project));
  expect(await statusesOf(minji, leaver)).toEqual([401, 401]);
  const renewed = await add('민지');
  expect(await statusesOf(renewed, minji, leaver)).toEqual([200, 401, 401]);

  await project.run('store restore backup.db');
  expect(await statusesOf(renewed, minji, leaver)).toEqual([200, 401, 401]);

  putInPlace(() => writeFileSync(store, 'damaged'));
  await project.run('store restore backup.db');
  expect(await statusesOf(renewed, minji, leaver)).toEqual([401, 401, 401]);
  expect(await project.json('token list')).toMatchObject([
    { name: 'leaver', revoked: true },
    { name: '민지', revoked: true },
  ]);
});

test('tokens go with store copy, and are not believed from a store that was left or is down', async () => {
  const { project, minji, call, statusesOf } = await served();
  const url = await postgres.create();
  project.setEnv({ NEW_STORE: url });
  await project.run('store copy --to NEW_STORE');
  expect(await statusesOf(minji)).toEqual([503]);
  project.setEnv({ DISPATCH_STORE_URL: url, DISPATCH_API_TOKEN: API_TOKEN });
  expect(await statusesOf(minji)).toEqual([200]);

  await postgres.kill();
  const answers = await Promise.all([minji, API_TOKEN].map((token) => call(token, 'GET', '/api/status')));
  expect(answers).toMatchObject([
    { status: 503, body: { error: { message: expect.not.stringContaining('127.0.0.1') } } },
    { status: 200, body: { problems: [{ code: 'store-unavailable' }] } },
  ]);
  await postgres.start();
  expect(await statusesOf(minji)).toEqual([200]);
});

test.each(['', 'two words', '-x', 'a\nb', 'a\u3164', 'a\u202e', 'x'.repeat(65), 'API-Token'])(
  '%j is no name',
  (name) => {
    expect(() => parseTokenName(name, [])).toThrow(/Expected a name|Choose another/);
  },
);

test('a secret that is typed in place of a name is not shown', () => {
  for (const secret of [API_TOKEN, newToken()])
    expect(() => parseTokenName(secret, [API_TOKEN])).toThrow(/^Expected the name .* found a secret\.$/);
});
