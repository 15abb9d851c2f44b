import { chmodSync, renameSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { lintManifest } from '../../src/manifest/lint.ts';
import { inspect } from '../../src/manifest/settings.ts';
import { useProject } from '../support/fixtures.ts';
import { job, seoul, TOKEN } from '../support/project.ts';

const ENV = `DEV_CRON_BASE_URL=http://127.0.0.1:1\nDEV_CRON_TOKEN=${TOKEN}\n`;

function read(manifest, env = ENV, inherited = {}, prepare = () => {}) {
  const project = useProject([]);
  if (Buffer.isBuffer(manifest)) project.write('dispatch.yaml', manifest);
  else project.setManifest(manifest);
  project.write('dispatch.env', env);
  prepare(project.path('dispatch.env'));
  const found = inspect({ manifest: project.path('dispatch.yaml') }, 'calls', inherited);
  return { ...found, errors: found.problems.map(({ line, message }) => `${line}: ${message}`) };
}

describe('the manifest', () => {
  test('has the documented defaults, and merges maps key by key', () => {
    const defaults = { misfire: { threshold: '2m' }, schedule_policy: { days: ['월', 'wed'] } };
    const own = { misfire: { policy: 'skip' }, schedule_policy: { mode: 'always' } };
    const { settings } = read({ defaults, jobs: [job('a'), job('b', '1m', own)] });
    expect(settings).toMatchObject({
      enabled: true,
      maxParallel: 8,
      site: { name: 'dispatch', timezone: 'Asia/Seoul', lock: 'flock' },
    });
    expect(settings.jobs).toMatchObject([
      {
        lane: 'main',
        method: 'GET',
        timeout: 300_000,
        retries: 3,
        maxLateness: 3_600_000,
        policy: { mode: 'workday' },
      },
      { maxLateness: 120_000, policy: { mode: 'always', days: ['mon', 'wed'] } },
    ]);
  });

  test('reports all its errors together, each with its line, what was expected and what was found', () => {
    const { errors, settings } = read(`timezone: Asia/Soul
jobs:
  - name: a
    schedule: "61 * * * *"
    path: /a
    timout: 5s
  - name: a
    schedule: 7m
    path: //evil.example/a
    retries: many
`);
    expect(settings).toBeUndefined();
    expect(errors).toEqual(
      [
        /^1: timezone: expected an IANA time zone.*"Asia\/Soul"/,
        /^4: jobs\[0\].schedule: .*61/,
        /^6: .*unknown key.*"timeout"/,
        /^7: .*unique name/,
        /^8: .*7m/,
        /^9: .*one leading \//,
        /^10: .*expected a whole number.*found "many"/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  test('reads the same with CRLF, a byte order mark, an unquoted date, Mon-Fri and extra blanks', () => {
    const clean =
      'blackout_ranges: [{ start: "2026-03-10" }]\njobs:\n  - { name: a, path: /a, schedule: "0 9 * * mon-fri" }\n';
    const typed = `\uFEFF${clean.replace('"2026-03-10"', '2026-03-10').replace('0 9 * * mon-fri', ' 0  9 *\t* Mon-Fri ')}`;
    const [a, b] = [
      read(clean),
      read(typed.replaceAll('\n', '  \r\n'), `\uFEFF${ENV.replaceAll('\n', '\r\n')}`),
    ].map(({ settings }) => ({
      ...settings,
      site: null,
      source: null,
      jobs: settings.jobs.map((each) => ({
        ...each,
        schedule: { ...each.schedule, text: each.schedule.text.toLowerCase() },
      })),
    }));
    expect(b).toEqual(a);
  });

  test.each([
    [
      'an unquoted */5',
      'jobs:\n  - name: a\n    schedule: */5 * * * *\n    path: /a\n',
      /^3: .*alias; quote the schedule/,
    ],
    [
      'an unquoted *',
      'jobs:\n  - name: a\n    schedule: * * * * *\n    path: /a\n',
      /^3: .*quote the schedule/,
    ],
    ['UTF-16', Buffer.from('\uFEFFjobs: []', 'utf16le'), /save it as UTF-8/],
    ['a no-break space, as pasted from a web page', 'version:\u00a01\njobs: []\n', /^1: .*no-break/],
    [
      'a misspelt method, which is not taken for GET',
      [job('a', '1m', { method: 'PSOT', body: {} })],
      /found "PSOT"$/,
    ],
    ['an empty file', '', /expected a map/],
    ['a repeated key', 'jobs: []\njobs: []\n', /^2: .*unique/],
    ['another country', [job('a', '1m', { schedule_policy: { country: 'JP' } })], /expected KR/],
    ['a body with GET', [job('a', '1m', { body: {} })], /method: POST/],
    [
      'a blackout that ends first',
      { blackout_ranges: [{ start: '2026-03-10', end: '2026-03-09' }], jobs: [] },
      /end after the start/,
    ],
    [
      'a lock name of 65 characters',
      { fence: { held_by: 'api', lock_name: 'x'.repeat(65), synthetic_roots_sql: 'SELECT 0' }, jobs: [] },
      /1 to 64/,
    ],
    [
      'a fence over two lanes',
      {
        fence: { held_by: 'api', lock_name: 'x', synthetic_roots_sql: 'SELECT 0' },
        jobs: [job('a'), job('b', '1m', { lane: 'b' })],
      },
      /one lane/,
    ],
    [
      '65 lanes',
      Array.from({ length: 65 }, (_, n) => job(`j${n}`, '1m', { lane: `l${n}` })),
      /at most 64 lanes/,
    ],
    ['10,001 jobs', Array.from({ length: 10_001 }, (_, n) => job(`j${n}`)), /at most 10000 jobs/],
    ['over 4 MiB', `jobs: []\n#${'x'.repeat(4 << 20)}`, /at most 4 MiB/],
    [
      'an alias bomb',
      `a0: &a0 [x]\n${Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]\n`).join('')}jobs: []`,
      /aliases/,
    ],
  ])('is refused for %s', (_, manifest, message) => {
    expect(read(manifest).errors).toEqual([expect.stringMatching(message)]);
  });

  test('is linted for a policy that never lets a job run, and a year that has passed', () => {
    const { settings } = read([
      job('a', '0 9 * * sat,sun', { schedule_policy: { mode: 'workday' } }),
      job('b', '0 0 0 1 1 ? 2020'),
      job('c'),
    ]);
    expect(lintManifest(settings, seoul('10:00')).map(({ message }) => message)).toEqual([
      expect.stringMatching(/^a: its policy rules out every day/),
      expect.stringMatching(/^b: its last slot has passed/),
    ]);
  });
});

describe('the env file', () => {
  test.each([
    'http://example.invalid',
    'http://10.0.0.1',
    'http://0.0.0.0',
    'http://127.0.0.1.example.invalid',
    'http://localhost.example.invalid',
    'http://127.0.0.1@example.invalid',
    'http://user:hunter2@127.0.0.1',
    'ftp://127.0.0.1',
  ])('and the manifest refuse %s, before there is anything to connect with', (url) => {
    const { errors, settings } = read(
      [job('a', '1m', { base_url: url })],
      `${ENV}DEV_CRON_BASE_URL=${url}\n`,
    );
    expect(settings).toBeUndefined();
    expect(errors).toEqual([
      expect.stringContaining('base_url: expected'),
      expect.stringMatching(/^3: DEV_CRON_BASE_URL: expected/),
    ]);
    expect(errors.join()).not.toContain('hunter2');
  });

  test.each(['http://127.8.9.10:3000', 'http://[::1]:3000', 'https://localhost/api'])('accepts %s', (url) => {
    expect(
      read([job('a')], `${ENV}export DEV_CRON_BASE_URL="${url}/" # the API\nOTHER=a#b\n`).settings.env
        .baseUrl,
    ).toBe(url);
  });

  test.each([
    [`DEV_CRON_TOKEN=abc#${TOKEN}`, /^3: DEV_CRON_TOKEN: an unquoted # is ambiguous/],
    ['DEV_CRON_TOKEN=abc-short', /^3: .*32 or more/],
    [`DEV_CRON_TOKEN=abc한글${TOKEN}`, /^3: .*printable ASCII/],
    ['DEV_CRON_TOKEN=', /DEV_CRON_TOKEN is not set/],
    ['DEV_CRON_ENABLED=yes', /^3: .*true or false/],
    ['NODE_ENV=production', /refuses a development manifest/],
  ])('refuses %s without showing the value', (line, message) => {
    const { errors } = read([job('a')], `${ENV}${line}\n`);
    expect(errors).toEqual([expect.stringMatching(message)]);
    expect(errors[0]).not.toContain('abc');
  });

  test('takes a quoted #', () => {
    expect(read([job('a')], `${ENV}DEV_CRON_TOKEN='abc#${TOKEN}'\n`).settings.env.token).toBe(`abc#${TOKEN}`);
  });

  test('wins over the process environment, with a warning', () => {
    const { settings, warnings } = read([job('a')], `${ENV}KASI_SERVICE_KEY=own\n`, {
      KASI_SERVICE_KEY: 'inherited',
    });
    expect(settings.env.kasiKey).toBe('own');
    expect(warnings).toMatchObject([{ line: 3, message: expect.stringContaining('differs') }]);
  });

  test('must be private, also behind a symlink', () => {
    expect(read([job('a')], ENV, {}, (path) => chmodSync(path, 0o640)).errors).toEqual([
      expect.stringContaining('chmod 600'),
    ]);
    const link = (path) => [renameSync(path, `${path}.real`), symlinkSync(`${path}.real`, path)];
    expect(read([job('a')], ENV, {}, link).errors).toEqual([]);
    expect(read([job('a')], ENV, {}, (path) => [chmodSync(path, 0o640), link(path)]).errors).toEqual([
      expect.stringContaining('chmod 600'),
    ]);
  });

  test('in production has CRON_*, and no DEV_CRON_* anywhere', () => {
    const [manifest, env] = [{ environment: 'production', jobs: [job('a')] }, ENV.replaceAll('DEV_', '')];
    expect(read(manifest, env).settings.env).toMatchObject({
      token: TOKEN,
      externalDelivery: true,
      destructive: 'false',
    });
    expect(read(manifest, env, { DEV_CRON_ANYTHING: '' }).errors).toEqual([
      expect.stringContaining('refuses every DEV_CRON_*'),
    ]);
  });
});
