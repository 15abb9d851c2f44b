import { expect, test } from 'vitest';
import { coverageOf, workdaysIn } from '../../src/calendar/holidays.ts';
import { kindOfDay } from '../../src/calendar/workday.ts';
import { checkCalendar } from '../../src/health/calendar-findings.ts';
import { inspect } from '../../src/manifest/settings.ts';
import { timingInWords } from '../../src/views/move-words.ts';
import { useProject } from '../support/fixtures.ts';
import { dayOff, icsOf } from '../support/ics.ts';
import { job, seoul } from '../support/project.ts';

function read(manifest, files = {}) {
  const project = useProject(Array.isArray(manifest) ? manifest : { jobs: [], ...manifest });
  for (const [name, content] of Object.entries(files)) project.write(name, content);
  return inspect({ manifest: project.path('dispatch.yaml') }, 'preview', {});
}
const payday = (schedule_policy, schedule = '0 9 25 * *') => [job('a', schedule, { schedule_policy })];

test.each([
  [payday({ roll: 'next' }), /roll: expected none or following or preceding/],
  [payday({ roll: 'none', offset: 2 }), /offset: .*add `roll: following`/],
  [payday({ roll: 'none', offset: 2 }), /offset: .*add `roll: following`/],
  [payday({ roll: 'following', offset: 32 }), /from -31 to 31/],
  [
    payday({ roll: 'following' }, '0 9,18 25 * *'),
    /at most once a day, found 2 times; write one job for each/,
  ],
  [
    { defaults: { schedule_policy: { roll: 'following' } }, jobs: [job('a')] },
    /^defaults.*a: .*`roll: none`/,
  ],
  [payday({ calendar: 'plant' }), /no calendar "plant"; add it under `calendars`/],
  [payday({ roll: 'following', days: ['sat'] }), /none is open; add a day/],
  [payday({ country: 'none' }), /its calendar has `country: KR`/],
  [{ calendar: { weekend: ['mon-sun'] } }, /weekend: expected a calendar with an open day/],
  [{ calendar: { country: 'JP' } }, /`country: none` and its holidays as `ics/],
  [{ calendars: { default: {} } }, /other than "default"/],
  [{ calendar: { holidays: [{ date: '2027-07-30..2027-07-26' }] } }, /FIRST..LAST, in order/],
  [
    { calendars: { a: { holidays: [{ date: '2027-07-26..2027-07-30' }], workdays: ['2027/07/28'] } } },
    /not also in calendars.a.holidays, found "2027-07-28"/,
  ],
  [
    { calendar: { workdays: Array(300).fill('2027-01-01..2027-12-31') } },
    /at most 100000 holidays and workdays/,
  ],
  [{ calendar: { ics: ['https://example.com/private-1234/basic.ics'] } }, /^(?!.*1234).*download it/],
])('%j says what to write', (manifest, message) => {
  expect(read(manifest).problems).toMatchObject([{ message: expect.stringMatching(message) }]);
});

test.each([
  ['cut short', icsOf(dayOff('2027-01-04')).slice(0, -10)],
  ['at least one all-day event', icsOf()],
  ['at most 4 MiB', icsOf(`${dayOff('2027-01-04')}|DESCRIPTION:${'x'.repeat(4 << 20)}`)],
])('a file that is refused is named: %s', (message, content) => {
  const { problems, settings } = read({ calendar: { ics: ['days.ics'] } }, { 'days.ics': content });
  expect([settings, problems]).toMatchObject([
    undefined,
    [{ message: expect.stringMatching(`days.ics: .*${message}`) }],
  ]);
});

test('a name that was folded in the middle of a letter, as exporters that count bytes do, is read whole', () => {
  const bytes = Buffer.from(icsOf(dayOff('2027-01-04', '창립기념일')));
  const middle = bytes.indexOf('기') + 1;
  const folded = Buffer.concat([bytes.subarray(0, middle), Buffer.from('\r\n '), bytes.subarray(middle)]);
  const { settings } = read({ calendar: { ics: ['days.ics'] } }, { 'days.ics': folded });
  expect(settings.calendars.get('default').files[0].daysIn(2027).daysOff).toEqual({
    '2027-01-04': '창립기념일',
  });
});

test("a job's `roll: none` sets aside the roll and the offset of the defaults", () => {
  const { settings } = read({
    defaults: { schedule_policy: { roll: 'following', offset: 2 } },
    jobs: [job('a', '0 9 1 * *'), job('b', '1m', { schedule_policy: { roll: 'none' } })],
  });
  expect(settings.jobs.map(({ move }) => move)).toEqual([{ roll: 'following', offset: 2 }, undefined]);
});

test.each([
  ['0 9 1 * *', { roll: 'following', offset: 2 }, 'At 09:00, on the 3rd workday of the month'],
  ['0 0 9 1 * ?', { roll: 'following', offset: 11 }, 'At 09:00, on the 12th workday of the month'],
  ['0 0 18 L * ?', { roll: 'preceding' }, 'At 18:00, on the last workday of the month'],
  [
    '0 0 18 L * ?',
    { roll: 'preceding', offset: -1, days: ['fri'] },
    'At 18:00, on the 2nd last open day of the month',
  ],
  ['0 9 1 * *', { roll: 'preceding' }, 'At 09:00, on day 1 of the month, or else the workday before'],
  [
    '0 9 1 1 *',
    { roll: 'following', offset: 1 },
    'At 09:00, on day 1 of the month, only in January, or else the next workday, then 1 workday later',
  ],
])('%s with %j is put in words', (schedule, policy, words) => {
  const [only] = read(payday(policy, schedule)).settings.jobs;
  expect(timingInWords(only, only.policy)).toBe(words);
});

/** A calendar of another country, with one file for each list of events. */
function abroad(...files) {
  const named = Object.fromEntries(files.map((events, index) => [`${index}.ics`, icsOf(...events)]));
  const { settings } = read(
    { calendar: { country: 'none', ics: Object.keys(named) }, jobs: [job('a')] },
    named,
  );
  const rules = { settings, calendars: settings.calendars };
  return {
    calendar: settings.calendars.get('default'),
    findingsOn: (date) => [...checkCalendar({ now: seoul(`${date} 12:00`) }, rules)].map(({ code }) => code),
  };
}
const endless = `${dayOff('2020-01-01')}|RRULE:FREQ=YEARLY`;

test.each([
  ['endless rules', [[endless]], 2199],
  ['a rule that ends', [[`${dayOff('2020-01-01')}|RRULE:FREQ=YEARLY;COUNT=9`]], 2028],
  ['an event over the new year', [[`${dayOff('2027-12-31')}|DURATION:P3D`]], 2027],
  ['an endless rule among dated events', [[endless, dayOff('2027-12-25')]], 2027],
  ['endless rules beside a file of dated events', [[endless], [dayOff('2027-12-25')]], 2027],
])('a calendar of %s has its last year', (_, files, last) => {
  const { calendar } = abroad(...files);
  const years = [2027, 2028, 2029, 2199];
  expect(years.findLast((year) => coverageOf(calendar, year) === 'known')).toBe(last);
});

test('a file that ends in March is warned of from 90 days before, and one that ends in October is not', () => {
  const dates = ['2026-12-25', '2026-12-26', '2027-06-01', '2028-01-01'];
  expect(dates.map(abroad([dayOff('2026-01-01'), dayOff('2027-03-26')]).findingsOn)).toEqual([
    [],
    ['calendar-ending'],
    ['calendar-ending'],
    ['calendar-unknown'],
  ]);
  expect(abroad([dayOff('2027-10-01')]).findingsOn('2027-09-01')).toEqual([]);
});

test("a make-up day opens a weekend day, but not another file's day off", () => {
  const makeUp = (date) => `${dayOff(date)}|X-APPLE-SPECIAL-DAY:ALTERNATE-WORKDAY`;
  const national = [makeUp('2027-02-13'), dayOff('2027-02-13', 'a solar term'), makeUp('2027-02-20')];
  const { calendar } = abroad(national, [dayOff('2027-02-20')]);
  expect(['2027-02-13', '2027-02-14', '2027-02-20'].map((date) => kindOfDay(calendar, date).kind)).toEqual([
    'workday',
    'weekend',
    'holiday',
  ]);
  expect(workdaysIn(calendar, 2027)).toEqual(['2027-02-13']);
});
