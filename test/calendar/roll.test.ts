import { expect, test } from 'vitest';
import { DEFAULT_CALENDAR } from '../../src/calendar/holidays.ts';
import { whyClosed } from '../../src/calendar/open-day.ts';
import { ROLLS, rollDate } from '../../src/calendar/roll.ts';
import { addDays } from '../../src/time/zone.ts';
import { fixtureLines } from '../support/data.ts';

const numpy = JSON.parse(fixtureLines('business-days.json').join(''));
const isWorkday = (date) => !whyClosed({ mode: 'workday', days: null }, DEFAULT_CALENDAR, date);

test.each(ROLLS)('%s agrees with numpy on every date of 2025 to 2027', (roll) => {
  const distances = numpy.roll[roll.replace('-', '_')];
  const dates = distances.map((_, index) => addDays(numpy.from, index));
  expect(dates.at(-1)).toBe(numpy.to);
  expect(dates.map((date) => rollDate(date, { roll, offset: 0 }, isWorkday))).toEqual(
    dates.map((date, index) => addDays(date, distances[index])),
  );
});

test('an offset gives the Nth workday of each month, from either end, as numpy does', () => {
  const nthOf = (month, nth) => {
    const last = addDays(`${addDays(`${month}-01`, 31).slice(0, 7)}-01`, -1);
    return nth > 0
      ? rollDate(`${month}-01`, { roll: 'following', offset: nth - 1 }, isWorkday)
      : rollDate(last, { roll: 'preceding', offset: nth + 1 }, isWorkday);
  };
  const months = Object.keys(numpy.nth);
  expect(months.length).toBeGreaterThan(30);
  for (const month of months) {
    expect(numpy.nth_order.map((nth) => nthOf(month, nth))).toEqual(
      numpy.nth[month].map((day) => `${month}-${String(day).padStart(2, '0')}`),
    );
  }
});

test('the roll comes first, so an offset against it counts from the day that it reached', () => {
  expect(rollDate('2027-04-25', { roll: 'following', offset: -1 }, isWorkday)).toBe('2027-04-23');
  expect(rollDate('2027-04-25', { roll: 'preceding', offset: -1 }, isWorkday)).toBe('2027-04-22');
});

test.each(ROLLS)('%s ends when no day is open', (roll) => {
  expect(rollDate('2027-04-25', { roll, offset: 31 }, () => false)).toBeUndefined();
  expect(rollDate('2027-04-25', { roll, offset: 1 }, (date) => date === '2027-04-25')).toBeUndefined();
});
