import { expect, test } from 'vitest';
import { InputError } from '../../src/errors/expected.ts';
import { lintSchedule } from '../../src/schedule/lint.ts';
import { parseSchedule } from '../../src/schedule/schedule.ts';
import { nextSlot, previousSlot } from '../../src/schedule/slots.ts';
import { scheduleInWords } from '../../src/schedule/words.ts';
import { fixtureLines } from '../support/data.ts';

const vectors = fixtureLines('schedule-vectors.jsonl').map((line) => JSON.parse(line));
const refusals = fixtureLines('schedule-invalid.jsonl').map((line) => JSON.parse(line));

test('no vector has gone missing', () => {
  expect([vectors.length, refusals.length]).toEqual([329, 77]);
});

test.each(vectors)('$dialect $expr in $timezone from $from', ({ expr, timezone, from, next }) => {
  const table = { schedule: parseSchedule(expr), timezone };
  const slots = next.map(Date.parse);
  const found = [];
  for (
    let slot = nextSlot(table, Date.parse(from));
    slot !== undefined && found.length < 8;
    slot = nextSlot(table, slot)
  )
    found.push(slot);
  expect(found).toEqual(slots);
  expect(slots.slice(1).map((slot) => previousSlot(table, slot - 1))).toEqual(slots.slice(0, -1));
});

test.each(refusals)('refuses $expr: $why', ({ expr }) => {
  expect(() => parseSchedule(expr)).toThrow(InputError);
});

test.each([
  ['*,30 * * * *', /did you mean "0,30"/],
  ['*/45 * * * *', /minute 0, 45/],
  ['0 0 1-7 * 1', /both day fields/],
])('lint warns of %s', (text, warning) => {
  expect(lintSchedule(parseSchedule(text))).toEqual([expect.stringMatching(warning)]);
});

test.each(['0,30 * * * *', '*/15 * * * *', '0 9 * * mon-fri', '10s', '@daily', '0 0 0 ? * MON#1'])(
  'lint lets %s be',
  (text) => {
    expect(lintSchedule(parseSchedule(text))).toEqual([]);
  },
);

test('0 0 1-7 * 1 fires on a Tuesday too, as in cron', () => {
  const table = { schedule: parseSchedule('0 0 1-7 * 1'), timezone: 'Asia/Seoul' };
  expect(nextSlot(table, Date.parse('2026-02-02T12:00+09:00'))).toBe(Date.parse('2026-02-03T00:00+09:00'));
});

test.each([
  ['0 13,17 * * *', 'At 13:00 and 17:00'],
  ['*,30 * * * *', 'Every minute'],
  ['10s', 'Every 10 seconds'],
  ['0 0 9 ? * 2 *', 'At 09:00, only on Monday'],
  ['0 9 * * 2', 'At 09:00, only on Tuesday'],
])('%s reads "%s"', (text, words) => {
  expect(scheduleInWords(parseSchedule(text))).toBe(words);
});
