import { expect, test } from 'vitest';
import { parseRange } from '../../src/calendar/blackout.ts';
import { DEFAULT_CALENDAR } from '../../src/calendar/holidays.ts';
import { checkWorkday } from '../../src/calendar/workday.ts';
import { fixtureLines } from '../support/data.ts';

const on = (date, ranges = [], calendar = {}) =>
  checkWorkday(
    date,
    'Asia/Seoul',
    { ...DEFAULT_CALENDAR, ...calendar },
    ranges.map((range) => parseRange(range, 'Asia/Seoul')),
  );

test('every day of 2018 to 2027 agrees with the 191 holidays', () => {
  const holidays = new Set(
    fixtureLines('kr-holidays.tsv').flatMap((line) => /^\d{4}-\d\d-\d\d/.exec(line) ?? []),
  );
  expect(holidays.size).toBe(191);
  for (let day = Date.UTC(2018, 0); day < Date.UTC(2028, 0); day += 86_400_000) {
    const date = new Date(day).toISOString().slice(0, 10);
    const reason = holidays.has(date)
      ? 'holiday'
      : new Date(day).getUTCDay() % 6 === 0
        ? 'weekend'
        : 'workday';
    expect(on(date)).toMatchObject({ date, reason, should_run: reason === 'workday' });
  }
});

test.each(['2025-01-27', '2026-05-01', '2026-07-17', '2027-05-03', '2026-02-16', '2026-02-17', '2026-02-18'])(
  '%s is a holiday',
  (date) => {
    expect(on(date)).toMatchObject({ should_run: false, reason: 'holiday' });
  },
);

test('a blackout outranks a holiday, includes its end date, and leaves is_workday alone', () => {
  const checks = ['2026-02-18', '2026-02-19', '2026-02-20'].map((date) =>
    on(date, ['2026-02-18..2026-02-19']),
  );
  expect(checks.map(({ reason, is_workday, should_run }) => [reason, is_workday, should_run])).toEqual([
    ['blackout', false, false],
    ['blackout', true, false],
    ['workday', true, true],
  ]);
});

test('the manifest outranks KASI, which adds to the bundled table and takes nothing from it', () => {
  const calendar = {
    holidays: new Map([['2026-03-10', '창립기념일']]),
    workdays: new Set(['2026-03-11', '2026-03-14']),
    synced: new Map([[2026, { '2026-03-11': '임시', '2026-03-12': '임시' }]]),
  };
  const reasons = ['03-10', '03-11', '03-12', '03-14', '02-16'].map(
    (day) => on(`2026-${day}`, [], calendar).reason,
  );
  expect(reasons).toEqual(['holiday', 'workday', 'holiday', 'workday', 'holiday']);
});

test('a year that no source covers is refused', () => {
  expect(() => on('2090-01-02')).toThrow('No holiday data cover 2090');
});
