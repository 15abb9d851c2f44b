import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseSchedule } from '../../src/schedule/schedule.ts';
import { countSlots, nextSlot, previousSlot } from '../../src/schedule/slots.ts';

/** A field's text, with a matcher that owes nothing to the parser. */
function field(min, max) {
  const value = fc.integer({ min, max });
  return fc.oneof(
    fc.constant({ text: '*', has: () => true }),
    fc.integer({ min: 2, max: 6 }).map((step) => ({ text: `*/${step}`, has: (n) => (n - min) % step === 0 })),
    fc
      .uniqueArray(value, { minLength: 1, maxLength: 5 })
      .map((all) => ({ text: all.join(), has: (n) => all.includes(n) })),
    fc
      .tuple(value, value)
      .map(([a, b]) => ({ text: `${Math.min(a, b)}-${Math.max(a, b)}`, has: (n) => (n - a) * (n - b) <= 0 })),
  );
}

const zone = fc.constantFrom(
  ['Asia/Seoul', 540],
  ['UTC', 0],
  ['Asia/Kathmandu', 345],
  ['Pacific/Honolulu', -600],
);
const instant = fc.integer({ min: Date.UTC(2020, 0), max: Date.UTC(2040, 0) });

function compare(text, [timezone, offset], from, step, steps, matches) {
  const table = { schedule: parseSchedule(text), timezone };
  const start = Math.floor(from / step) * step;
  const all = Array.from({ length: steps }, (_, index) => start + (index + 1) * step);
  const slots = all.filter((each) => matches(new Date(each + offset * 60_000)));
  const to = all.at(-1);
  expect([nextSlot(table, from, to), previousSlot(table, to, from), countSlots(table, from, to)]).toEqual([
    slots[0],
    slots.at(-1),
    slots.length,
  ]);
}

test('crontab slots are those of a minute-by-minute match', () => {
  const fields = fc.tuple(field(0, 59), field(0, 23), field(1, 28), field(1, 12), field(0, 6));
  fc.assert(
    fc.property(fields, zone, instant, ([minute, hour, day, month, weekday], zone, from) => {
      const needsBoth = day.text[0] === '*' || weekday.text[0] === '*';
      const text = [minute, hour, day, month, weekday].map((each) => each.text).join(' ');
      compare(text, zone, from, 60_000, 10 * 1440, (wall) => {
        const days = [day.has(wall.getUTCDate()), weekday.has(wall.getUTCDay())];
        const isDay = needsBoth ? days.every(Boolean) : days.some(Boolean);
        return (
          isDay &&
          minute.has(wall.getUTCMinutes()) &&
          hour.has(wall.getUTCHours()) &&
          month.has(wall.getUTCMonth() + 1)
        );
      });
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('Quartz slots are those of a second-by-second match', () => {
  fc.assert(
    fc.property(
      fc.tuple(field(0, 59), field(0, 59), field(0, 23), field(1, 7)),
      zone,
      instant,
      ([second, minute, hour, weekday], zone, from) => {
        compare(
          `${second.text} ${minute.text} ${hour.text} ? * ${weekday.text} *`,
          zone,
          from,
          1000,
          30_000,
          (wall) =>
            second.has(wall.getUTCSeconds()) &&
            minute.has(wall.getUTCMinutes()) &&
            hour.has(wall.getUTCHours()) &&
            weekday.has(wall.getUTCDay() + 1),
        );
      },
    ),
    { seed: 2, numRuns: 150 },
  );
});
