import { IANAZone } from 'luxon';
import { expect, test } from 'vitest';
import { isZone, withOffsets } from '../../src/time/offsets.ts';

const INSTANTS = [
  '1971-06-01',
  '1988-07-01',
  '2011-12-30T10:00Z',
  '2026-01-15',
  '2026-07-15',
  '2199-07-15',
].map(Date.parse);

test('every zone has the offsets that luxon gives it', () => {
  const zones = ['UTC', 'Etc/GMT+5', 'asia/seoul', ...Intl.supportedValuesOf('timeZone')];
  const byZone = (offsetsOf) => Object.fromEntries(zones.map((zone) => [zone, offsetsOf(zone)]));
  expect(byZone((zone) => withOffsets(zone, (offsetAt) => INSTANTS.map(offsetAt)))).toEqual(
    byZone((zone) => INSTANTS.map((instant) => Math.round(IANAZone.create(zone).offset(instant) * 60_000))),
  );
});

test.each(['', 'Seoul', 'Asia/Seoul ', 'KST'])('"%s" is no zone', (text) => {
  expect(isZone(text)).toBe(false);
});
