import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parseIcs } from '../../src/calendar/ics.ts';
import { MIB, readTextFile } from '../../src/env/text-file.ts';
import { dayOff, icsOf } from '../support/ics.ts';

const exported = (name) =>
  parseIcs(readTextFile(fileURLToPath(new URL(`../fixtures/ics/${name}.ics`, import.meta.url)), MIB), 2027);
const datesIn = (file, ...years) => years.flatMap((year) => Object.keys(file.daysOff(year)).sort());

test("Google's form: an end is not included, a meeting is no day off, and a rule outlasts the file's years", () => {
  const file = exported('google');
  expect(file.years).toEqual({ first: 2026, last: 2027 });
  expect(datesIn(file, 2027, 2040).join(' ')).toBe(
    '2027-01-01 2027-01-11 2027-05-03 2027-05-04 2027-05-05 2027-12-23 2040-12-23',
  );
});

test("Outlook's form: a byte order mark, folded names, midnight times, and occurrences deleted or moved", () => {
  expect(exported('outlook').daysOff(2027)).toEqual({
    '2027-01-29': '가정의 날',
    '2027-03-19': '가정의 날',
    '2027-04-30': '가정의 날',
    '2027-07-29': '하계휴가, 전 사업장',
    '2027-07-30': '하계휴가, 전 사업장',
  });
});

test("Apple's form: LF line ends, no DTEND, an empty rule, and rules that expire", () => {
  expect(datesIn(exported('apple'), 2027, 2028, 2029).join(' ')).toBe(
    '2027-05-31 2027-07-05 2027-11-25 2028-05-29 2028-11-23',
  );
});

test.each([
  ['dates without VALUE=DATE', 'DTSTART:20270104|DTEND:20270106', '2027-01-04 2027-01-05'],
  ['an end equal to the start', `${dayOff('2027-01-04')}|DTEND;VALUE=DATE:20270104`, '2027-01-04'],
  ['a duration, over the new year', `${dayOff('2027-12-31')}|DURATION:P2D`, '2027-12-31 2028-01-01'],
  [
    'listed dates',
    `${dayOff('2027-01-04')}|RDATE;VALUE=DATE:20290105,20280107`,
    '2027-01-04 2028-01-07 2029-01-05',
  ],
  ['a yearly 29 February', `${dayOff('2024-02-29')}|RRULE:FREQ=YEARLY;COUNT=3`, '2028-02-29 2032-02-29'],
  [
    'the same, spelt out',
    `${dayOff('2024-02-29')}|RRULE:FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29`,
    '2028-02-29 2032-02-29',
  ],
  [
    'a monthly 31st',
    `${dayOff('2027-01-31')}|RRULE:FREQ=MONTHLY;COUNT=3`,
    '2027-01-31 2027-03-31 2027-05-31',
  ],
  [
    'every other Saturday',
    `${dayOff('2027-01-02')}|RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=SA;UNTIL=20270130|EXDATE;VALUE=DATE:20270116`,
    '2027-01-02 2027-01-30',
  ],
])('%s', (_, event, dates) => {
  const cancelled = `${dayOff('2027-06-01')}|STATUS:CANCELLED`;
  const file = parseIcs(icsOf(event, cancelled), 2027);
  expect(datesIn(file, 2027, 2028, 2029, 2030, 2031, 2032).join(' ')).toBe(dates);
});

test('files that were joined are read whole', () => {
  const joined = icsOf(dayOff('2027-01-04')) + icsOf(dayOff('2027-01-05'));
  expect(datesIn(parseIcs(joined, 2027), 2027)).toEqual(['2027-01-04', '2027-01-05']);
});

test.each([
  ['an empty file', '', /starts with BEGIN:VCALENDAR/],
  ['a sign-in page', '<!doctype html><title>Sign in</title>', /starts with BEGIN:VCALENDAR/],
  ['no event', icsOf(), /at least one all-day event/],
  ['only meetings', icsOf('DTSTART:20270104T090000Z'), /at least one all-day event/],
  ['no such date', icsOf(dayOff('2027-02-30', 'x')), /event "x".*real date in DTSTART/],
  ['no start', icsOf('SUMMARY:x'), /event "x".*DTSTART/],
  ['an end before the start', icsOf(`${dayOff('2027-01-04')}|DTEND:20270101`), /end after the start/],
  ['a date in doubt', icsOf('DTSTART:20270103T150000Z|X-MICROSOFT-CDO-ALLDAYEVENT:TRUE'), /at midnight/],
  ['an hourly rule', icsOf(`${dayOff('2027-01-04')}|RRULE:FREQ=HOURLY`), /daily to yearly/],
  ['an event without end', icsOf(`${dayOff('2027-01-04')}|DTEND:99991231`), /at most 50000 days/],
  [
    'a rule whose date never comes',
    icsOf(`${dayOff('2027-01-04')}|RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30`),
    /at most 50000 days/,
  ],
])('%s is refused', (_, text, message) => {
  expect(() => parseIcs(text, 2028)).toThrow(message);
});

test('a file that is cut anywhere is refused', () => {
  const whole = icsOf(dayOff('2027-01-04'), dayOff('2027-01-05')).trimEnd();
  for (let length = 'BEGIN:VCALENDAR'.length; length < whole.length; length++) {
    expect(() => parseIcs(whole.slice(0, length), 2027)).toThrow('cut short');
  }
});
