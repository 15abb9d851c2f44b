import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parseIcs } from '../../src/calendar/ics.ts';
import { MIB, readTextFile } from '../../src/env/text-file.ts';
import { dayOff, icsOf } from '../support/ics.ts';

const ZONE = 'Asia/Seoul';
const exported = (name) =>
  parseIcs(readTextFile(fileURLToPath(new URL(`../fixtures/ics/${name}.ics`, import.meta.url)), MIB), ZONE);
const datesIn = (file, ...years) => years.flatMap((year) => Object.keys(file.daysIn(year).daysOff).sort());

test("Google's form: an end is not included, a meeting is no day off, and a rule outlasts the file's years", () => {
  const file = exported('google');
  expect(file.span).toEqual({ first: '2026-12-23', last: '2027-05-03' });
  expect(datesIn(file, 2027, 2040).join(' ')).toBe(
    '2027-01-01 2027-01-11 2027-05-03 2027-05-04 2027-05-05 2027-12-23 2040-12-23',
  );
});

test("Outlook's form: a byte order mark, folded names, midnight times, and occurrences deleted or moved", () => {
  expect(exported('outlook').daysIn(2027).daysOff).toEqual({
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
  ...[
    ['Outlook in Korea', '20270805T150000Z'],
    ['Outlook in New York', '20270806T040000Z'],
    ['Outlook in Auckland', '20270805T120000Z'],
    ['Google in Korea', '20270806T145959Z'],
    ['Google in New York', '20270807T035959Z'],
    ['a program in UTC', '20270806T235959Z'],
  ].map(([writer, until]) => [
    `an UNTIL as ${writer} writes it`,
    `${dayOff('2027-08-04')}|RRULE:FREQ=DAILY;UNTIL=${until}`,
    '2027-08-04 2027-08-05 2027-08-06',
  ]),
  [
    'an exception that is written in UTC',
    `${dayOff('2027-08-04')}|RRULE:FREQ=DAILY;COUNT=3|EXDATE:20270804T150000Z`,
    '2027-08-04 2027-08-06',
  ],
  [
    'the last days of June and December',
    `${dayOff('2027-06-30')}|RRULE:FREQ=YEARLY;BYMONTH=6,12;BYMONTHDAY=-1;COUNT=3`,
    '2027-06-30 2027-12-31 2028-06-30',
  ],
  [
    'a rule that excludes',
    `${dayOff('2027-01-01')}|RRULE:FREQ=DAILY;COUNT=5|EXRULE:FREQ=WEEKLY;BYDAY=SA,SU`,
    '2027-01-01 2027-01-04 2027-01-05',
  ],
  [
    'a series that runs over the new year',
    `${dayOff('2025-12-31')}|DURATION:P2D|RRULE:FREQ=YEARLY;COUNT=2`,
    '2027-01-01',
  ],
  [
    'listed periods',
    `${dayOff('2027-01-04')}|RDATE;VALUE=PERIOD:20270201T000000/P2D,20270301T000000Z/20270303T000000Z`,
    '2027-01-04 2027-02-01 2027-02-02 2027-03-01 2027-03-02',
  ],
  ['a date with a midnight', 'DTSTART;VALUE=DATE:20270326T000000', '2027-03-26'],
  ['a date with dashes', 'DTSTART;VALUE=DATE:2027-03-26', '2027-03-26'],
  [
    'midnight to midnight in a zone',
    'DTSTART;TZID=Europe/Berlin:20270328T000000|DTEND;TZID=Europe/Berlin:20270330T000000',
    '2027-03-28 2027-03-29',
  ],
  ['midnight to midnight in Seoul', 'DTSTART:20270325T150000Z|DTEND:20270326T150000Z', '2027-03-26'],
  ['midnight to 23:59', 'DTSTART:20270326T000000|DTEND:20270326T235900', '2027-03-26'],
])('%s', (_, event, dates) => {
  const cancelled = `${dayOff('2027-06-01')}|STATUS:CANCELLED`;
  const file = parseIcs(icsOf(event, cancelled), ZONE);
  expect(datesIn(file, 2027, 2028, 2029, 2030, 2031, 2032).join(' ')).toBe(dates);
});

test('files that were joined are read whole', () => {
  const joined = icsOf(dayOff('2027-01-04')) + icsOf(dayOff('2027-01-05'));
  expect(datesIn(parseIcs(joined, ZONE), 2027)).toEqual(['2027-01-04', '2027-01-05']);
});

test.each([
  ['an empty file', '', /starts with BEGIN:VCALENDAR/],
  ['a sign-in page', '<!doctype html><title>Sign in</title>', /starts with BEGIN:VCALENDAR/],
  ['no event', icsOf(), /at least one all-day event/],
  ['only meetings', icsOf('DTSTART:20270104T090000Z'), /at least one all-day event/],
  ['no such date', icsOf(dayOff('2027-02-30', 'x')), /event "x".*real date in DTSTART/],
  ['no start', icsOf('SUMMARY:x'), /event "x".*DTSTART/],
  ['an end before the start', icsOf(`${dayOff('2027-01-04')}|DTEND:20270101`), /end after the start/],
  ['a date in doubt', icsOf('DTSTART:20270103T140000Z|X-MICROSOFT-CDO-ALLDAYEVENT:TRUE'), /at midnight/],
  ['an hourly rule', icsOf(`${dayOff('2027-01-04')}|RRULE:FREQ=HOURLY`), /daily to yearly/],
  ['an event without end', icsOf(`${dayOff('2027-01-04')}|DTEND:99991231`), /at most 50000 days/],
  [
    'a rule whose date never comes',
    icsOf(`${dayOff('2027-01-04')}|RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30`),
    /gives no date in 40 years/,
  ],
  ['an event without end that lies ahead', icsOf(`${dayOff('2129-01-04')}|DTEND:99991231`), /at most 50000/],
  ['a date with a time of day', icsOf('DTSTART;VALUE=DATE:20270326T090000'), /at midnight/],
  ['a series in UTC', icsOf('DTSTART:20270103T150000Z|DURATION:P1D|RRULE:FREQ=WEEKLY'), /found UTC/],
  ['a long series', icsOf(`${dayOff('2027-01-04')}|DURATION:P400D|RRULE:FREQ=DAILY`), /a year at most/],
  ...[
    ['RSCALE=CHINESE;FREQ=YEARLY', /RSCALE=CHINESE.*expected GREGORIAN/],
    ['FREQ=DAILY;INTERVAL=999999999', /INTERVAL=999999999.*1 to 1000/],
    ['RSCALE=GREGORIAN;FREQ=YEARLY;SKIP=FORWARD', /expected OMIT/],
    ['FREQ=DAILY;INTERVAL=0', /1 to 1000/],
    ['FREQ=YEARLY;BYMONTH=13', /1 to 12/],
    ['FREQ=YEARLY;BYEASTER=0', /BYEASTER/],
    ['FREQ=YEARLY;UNTIL=soon', /real date in UNTIL/],
    ['FREQ=WEEKLY;BYDAY=2MO', /number in BYDAY/],
    ['BYDAY=MO', /expected a FREQ/],
  ].map(([rule, message]) => [rule, icsOf(`${dayOff('2027-01-04')}|RRULE:${rule}`), message]),
  [
    'too much work',
    icsOf(...Array(30).fill(`${dayOff('2027-01-04')}|RRULE:FREQ=WEEKLY;COUNT=999999999`)),
    /too many rules/,
  ],
])('%s is refused', (_, text, message) => {
  expect(() => parseIcs(text, ZONE)).toThrow(message);
});

test('a file that is cut anywhere is refused', () => {
  const whole = icsOf(dayOff('2027-01-04'), dayOff('2027-01-05')).trimEnd();
  for (let length = 'BEGIN:VCALENDAR'.length; length < whole.length; length++) {
    expect(() => parseIcs(whole.slice(0, length), ZONE)).toThrow('cut short');
  }
});

test('a meeting at midnight and an observance are no days off, and a day off may mention an observance', () => {
  const described = (day, text) => `${dayOff(`2027-04-${day}`)}|DESCRIPTION:${text}`;
  const text = icsOf(
    'DTSTART:20270401T000000|DTEND:20270401T010000',
    described('02', 'Observance\\nTo hide observances\\, go to Google Calendar Settings > Holidays in India'),
    described('05', '기념일'),
    described('06', 'Gedenktag\\nZum Ausblenden: Google Kalender-Einstellungen > Feiertage'),
    described('07', 'observance - a day to remember'),
    `${dayOff('2027-04-08')}|CATEGORIES:Holidays,Observance`,
    described('12', 'Observance of Independence Day'),
    described('13', 'Closed in observance.'),
    described('14', '창립기념일'),
  );
  expect(datesIn(parseIcs(text, ZONE), 2027)).toEqual(['2027-04-12', '2027-04-13', '2027-04-14']);
});

test.each([
  ['blanks at the ends of lines', (text) => text.replaceAll('\r\n', ' \t\r\n')],
  ['empty lines', (text) => `\r\n${text.replaceAll('\r\n', '\r\n\r\n')}`],
  ['CR alone', (text) => text.replaceAll('\r\n', '\r')],
  ['lower case', (text) => text.toLowerCase()],
])('a file with %s has the days of a clean one', (_, retype) => {
  const clean = icsOf(`${dayOff('2027-01-04')}|RRULE:FREQ=WEEKLY;BYDAY=MO,TU;| COUNT=2`);
  expect(datesIn(parseIcs(retype(clean), ZONE), 2027)).toEqual(['2027-01-04', '2027-01-05']);
});

test.each([
  'FREQ=DAILY;BYMONTH=3;BYMONTHDAY=1',
  'FREQ=WEEKLY;BYDAY=MO;BYMONTH=3;BYMONTHDAY=1,2,3,4,5,6,7',
  'FREQ=MONTHLY;INTERVAL=12;BYDAY=MO,TU;BYSETPOS=-1',
  'RSCALE=GREGORIAN;FREQ=YEARLY;BYYEARDAY=61',
])('a file that was accepted answers for any later year: %s', (rule) => {
  const file = parseIcs(icsOf(`${dayOff('1604-03-01')}|RRULE:${rule}`), ZONE);
  expect(datesIn(file, 2199, 2200, 9999)).toEqual([expect.stringMatching(/^2199-03/)]);
});
