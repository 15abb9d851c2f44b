/** Methods, headers, bodies and secrets, from the manifest to the API. */
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

const KEY = 'a b/"c"&d=é';
const IN_URL = 'a%20b%2F%22c%22%26d%3D%C3%A9';
const secret = (name) => `\${${name}}`;
const every = (name, more) => job(name, '* * * * *', more);

test('a job sends its method, headers and body, with each secret encoded for its place', async () => {
  const key = secret('KEY');
  const form = { 'Content-Type': 'application/x-www-form-urlencoded' };
  const { api, project } = await setUp(
    {
      secrets: ['KEY', 'PASS'],
      defaults: {
        headers: { Authorization: `Bearer ${secret('PASS')}`, 'X-Tenant': '1' },
        body: { all: true },
      },
      jobs: [
        every('head', {
          method: 'HEAD',
          path: `/${key}?k=${key}`,
          headers: { 'x-tenant': '2', 'User-Agent': 'me' },
        }),
        every('json', { method: 'PUT', body: { key, other: `$${secret('OTHER')}`, text: `$${key}` } }),
        every('form', { method: 'PATCH', headers: form, body_text: `key=${key}` }),
        every('text', { method: 'DELETE', body_text: ` ${key}\n` }),
        every('empty', { method: 'POST', body_text: '' }),
      ],
    },
    { KEY: `'${KEY}'`, PASS: 'p/w+$&', OTHER: 'unlisted' },
  );
  expect((await project.run('--once', { at: '10:00:01' })).code).toBe(0);
  expect(
    api.requests.map(({ method, url, headers, body }) => [method, url, headers['content-type'], body]),
  ).toEqual([
    ['HEAD', `/${IN_URL}?k=${IN_URL}`, undefined, ''],
    [
      'PUT',
      '/json',
      'application/json',
      JSON.stringify({ all: true, key: KEY, other: secret('OTHER'), text: key }),
    ],
    ['PATCH', '/form', form['Content-Type'], `key=${IN_URL}`],
    ['DELETE', '/text', 'text/plain; charset=utf-8', ` ${KEY}\n`],
    ['POST', '/empty', 'text/plain; charset=utf-8', ''],
  ]);
  expect(api.requests[0].headers).toMatchObject({
    authorization: 'Bearer p/w+$&',
    'x-tenant': '2',
    'user-agent': 'me',
  });
});

test('a secret that the API echoes is blanked in each spelling, from the output, the log and the store', async () => {
  const { api, project } = await setUp(
    { secrets: ['KEY', 'PIN'], jobs: [every('a', { path: `/${secret('KEY')}/${secret('PIN')}` })] },
    { KEY: `'${KEY}'`, PIN: 'zq7x' },
  );
  const spellings = [
    KEY,
    IN_URL,
    IN_URL.toLowerCase(),
    IN_URL.replace('%20', '+'),
    JSON.stringify(KEY).slice(1, -1),
    'zq7x',
  ];
  api.handle = (_, response) =>
    response.end(JSON.stringify({ ok: false, error: { error_code: spellings.join(' ') } }));
  const [record] = await project.json('--once', { at: '10:00:01' });
  expect(record.error_code).toBe(spellings.map(() => '[redacted]').join(' '));

  const outputs = await Promise.all(
    ['list --json', '--dry-run --json', 'status'].map((words) => project.run(words)),
  );
  const files = readdirSync(project.path('.runtime')).map((name) =>
    readFileSync(project.path(`.runtime/${name}`), 'utf8'),
  );
  const everything = [...outputs.flatMap(({ stdout, stderr }) => [stdout, stderr]), ...files].join('\n');
  expect(spellings.filter((spelling) => everything.includes(spelling))).toEqual([]);
});

test('a request that cannot be sent as written refuses the manifest, and no value is shown', async () => {
  const reserved = [
    'X-Cron-Token',
    'x-dev-cron-token',
    'x-dispatch-lane',
    'Idempotency-Key',
    'Host',
    'Content-Length',
    'Transfer-Encoding',
    'Connection',
  ];
  const faults = [
    ...reserved.map((name) => [{ headers: { [name]: 'hunter2' } }, 'itself']),
    [{ headers: { 'X-A': 'hunter2\r\nX-B: 1' } }, 'one line of ASCII'],
    [{ headers: { 'X-A': '1', 'x-a': '2' } }, 'each header once'],
    [{ headers: { 'Bearer hunter2': '' } }, "a header's name"],
    [{ headers: ['X-A: hunter2'] }, 'a map'],
    [{ method: 'HEAD', body_text: 'hunter2' }, 'found HEAD'],
    [{ method: 'PUT', body: {}, body_text: 'hunter2' }, 'found both'],
  ];
  const { api, project } = await setUp({
    secrets: ['KEY=hunter2'],
    jobs: faults.map(([keys], index) => every(`job${index}`, keys)),
  });
  const { code, stderr } = await project.run('--once');
  for (const [index, [, cause]] of faults.entries())
    expect(stderr).toMatch(new RegExp(`jobs\\[${index}\\].*${cause}`));
  expect([code, api.requests, stderr]).toEqual([2, [], expect.stringContaining('the name of a variable')]);
  expect(stderr).not.toContain('hunter2');
});

test('a secret that is not set, or cannot go in its header, stops the tick before any call', async () => {
  const { api, project } = await setUp(
    { secrets: ['KEY', 'GONE'], jobs: [every('a', { headers: { 'X-Key': secret('KEY') } })] },
    { KEY: '비밀' },
  );
  const { code, stderr } = await project.run('--once', { at: '10:00:01' });
  expect([code, api.requests, stderr]).toEqual([
    2,
    [],
    expect.stringMatching(/KEY: expected one line.*GONE is not set/s),
  ]);
  expect(stderr).not.toContain('비밀');
});
