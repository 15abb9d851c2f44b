import { expect, test, vi } from 'vitest';
import { parseDuration } from '../../src/time/duration.ts';
import { parseEnd, parseInstant } from '../../src/time/moment.ts';
import { formatInstant, toWall } from '../../src/time/zone.ts';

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
  ['2026-02-16T09:00-0800', '2026-02-16T17:00Z'],
])('%s in Seoul is %s', (text, instant) => {
  expect(parseInstant(text, 'Asia/Seoul')).toBe(Date.parse(instant));
});

test.each(['2026-02-30', '2026-02-16 25:00', '02/16/2026', 'tomorrow', ''])('%j is no time', (text) => {
  expect(() => parseInstant(text, 'Asia/Seoul')).toThrow(/expected a/);
});

test('an end date is included, and an end time is not', () => {
  const ends = ['2026-02-16', '2026-02-16 00:00'].map((text) =>
    formatInstant(parseEnd(text, 'Asia/Seoul'), 'Asia/Seoul'),
  );
  expect(ends).toEqual(['2026-02-17T00:00:00+09:00', '2026-02-16T00:00:00+09:00']);
});

test("the default zone's short cut agrees with Intl, summer time of 1987 and 1988 included, and leaves TZ alone", () => {
  vi.stubEnv('TZ', 'America/Los_Angeles');
  const days = Array.from({ length: 3000 }, (_, index) => Date.UTC(1986, 0) + index * 5 * 86_400_000);
  const offsets = (zone) => days.map((day) => toWall(day, zone) - day);
  expect(offsets('Asia/Seoul')).toEqual(offsets('ROK'));
  expect(new Set(offsets('Asia/Seoul')).size).toBe(2);
  expect(new Date(Date.UTC(2026, 0)).getTimezoneOffset()).toBe(480);
  vi.unstubAllEnvs();
});
