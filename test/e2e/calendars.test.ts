import { existsSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { setUp, useProject } from '../support/fixtures.ts';
import { dayOff, icsOf } from '../support/ics.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { API_TOKEN, brief, job, serve } from '../support/project.ts';

const on = (calendar) => job(calendar, '0 9 * * *', { schedule_policy: { calendar } });
const plant = { weekend: ['sun'], holidays: [{ date: '2027-07-26..2027-07-30', name: '하계휴가' }] };
const abroad = { calendars: { tokyo: { country: 'none', ics: ['tokyo.ics'] } }, jobs: [on('tokyo')] };

test('each job follows its own calendar: its weekend, its ranges and its country', async () => {
  const { project } = await setUpInProcess({
    calendars: { plant, bare: { country: 'none', weekend: [] } },
    jobs: [on('default'), on('plant'), on('bare')],
  });
  const ticks = [];
  for (const date of ['2027-07-17', '2027-07-24', '2027-07-30']) {
    const records = await project.json('--once', { at: `${date} 09:00:01` });
    ticks.push(brief(records.filter((record) => record.date === date)));
  }
  expect(ticks).toEqual([
    ['default SKIP holiday', 'plant SKIP holiday', 'bare PASS ok'],
    ['default SKIP weekend', 'plant PASS ok', 'bare PASS ok'],
    ['default PASS ok', 'plant SKIP holiday', 'bare PASS ok'],
  ]);
  expect(await project.json('history bare --limit 1')).toMatchObject([{ country: 'none' }]);
  expect(await project.run('workday 2027-07-26 --calendar plant')).toMatchObject({
    code: 1,
    stdout: '2027-07-26  SKIP  holiday (하계휴가)',
  });
  expect(await project.json('workday 2090-01-01 --calendar bare')).toEqual({
    ...{ date: '2090-01-01', country: 'none', timezone: 'Asia/Seoul', reason: 'workday' },
    ...{ is_workday: true, is_blackout: false, should_run: true },
  });
  expect(await project.run('calendar --calendar plnat')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('default, plant, bare'),
  });
});

test('--grid prints a year as months, with its days off marked', async () => {
  const project = useProject({ calendars: { plant }, jobs: [] });
  const { stdout } = await project.run('calendar 2027 --calendar plant --grid');
  const lines = stdout.split('\n');
  const july = lines.findIndex((line) => line.startsWith('July 2027'));
  expect(lines.slice(july + 1, july + 7).map((line) => line.slice(0, 21))).toEqual([
    'mo tu we th fr sa su ',
    '          1  2  3  4.',
    ' 5  6  7  8  9 10 11.',
    '12 13 14 15 16 17*18.',
    '19*20 21 22 23 24 25.',
    '26*27*28*29*30*31    ',
  ]);
  expect(stdout).toMatch(/2027-07-26 +mon +하계휴가 +manifest/);
});

test('an edited file is followed by ticks and by serve, and while it is broken nothing runs', async () => {
  const { project, api } = await setUpInProcess(abroad, { DISPATCH_API_TOKEN: API_TOKEN });
  const write = (date) => project.write('tokyo.ics', icsOf(dayOff('2026-01-01'), dayOff(date)));
  write('2026-03-11');
  const { get, call } = await serve(project, { at: '09:00' });
  const reasonOn = async (date) => (await get(`/api/workday/check?date=${date}&calendar=tokyo`)).reason;
  expect([await project.tick('08:59:01'), await reasonOn('2026-03-10')]).toEqual([[], 'workday']);

  write('2026-03-10');
  expect([await project.tick('09:00:01'), await reasonOn('2026-03-10')]).toEqual([
    ['tokyo SKIP holiday'],
    'holiday',
  ]);
  expect((await get('/api/calendar?year=2026&calendar=tokyo')).holidays).toMatchObject([
    { date: '2026-01-01' },
    { date: '2026-03-10', source: 'ics' },
  ]);
  expect((await call('GET', '/api/calendar?calendar=osaka')).status).toBe(404);

  rmSync(project.path('tokyo.ics'));
  expect(await project.run('--once', { at: '2026-03-11 09:00:01' })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/calendars\.tokyo\.ics\[0\]: .*tokyo\.ics: no such file/),
  });
  expect(api.requests).toEqual([]);
  write('2026-03-12');
  expect([await project.tick('2026-03-11 09:01:01'), await reasonOn('2026-03-12')]).toEqual([
    ['tokyo PASS ok'],
    'holiday',
  ]);
});

test('what a tick keeps of a file serves any year, and can be spoilt', async () => {
  const { project } = await setUp(abroad);
  project.write('tokyo.ics', icsOf(`${dayOff('2026-03-10')}|RRULE:FREQ=YEARLY`));
  await project.tick('08:58:01');
  await project.tick('08:59:01');
  expect(existsSync(project.path('.runtime/calendar-files.json'))).toBe(true);
  expect(await project.json('workday 2031-03-10 --calendar tokyo', { at: '08:59:30' })).toMatchObject({
    reason: 'holiday',
  });
  project.write('.runtime/calendar-files.json', '{"');
  expect(await project.tick('09:00:01')).toEqual(['tokyo SKIP holiday']);
});

test('a year without official data is projected, and says so', async () => {
  const { project } = await setUpInProcess([on('default')]);
  expect((await project.run('workday 2045-03-01')).stdout).toBe(
    '2045-03-01  SKIP  holiday (3ㆍ1절, projected)',
  );
  expect(await project.run('workday 2045-03-02 --json')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('projected'),
  });
  expect(await project.json('calendar 2045')).toContainEqual({
    date: '2045-03-01',
    name: '3ㆍ1절',
    source: 'projected',
  });
  expect(await project.tick('2045-03-01 09:00:01')).toEqual(['default SKIP holiday']);
  expect((await project.json(['explain', 'default'], { at: '2045-03-01 10:00' })).summary).toContain(
    'projected',
  );
});

test('status says when holidays are projected, and before and after a file runs out', async () => {
  const { project } = await setUpInProcess({ ...abroad, jobs: [on('default'), on('tokyo')] });
  project.write('tokyo.ics', icsOf(dayOff('2045-11-23')));
  const findings = async (date) => {
    const { problems, warnings } = await project.json('status', { at: `${date} 10:00` });
    return [...problems, ...warnings]
      .filter(({ code }) => code.startsWith('calendar'))
      .map(({ code, message }) => `${code}: ${message}`);
  };
  expect(await findings('2045-10-04')).toEqual([
    expect.stringMatching(/^calendar-projected: The holidays of 2045/),
    expect.stringMatching(/^calendar-ending: .*tokyo end on 2045-12-31. Name a newer file/),
  ]);
  expect((await findings('2046-01-02'))[0]).toMatch(/^calendar-unknown: .*tokyo cover today/);
  // Nothing can be projected for it, so it runs.
  expect(await project.tick('2046-01-02 09:00:01')).toContain('tokyo PASS ok');
});
