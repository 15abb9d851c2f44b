import { expect, test, vi } from 'vitest';
import { dayInWords } from '../../src/time/day-words.ts';
import { parseDuration } from '../../src/time/duration.ts';
import { parseEnd, parseInstant } from '../../src/time/moment.ts';
import { addDays, formatInstant } from '../../src/time/zone.ts';

test.each([
  ['500ms', 500],
  ['45s', 45_000],
  ['10m', 600_000],
  ['1h', 3_600_000],
  ['2d', 172_800_000],
])('%s', (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test.each([
  ['2026-02-16', '2026-02-15T15:00Z'],
  ['2026-02-16 9:05', '2026-02-16T00:05Z'],
  ['2026-02-16T09:05:30Z', '2026-02-16T09:05:30Z'],
  ['2026/2/16 09:05:30.5 z', '2026-02-16T09:05:30.500Z'],
  ['2026-02-16T09:00+05', '2026-02-16T04:00Z'],
  ['2026-02-16T09:00-0800', '2026-02-16T17:00Z'],
])('%s in Seoul is %s', (text, instant) => {
  expect(parseInstant(text, 'Asia/Seoul')).toBe(Date.parse(instant));
});

test.each(['2026-02-30', '2026-02-16 25:00', '2026-02-16 09:00+25:00', '02/16/2026', 'tomorrow', ''])(
  '%j is no time',
  (text) => {
    expect(() => parseInstant(text, 'Asia/Seoul')).toThrow(/expected a/);
  },
);

test('an end date is included, and an end time is not', () => {
  const ends = ['2026-02-16', '2026-02-16 00:00'].map((text) =>
    formatInstant(parseEnd(text, 'Asia/Seoul'), 'Asia/Seoul'),
  );
  expect(ends).toEqual(['2026-02-17T00:00:00+09:00', '2026-02-16T00:00:00+09:00']);
});

test('a duration of thousands of years back still gives whole dates, so that a walk through the days ends', () => {
  expect(addDays('0000-01-01', -1)).toBe('-000001-12-31');
});

test("the host's own zone changes nothing", () => {
  vi.stubEnv('TZ', 'America/Los_Angeles');
  expect([
    formatInstant(parseInstant('2026-03-08 02:30', 'Asia/Seoul'), 'Asia/Seoul'),
    addDays('2026-11-01', 1),
    dayInWords('2027-04-25'),
  ]).toEqual(['2026-03-08T02:30:00+09:00', '2026-11-02', 'Sunday 25 April']);
});
