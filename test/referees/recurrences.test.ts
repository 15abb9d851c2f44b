/** python-dateutil is the referee of recurrence rules. The two places where it departs from RFC 5545 are named below. */
import { execa } from 'execa';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseIcs } from '../../src/calendar/ics.ts';
import { dayOff, icsOf } from '../support/ics.ts';
import { ROOT } from '../support/project.ts';

const YEARS = [2026, 2027, 2028, 2029, 2030, 2031, 2032];
const DAYS = ['MO', 'TU', 'WE', 'TH', 'FR', 'SA', 'SU'];

const KNOWN = [
  ['2027-08-09', 'FREQ=YEARLY;BYWEEKNO=32;BYDAY=MO,TU,WE,TH,FR'],
  ['2027-01-29', 'FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1'],
  ['2027-12-31', 'FREQ=YEARLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=1,-1'],
  ['2027-06-30', 'FREQ=YEARLY;BYMONTH=6,12;BYMONTHDAY=-1'],
  ['2028-11-07', 'FREQ=YEARLY;INTERVAL=4;BYMONTH=11;BYDAY=TU;BYMONTHDAY=2,3,4,5,6,7,8'],
  ['2026-12-28', 'FREQ=YEARLY;BYWEEKNO=53,1;BYDAY=MO,FR'],
  ['2028-02-29', 'FREQ=YEARLY'],
  ['2027-03-31', 'FREQ=MONTHLY;BYDAY=5WE'],
];

const some = (values) => fc.uniqueArray(values, { minLength: 1, maxLength: 3 });
const among = (...values) => some(fc.constantFrom(...values));
const weekdays = among(...DAYS);
const nthWeekdays = among('1MO', '2TU', '-1FR', '4TH', '-2SU');
const months = among(1, 2, 6, 8, 12);
const monthDays = among(1, 13, 28, 29, -1, -3);
const positions = among(1, -1, 2).map((list) => [-1, ...list]);

/** Each kind of rule, with the parts that it may have. None is so narrow that it has no date, for which dateutil searches long. */
const KINDS = [
  ['DAILY', { BYMONTH: months, BYDAY: weekdays }],
  ['DAILY', { BYMONTHDAY: monthDays }],
  // dateutil counts the positions of the first week from DTSTART, where RFC 5545 counts from the week's start.
  ['WEEKLY', { BYDAY: weekdays, BYMONTH: months, BYSETPOS: fc.constant(-1) }],
  ['WEEKLY', { BYDAY: weekdays, BYMONTHDAY: monthDays }],
  ['MONTHLY', { BYDAY: weekdays, BYMONTHDAY: monthDays, BYSETPOS: positions }],
  ['MONTHLY', { BYDAY: nthWeekdays, BYMONTH: months, BYSETPOS: positions }],
  ['YEARLY', { BYDAY: weekdays, BYMONTH: months, BYMONTHDAY: monthDays, BYSETPOS: positions }],
  ['YEARLY', { BYDAY: nthWeekdays, BYMONTH: months, BYSETPOS: positions }],
  // With WKST=SU, dateutil calls the end of 2026's week 52 a week 53.
  ['YEARLY', { BYWEEKNO: among(1, 32, -1), BYDAY: weekdays, BYSETPOS: positions }],
  ['YEARLY', { BYWEEKNO: among(1, -1), BYMONTH: among(1, 12) }],
  ['YEARLY', { BYYEARDAY: among(1, 60, 200, -1), BYDAY: weekdays, BYSETPOS: positions }],
];

const rules = fc.oneof(
  ...KINDS.map(([freq, parts]) =>
    fc
      .record(
        {
          ...parts,
          INTERVAL: fc.constantFrom(1, 5),
          WKST: fc.constantFrom('MO', 'SU'),
          end: fc.constantFrom('COUNT=7', 'UNTIL=20290615'),
        },
        { requiredKeys: [] },
      )
      .map(({ end = [], ...own }) =>
        [`FREQ=${freq}`, ...Object.entries(own).map(([name, value]) => `${name}=${value}`), end]
          .flat()
          .join(';'),
      ),
  ),
);
const starts = fc
  .integer({ min: 0, max: 700 })
  .map((days) => new Date(Date.UTC(2026, 0, 1 + days)).toISOString().slice(0, 10));

test('recurrence rules give the dates that python-dateutil gives', async () => {
  const cases = [...KNOWN, ...fc.sample(fc.tuple(starts, rules), { seed: 1, numRuns: 120 })];
  // Debian's own Python, which has Debian's dateutil.
  const { stdout } = await execa(
    '/usr/bin/python3',
    [`${ROOT}test/referees/recurrences.py`, `${YEARS.at(-1)}`],
    {
      input: JSON.stringify(cases.map(([start, rule]) => [start.replaceAll('-', ''), rule])),
    },
  );
  const expected = JSON.parse(stdout);
  expect(expected[0]).toHaveLength(30);
  for (const [index, [start, rule]] of cases.entries()) {
    const file = parseIcs(icsOf(`${dayOff(start)}|RRULE:${rule}`), 'UTC');
    const dates = YEARS.flatMap((year) => Object.keys(file.daysIn(year).daysOff).sort());
    expect(dates, `${start} ${rule}`).toEqual(expected[index]);
  }
});
