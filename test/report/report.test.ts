/** `dispatch report`, on stores that real ticks have written. Monday is 11 January 2027. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { csvOf } from '../../src/report/csv.ts';
import { formatterOf } from '../../src/report/instants.ts';
import { readReport } from '../../src/report/report.ts';
import { withStore } from '../../src/store/open.ts';
import { formatInstant } from '../../src/time/zone.ts';
import { useReleasedStore } from '../store/fixture.ts';
import { inProcess } from '../support/in-process.ts';
import { job } from '../support/project.ts';
import { failing, useWatched } from '../support/watched.ts';

const on = (day, time = '18:00') => `2027-01-${String(day).padStart(2, '0')} ${time}:01`;
const SETTLE = job('settle', '0 18 * * *');

async function useReport(manifest) {
  const watched = await useWatched(manifest);
  const report = (time, request) => {
    watched.setClock(time);
    const { settings } = watched.config();
    return withStore(settings, 'read', (store) =>
      readReport(store, settings, { names: [], prefix: '', ...request }, Date.now()),
    );
  };
  return { ...watched, project: inProcess(watched.project), report };
}

const brief = ({ slots }) =>
  slots.map(({ scheduled_at, state, verdict }) => `${scheduled_at.slice(8, 10)} ${state} ${verdict}`);
const periodOf = ({ period_start, period_end }) => `${period_start.slice(8, 10)} ${period_end.slice(8, 10)}`;
const reasonsOf = ({ unrecorded }) => unrecorded.map(({ reason }) => reason);

test('a bad week is listed slot by slot, and the commands that it prints cure it', async () => {
  const { api, project, tick } = await useReport([
    { ...SETTLE, name: '정산' },
    job('often', '*/5 * * * *', { enabled: false }),
  ]);
  await tick(on(10, '09:00'));
  await tick(on(11));
  api.handle = failing;
  await tick(on(12));
  api.handle = (_, response) => response.end('{"result":{"processed":120}}');
  await tick(on(15, '09:00'));
  await project.run('pause 정산', { at: on(15, '17:00') });
  await tick(on(15));
  await project.run('resume 정산', { at: on(15, '19:00') });
  await tick(on(18, '09:00'));

  const at = on(18, '09:00');
  const words = 'report --from 2027-01-11 --to 2027-01-17';
  const { code, stdout } = await project.run(words, { at });
  expect([code, stdout.split('\n')[1]]).toEqual([1, 'FAIL  1 of 5 wanted slots passed, with 4 gaps.']);
  expect(stdout).toMatch(/JOB +SLOTS[\s\S]*\nGaps\n[\s\S]*\nSLOT +STATE/);
  const periods = (await project.json(words, { at })).jobs[0].slots.slice(0, 5).map(periodOf);
  const commands = (kind) =>
    [...stdout.matchAll(new RegExp(`dispatch (${kind} .*)`, 'g'))].map((match) => match[1]);
  for (const command of [...commands('backfill').slice(0, 3), commands('ack')[3].replace('WHY', '=1+1;@x')]) {
    expect(await project.run(command, { at })).toMatchObject({ code: 0 });
  }

  const { ok, jobs } = await project.json(words, { at });
  expect([ok, jobs.length, jobs[0].complete]).toEqual([true, 1, true]);
  expect(brief(jobs[0])).toEqual([
    ...['11', '12', '13', '14'].map((day) => `${day} passed passed`),
    '15 skipped acknowledged',
    '16 skipped not-wanted',
    '17 skipped not-wanted',
  ]);
  expect(jobs[0].totals).toMatchObject({
    slots: 7,
    wanted: 5,
    passed: 4,
    skipped: 3,
    acknowledged: 1,
    gaps: 0,
  });
  // The periods have no gap, and each backfill was sent the one that the report had given.
  expect(periods).toEqual(['08 11', '11 12', '12 13', '13 14', '14 15']);
  expect(jobs[0].slots.slice(0, 5).map(periodOf)).toEqual(periods);
  expect(jobs[0].slots[3].result).toEqual({ processed: 120 });
  expect(jobs[0].slots[1].attempts).toMatchObject([
    { attempt: 1, outcome: 'FAIL', trigger: 'schedule' },
    { attempt: 2, outcome: 'PASS', trigger: 'backfill' },
  ]);

  const csv = await project.run(`${words} --csv`, { at, encoding: 'buffer', stripFinalNewline: false });
  const lines = Buffer.from(csv.stdout).toString().split('\r\n');
  expect([csv.code, lines.length, lines[0].slice(0, 22)]).toEqual([0, 9, '\ufeffjob_name,scheduled_at']);
  expect(lines[5]).toMatch(/^정산,2027-01-15T18:00:00\+09:00,.*,skipped,paused,acknowledged,.*,'=1\+1;'@x,/);
});

test('slots that no tick has reached are gaps, and time that has no record is named', async () => {
  const { tick, edit, report } = await useReport([SETTLE]);
  await tick(on(4));
  edit([{ ...SETTLE, enabled: false }]);
  await tick(on(5, '09:00'));
  edit([SETTLE]);
  await tick(on(12));
  const {
    ok,
    jobs: [settle],
  } = await report(on(14, '18:10'), { month: '2027-01' });
  expect([ok, brief(settle)]).toEqual([
    false,
    ['04 passed passed', '12 passed passed', '13 missed gap', '14 pending waiting'],
  ]);
  expect(settle.unrecorded).toMatchObject([
    { reason: 'before-first-tick', from: '2027-01-01T00:00:00+09:00', until: '2027-01-04T18:00:00+09:00' },
    { reason: 'disabled', until: '2027-01-12T18:00:00+09:00' },
    { reason: 'ahead', until: '2027-02-01T00:00:00+09:00' },
  ]);
  expect((await report(undefined, { from: '2027-01-13' })).jobs[0].slots.map(periodOf)).toEqual([
    '12 13',
    '13 14',
  ]);
  const before = await report(undefined, { month: '2026-12' });
  expect(before).toMatchObject({ ok: true, jobs: [{ complete: false, slots: [] }] });
  expect(csvOf(before)).toMatch(/\r\nsettle,+2026-12-01T.* before the job's first tick\r\n$/);
});

test('pruned time fails the report, also once the retention has been raised', async () => {
  const manifest = (days) => ({ history: { retention_days: days }, jobs: [SETTLE] });
  const { tick, edit, report } = await useReport(manifest(1));
  for (const day of [11, 12, 13, 14]) await tick(on(day));
  edit(manifest(400));
  const { ok, jobs } = await report(on(14), { from: '2027-01-11 18:00' });
  expect([ok, jobs[0].totals.gaps, reasonsOf(jobs[0])]).toEqual([false, 0, ['pruned']]);
  expect((await report(on(14), { from: '2027-01-13' })).jobs).toMatchObject([{ complete: true }]);
});

test('under every_slot: false a later pass covers a loss, and a span is cut at both ends of the range', async () => {
  const { tick, report } = await useReport([job('hourly', '0 * * * *')]);
  for (const time of ['09:00', '15:00']) await tick(on(11, time));
  const request = { names: ['hourly'], from: '2027-01-11 11:00', to: '2027-01-11 13:00' };
  expect(brief((await report(on(11, '15:01'), request)).jobs[0])).toEqual(Array(3).fill('11 missed covered'));
  const { jobs } = await report(on(11, '17:30'), { names: ['hourly'], from: '2027-01-11 15:00' });
  expect(brief(jobs[0])).toEqual(['11 passed passed', '11 missed gap', '11 pending waiting']);
  await expect(report(undefined, { month: '2027-01' })).rejects.toThrow('name the jobs');
});

test('a moved slot is in the month of its own instant, and a removed job keeps its report', async () => {
  const rent = job('rent', '0 9 1 * *', { schedule_policy: { roll: 'preceding' } });
  const { tick, edit, report } = await useReport([rent]);
  await tick('2026-12-31 09:00:01');
  await tick('2026-12-31 10:00:01', { work: { kind: 'manual', names: ['rent'], force: false } });
  edit([]);
  await tick(on(4));
  const [december] = (await report(on(4), { names: ['rent'], month: '2026-12' })).jobs;
  const [january] = (await report(on(4), { names: ['rent'], month: '2027-01' })).jobs;
  expect([december.slots, december.extra_runs]).toMatchObject([[], [{ state: 'passed' }]]);
  expect(january.slots).toMatchObject([{ due_at: '2026-12-31T09:00:00+09:00', state: 'passed' }]);
});

test('a month is not complete while one of its slots has moved to a day that is still to come', async () => {
  const { tick, report } = await useReport([
    job('rent', '0 9 31 * *', { schedule_policy: { roll: 'following' } }),
  ]);
  await tick('2026-12-20 09:00:01');
  await tick('2026-12-31 09:00:01');
  const { ok, jobs } = await report('2027-02-01 08:00:00', { month: '2027-01' });
  expect([ok, jobs[0].complete, brief(jobs[0]), reasonsOf(jobs[0])]).toEqual([
    true,
    false,
    ['31 pending waiting'],
    [],
  ]);
});

test('a backfill from before the first tick leaves the time around it with no record', async () => {
  const { project, tick, report } = await useReport([SETTLE]);
  await tick(on(12));
  await project.run('backfill settle --from 2027-01-05 --to 2027-01-05 --again', { at: on(12, '19:00') });
  const [settle] = (await report(on(12, '19:00'), { from: '2027-01-05 18:00' })).jobs;
  expect([brief(settle), reasonsOf(settle)]).toEqual([
    ['05 passed passed', '12 passed passed'],
    ['before-first-tick'],
  ]);
});

test('a store of 1.1.0 is refused until it is upgraded, and what that release may have pruned is named', async () => {
  const { project } = await useReleasedStore('1.1.0');
  const at = '2026-04-20 10:00:01';
  const words = 'report missed --month 2026-02';
  expect(await project.run(words, { at })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('older release'),
  });
  await project.run('install', { at });
  expect((await project.json(words, { at })).jobs.map(reasonsOf)).toEqual([['pruned']]);
});

test.each([
  [{ from: '2027-01-10', to: '2027-01-09' }, /to: expected a time that is not before from/],
  [{ month: '2027-13' }, /expected a month such as/],
  [{ month: '2027-02' }, /a month that has begun/],
  [{ month: '2027-01', to: '2027-01-09' }, /found both/],
  [{}, /from: expected a time, or month instead/],
  [{ names: ['setle'], month: '2027-01' }, /Did you mean "settle"/],
  [{ names: ['often'], from: '1970-01-01', to: '2199-12-31' }, /often has over 100,000 slots/],
])('%j is refused', async (request, message) => {
  const { report } = await useReport([SETTLE, job('often')]);
  await expect(report(on(12), request)).rejects.toThrow(message);
});

test('history --until has the whole of its day, and is refused before --since', async () => {
  const { project, tick } = await useReport([SETTLE]);
  for (const day of [11, 12, 13]) await tick(on(day));
  const records = await project.json('history --since 2027-01-12 --until 2027-01-12');
  expect(records).toMatchObject([{ scheduled_at: '2027-01-12T18:00:00+09:00' }]);
  expect((await project.run('history --since 2027-01-13 --until 2027-01-12')).code).toBe(2);
});

test("a report's times are written as all others are", () => {
  const zone = fc.constantFrom(
    'Asia/Seoul',
    'America/St_Johns',
    'Australia/Lord_Howe',
    'Africa/Monrovia',
    'UTC',
  );
  // About a change of the clocks in St John's, and in the years when Monrovia's offset had seconds.
  const instant = fc.oneof(
    fc.integer({ min: 1_804_900_000_000, max: 1_805_100_000_000 }),
    fc.integer({ min: 0, max: 1e11 }),
  );
  const isSame = (name, at, unit) => {
    const rounded = at - (at % unit);
    expect(formatterOf(name)(rounded)).toBe(formatInstant(rounded, name));
  };
  fc.assert(fc.property(zone, instant, fc.constantFrom(1, 1000), isSame), { seed: 1, numRuns: 300 });
});
