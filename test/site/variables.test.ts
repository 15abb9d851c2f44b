/** The dispatcher and the guard read their switches alike. */
import { expect, test } from 'vitest';
import { accessReader } from '../../src/guard/access.ts';
import { inspect } from '../../src/manifest/settings.ts';
import { useProject } from '../support/fixtures.ts';
import { job, TOKEN } from '../support/project.ts';

function read(inFile, inherited = {}, manifest = {}) {
  const project = useProject({ jobs: [job('a')], ...manifest }, { DEV_CRON_TOKEN: TOKEN, ...inFile });
  const { env, problems } = inspect({ manifest: project.path('dispatch.yaml') }, 'operates', inherited);
  return {
    env,
    problems: problems.map(({ message }) => message),
    guard: () => accessReader({ envFile: project.path('dispatch.env'), env: inherited })(),
  };
}

test.each([
  ['DEV_CRON_ENABLE', 'DEV_CRON_ENABLED'],
  ['DEV_CORN_ENABLED', 'DEV_CRON_ENABLED'],
  ['DEVCRON_ENABLED', 'DEV_CRON_ENABLED'],
  ['dev_cron_enabled', 'DEV_CRON_ENABLED'],
  ['CRON_ENABLE', 'CRON_ENABLED'],
  ['DISPACH_ALERTS_URL', 'DISPATCH_ALERT_URL'],
  ['DISPATCH_API_TOKEN_FLIE', 'DISPATCH_API_TOKEN_FILE'],
  ['KASI_SERVICEKEY', 'KASI_SERVICE_KEY'],
])('%s is an error that names %s, in the file and in the process', (typed, meant) => {
  const expected = [expect.stringMatching(`^${typed} .* ${meant}\\b`)];
  expect(read({ [typed]: 'false' }).problems).toEqual(expected);
  expect(read({}, { [typed]: 'false' }).problems).toEqual(expected);
  expect(read({ [typed]: 'false' }, {}, { secrets: [typed] }).problems).toEqual([]);
});

test("an API's own variables, and those that dispatch reads elsewhere, are no near misses", () => {
  const names = `API_BASE_URL API_SERVICE_KEY CDN_BASE_URL CRM_TOKEN CRM_ENABLED CORS_ENABLED ICON_BASE_URL
    DEV_CDN_BASE_URL CRON_TZ CRON_TOKEN CRON_BASE_URL DISPATCH_STORE_ID DISPATCH_MANIFEST`.split(/\s+/);
  const { problems, guard } = read(Object.fromEntries(names.map((name) => [name, 'x'])));
  expect([problems, guard().enabled]).toEqual([[], true]);
});

test('the guard refuses a near miss of a switch, and leaves other names to its API', () => {
  expect(read({}, { DEV_CRON_ENABLE: 'false' }).guard).toThrow('DEV_CRON_ENABLED');
  expect(read({ DEV_CRON_TOKEN_2: 'x' }).guard().enabled).toBe(true);
});

test("a switch under production's name alone is an error in development", () => {
  const { problems, guard } = read({ CRON_ENABLED: 'false' });
  expect(problems).toEqual([expect.stringMatching(/^CRON_ENABLED .* DEV_CRON_ENABLED/)]);
  expect(guard).toThrow('DEV_CRON_ENABLED');
  expect(read({ CRON_ENABLED: 'false', DEV_CRON_ENABLED: 'true' }).problems).toEqual([]);
});

test.each([
  ['ENABLED', 'enabled', 'true', 'FALSE', false],
  ['EXTERNAL_DELIVERY_ENABLED', 'externalDelivery', 'true', 'false', false],
  ['DESTRUCTIVE_ENABLED', 'destructive', 'true', 'manual', 'manual'],
  ['DESTRUCTIVE_ENABLED', 'destructive', 'manual', 'false', 'false'],
])('of two values of %s, the safer wins wherever it is', (name, field, bolder, safer, result) => {
  const key = `DEV_CRON_${name}`;
  const both = [read({ [key]: bolder }, { [key]: safer }), read({ [key]: safer }, { [key]: bolder })];
  expect(both.flatMap(({ env, guard }) => [env[field], guard()[field]])).toEqual(Array(4).fill(result));
});

test("a process's value that cannot be read is not outranked by the file's", () => {
  expect(read({ DEV_CRON_ENABLED: 'true' }, { DEV_CRON_ENABLED: 'off' }).problems).toEqual([
    'DEV_CRON_ENABLED: expected true or false',
  ]);
});

test.each([
  'DEV_CRON_ENABLED:false',
  'DEV_CRON_ENABLED false',
  'DEV_CRON_ENABLED＝false',
  'set DEV_CRON_ENABLED=false',
  '"DEV_CRON_ENABLED"=false',
  "NOTE='no closing quote\nDEV_CRON_ENABLED=false\nOTHER=x'",
])('the line %j, which sets nothing, is an error for both', (line) => {
  const { problems, guard } = read({ FIRST: `1\n${line}` });
  expect(problems).toEqual([expect.stringMatching(/^DEV_CRON_ENABLED: this line is not read/)]);
  expect(guard).toThrow('this line is not read');
});

test("an export of names, and an API's own lines, are no such error", () => {
  const lines = 'export DEV_CRON_TOKEN DEV_CRON_ENABLED\nDEV_CRON_ENABLED # later\nset -a\nPORT 3000';
  expect(read({ FIRST: `1\n${lines}` }).problems).toEqual([]);
});
