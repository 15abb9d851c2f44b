import { expect, test } from 'vitest';
import { bundledYear } from '../../src/calendar/bundled.ts';
import { coverageOf, DEFAULT_CALENDAR, holidaysIn } from '../../src/calendar/holidays.ts';
import { projectedYear } from '../../src/calendar/projection.ts';
import { fixtureLines } from '../support/data.ts';

const yearsFrom = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);
const datesOf = (year) => Object.keys(projectedYear(year)).sort();

test('2028 to 2033 agree with a computation by other means', () => {
  expect(yearsFrom(2028, 2033).flatMap(datesOf)).toEqual(fixtureLines('kr-projected.txt'));
});

test('the rules alone give the official tables of 2026 and 2027', () => {
  expect(datesOf(2026)).toEqual(Object.keys(bundledYear(2026)));
  expect(projectedYear(2027)).toEqual(bundledYear(2027));
});

test('an election that would be next to a holiday is a week later', () => {
  const elections = yearsFrom(2028, 2035).flatMap((year) =>
    datesOf(year).filter((date) => projectedYear(year)[date].endsWith('선거')),
  );
  expect(elections).toEqual([
    '2028-04-12',
    '2030-03-27',
    '2030-06-12',
    '2032-04-14',
    '2034-05-31',
    '2035-03-28',
  ]);
});

test('every year up to 2050 has its three lunar holidays', () => {
  for (const year of yearsFrom(2028, 2050)) {
    const names = Object.values(projectedYear(year)).flatMap((name) => name.split(', '));
    expect(names).toEqual(expect.arrayContaining(['설날', '부처님 오신 날', '추석']));
  }
});

test('official data win whole, and only when_unknown: project projects', () => {
  const synced = new Map([[2045, { '2045-01-01': '신정' }]]);
  expect(holidaysIn({ ...DEFAULT_CALENDAR, synced }, 2045)).toEqual([
    { date: '2045-01-01', name: '신정', source: 'kasi' },
  ]);
  expect([2017, 2027, 2050, 2051].map((year) => coverageOf(DEFAULT_CALENDAR, year))).toEqual([
    'unknown',
    'known',
    'projected',
    'unknown',
  ]);
  for (const whenUnknown of ['run', 'skip']) {
    expect(holidaysIn({ ...DEFAULT_CALENDAR, whenUnknown }, 2045)).toEqual([]);
  }
});
