import { expect, test } from 'vitest';
import { isZone } from '../../src/time/offsets.ts';
import { formatInstant, fromWall, toWall } from '../../src/time/zone.ts';

const INSTANTS = [
  '1971-06-01',
  '1988-07-01',
  '2011-12-30T10:00Z',
  '2026-01-15',
  '2026-07-15',
  '2199-07-15',
].map(Date.parse);

test('in every zone, a wall time is what Intl shows', () => {
  const zones = ['UTC', 'Etc/GMT+5', 'asia/seoul', ...Intl.supportedValuesOf('timeZone')];
  const byZone = (show) =>
    Object.fromEntries(zones.map((zone) => [zone, INSTANTS.map((instant) => show(instant, zone))]));
  expect(byZone((instant, zone) => new Date(toWall(instant, zone)).toISOString().slice(0, 19))).toEqual(
    byZone((instant, timeZone) => new Date(instant).toLocaleString('sv', { timeZone }).replace(' ', 'T')),
  );
});

test.each([
  ['skipped', '2026-03-08T02:30Z', '2026-03-08T03:00:00-04:00'],
  ['shown twice', '2026-11-01T01:30Z', '2026-11-01T01:30:00-04:00'],
])("a wall time that is %s by New York's clocks has one instant", (_, wall, instant) => {
  expect(formatInstant(fromWall(Date.parse(wall), 'America/New_York'), 'America/New_York')).toBe(instant);
});

test.each([
  ['UTC', '2026-01-15T00:00:00.250+00:00'],
  ['Asia/Kathmandu', '2026-01-15T05:45:00.250+05:45'],
  ['America/St_Johns', '2026-01-14T20:30:00.250-03:30'],
])('an instant in %s is %s', (zone, text) => {
  expect(formatInstant(Date.parse('2026-01-15T00:00:00.250Z'), zone)).toBe(text);
});

test.each(['', 'Seoul', 'Asia/Seoul ', 'KST'])('"%s" is no zone', (text) => {
  expect(isZone(text)).toBe(false);
});
