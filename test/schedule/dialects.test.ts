/** Schedules as they are pasted from other systems. The package `cron` is what NestJS schedules with. */
import { CronExpression } from '@nestjs/schedule';
import { CronTime } from 'cron';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputError } from '../../src/errors/expected.ts';
import { firesOn } from '../../src/schedule/days.ts';
import { lintSchedule } from '../../src/schedule/lint.ts';
import { parseSchedule } from '../../src/schedule/schedule.ts';
import { nextSlot, timetableOf } from '../../src/schedule/slots.ts';
import { scheduleInWords } from '../../src/schedule/words.ts';
import { DAY } from '../../src/time/duration.ts';

function refusalOf(text) {
  try {
    parseSchedule(text);
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
  return undefined;
}

test("each of NestJS's 83 constants gives the times that NestJS gives", () => {
  const constants = Object.values(CronExpression);
  expect(constants).toHaveLength(83);
  for (const text of constants) {
    const table = { schedule: parseSchedule(text), timezone: 'Asia/Seoul' };
    const nest = new CronTime(text, 'Asia/Seoul');
    let at = Date.parse('2027-02-26T16:59:57+09:00');
    for (let count = 0; count < 6; count++) {
      const next = nest.getNextDateFrom(new Date(at), 'Asia/Seoul').toMillis();
      expect(nextSlot(table, at), text).toBe(next);
      at = next;
    }
  }
});

test.each([
  ['0 0 9 * * 1-5', 'At 09:00, Monday through Friday'],
  ['0 0 9 * * 0', 'At 09:00, only on Sunday'],
  ['0 0 9 * * 7', 'At 09:00, only on Sunday'],
  ['0 0 9 * * 5L', 'At 09:00, on the last Friday of the month'],
  ['0 0 9 * * 1#1', 'At 09:00, on the first Monday of the month'],
  ['0 0 9 ? * 1 *', 'At 09:00, only on Sunday'],
])('%s reads "%s"', (text, words) => {
  expect(scheduleInWords(parseSchedule(text))).toBe(words);
});

test.each([
  ['0 0 9 ? * 1-5', /Spring, write "0 0 9 \? \* MON-FRI".*Quartz, write "0 0 9 \? \* SUN-THU"/],
  ['0 0 9 ? * 6L', /Spring, write "0 0 9 \? \* SATL".*Quartz, write "0 0 9 \? \* FRIL"/],
  ['0 0 9 ? * 0', /Spring, write "0 0 9 \? \* SUN"$/],
  ['0 0 6 1-7 * MON', /Spring, write "0 0 6 \* \* MON#1".*NestJS, write "0 6 1-7 \* MON"/],
  ['0 0 6 13 * 5', /Spring, write "0 0 6 13 \* \*" with `schedule_policy: { days: \[fri\], roll: none }`/],
  ['30 0 6 1-7 * MON', /NestJS, there is no equivalent/],
  ['0 0 9 * * 2-6 *', /Quartz.*write "0 0 9 \? \* MON-FRI \*"/],
  ['cron(30 7 * * ? *)', /EventBridge.*write "0 30 7 \* \* \? \*".*timezone: UTC/],
  ['30 7 * * ? *', /EventBridge.*write "0 30 7 \* \* \? \*"/],
  ['0 18 ? * 2-6 *', /EventBridge.*write "0 0 18 \? \* 2-6 \*"/],
  ['cron(61 7 * * ? *)', /EventBridge.*in the minute field/],
  ['rate(5 minutes)', /EventBridge.*write "5m"/],
  ['rate(7 minutes)', /EventBridge.*must fit the clock/],
  ['H H(2-4) * * 1-5', /Jenkins.*write "0 2 \* \* 1-5"/],
  ['H/15 * * * *', /Jenkins.*write "\*\/15 \* \* \* \*"/],
  ['H 3 1-7 * 1', /Jenkins.*write "0 0 3 \* \* MON#1"/],
  ['TZ=Asia/Tokyo 0 9 * * *', /write "0 9 \* \* \*" with `schedule_policy: { timezone: Asia\/Tokyo }`/],
  ['CRON_TZ=UTC 0 6 */2 * 3', /write "0 6 \*\/2 \* 3".*Kubernetes/],
  ['0 9 ? * 1', /write "0 9 \* \* 1"/],
  ['0 9 L * *', /write "0 0 9 L \* \*"/],
  ['0 22-4/3 * * *', /write 1,4,22$/],
  ['0 0 9 ? * MON-FRI/2', /write MON,WED,FRI$/],
])('%s is refused with its equivalent', (text, advice) => {
  expect(refusalOf(text)).toMatch(advice);
});

test('a schedule that Kubernetes reads otherwise gets a warning, and one that it reads alike gets none', () => {
  const lint = (text) => lintSchedule(parseSchedule(text));
  expect(lint('0 6 */2 * 3')).toEqual([expect.stringMatching(/Kubernetes, write "0 6 1-31\/2 \* WED"/)]);
  expect(['0 6 */2 * *', '0 6 */1 * 3', '0 6 * * */2'].flatMap(lint)).toEqual([]);
});

test("a stored schedule with ? and a weekday number keeps Quartz's meaning", () => {
  const { schedule } = timetableOf({ schedule: '0 0 9 ? * 2-6', timezone: 'UTC' });
  expect({ ...schedule, text: '' }).toEqual({ ...parseSchedule('0 0 9 ? * MON-FRI'), text: '' });
});

/** A field's text, with a matcher that owes nothing to the parser. `first` is where the reader's `*` starts. */
function field(min, max) {
  const value = fc.integer({ min, max });
  const step = fc.integer({ min: 2, max: 4 });
  const range = (low, high) => ({ text: `${low}-${high}`, has: (n) => low <= n && n <= high });
  return fc.oneof(
    fc.constant({ text: '*', has: () => true }),
    step.map((by) => ({ text: `*/${by}`, has: (n, first = min) => n >= first && (n - first) % by === 0 })),
    fc
      .uniqueArray(value, { minLength: 1, maxLength: 3 })
      .map((all) => ({ text: all.join(), has: (n) => all.includes(n) })),
    fc.tuple(value, value).map(([a, b]) => range(Math.min(a, b), Math.max(a, b))),
    ...(max > 20 ? [fc.constantFrom(range(1, 7), range(15, 21))] : []),
  );
}

const DATES = Array.from({ length: 420 }, (_, index) => new Date(Date.UTC(2027, 0, 1) + index * DAY));
const NAMES = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];

/** Whether each system fires on a date, by its own documentation or source. */
function systemsFor(day, weekday) {
  const onDay = (date) => day.has(date.getUTCDate());
  const onWeekday = (date, first) =>
    (date.getUTCDay() === 0 ? [0, 7] : [date.getUTCDay()]).some((n) => weekday.has(n, first));
  const both = (date) => onDay(date) && onWeekday(date, 0);
  const either = (date) => onDay(date) || onWeekday(date, 0);
  const isOpen = DATES.every(onDay) || DATES.every((date) => onWeekday(date, 0));
  const quartz = (date) => onDay(date) && weekday.has(date.getUTCDay() + 1, 1);
  return {
    Spring: (date) => onDay(date) && onWeekday(date, 1),
    NestJS: isOpen ? both : either,
    Quartz: quartz,
    EventBridge: quartz,
    Kubernetes: day.text === '*' || weekday.text === '*' ? both : either,
    'days that match both': both,
  };
}

test('a schedule is read as its systems read it, and each one that a message suggests has the meaning claimed', () => {
  const anyDay = { text: '?', has: () => true };
  const forms = fc.constantFrom('six', 'six with ?', 'EventBridge', 'five');
  const fields = fc.tuple(field(0, 59), field(0, 23), field(1, 28), field(1, 12), field(0, 7));
  const claims = new Set();
  const check = (form, [minute, hour, someDay, month, weekday]) => {
    const day = form === 'six' || form === 'five' ? someDay : anyDay;
    const five = [minute, hour, day, month, weekday].map((each) => each.text).join(' ');
    const text = { five, EventBridge: `cron(${five} *)` }[form] ?? `0 ${five}`;
    const systems = systemsFor(day, weekday);
    const expectMeaning = (suggested, system, days = NAMES) => {
      const schedule = parseSchedule(suggested);
      const upTo = (size, { has }) => [...Array(size).keys()].filter((n) => has(n));
      const fires = (date) => firesOn(schedule, date.getTime()) && days.includes(NAMES[date.getUTCDay()]);
      const meant = (date) => month.has(date.getUTCMonth() + 1) && systems[system](date);
      expect(
        [schedule.seconds, schedule.minutes, schedule.hours, DATES.filter((d) => fires(d) !== meant(d))],
        `${text}: ${suggested} for ${system}`,
      ).toEqual([[0], upTo(60, minute), upTo(24, hour), []]);
    };

    const refusal = refusalOf(text);
    const readers = { six: ['Spring', 'NestJS'], 'six with ?': ['Spring', 'Quartz'] }[form] ?? [];
    if (!refusal) for (const system of readers) expectMeaning(text, system);
    const message = refusal ?? lintSchedule(parseSchedule(text)).join('\n');
    const suggestions = [
      ...message.matchAll(
        /(?:for|as in) (Spring|NestJS|Quartz|EventBridge|Kubernetes|days that match both), write "(.+?)"(?: with `schedule_policy: { days: \[(.+?)\])?/g,
      ),
    ];
    expect(suggestions.length, message).toBe(message.split('write "').length - 1);
    if (refusal && readers.length > 0) expect(suggestions.length, message).toBeGreaterThan(0);
    for (const [, system, suggested, days] of suggestions) {
      expectMeaning(suggested, system, days?.split(', '));
      claims.add(system);
    }
  };
  fc.assert(fc.property(forms, fields, check), { seed: 3, numRuns: 600 });
  expect(claims.size).toBe(6);
});
