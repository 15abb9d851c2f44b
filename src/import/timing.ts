/** When a line's call is made: its time fields, and any `sleep` in front of it. */
import { InputError, inField } from '../errors/expected.ts';
import { formatWeekdays } from '../schedule/fields.ts';
import { parseSchedule, type Schedule } from '../schedule/schedule.ts';
import type { Entry } from './entries.ts';

const TIME_FIELD =
  /^([\d*~,/?#LW-]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)+$/i;

/** How many of its first five words are time fields. The others may be secrets, and are never quoted. */
export function countTimeFields(schedule: string): number {
  const index = schedule.split(' ').findIndex((field) => !TIME_FIELD.test(field));
  return index < 0 || schedule.startsWith('@') ? 5 : index;
}

export function scheduleOf({ schedule, command }: Entry): Schedule {
  const count = countTimeFields(schedule) + (/^[\d*?][\d*,/-]*\s/.test(command) ? 1 : 0);
  if (count !== 5) throw new InputError(`it has ${count} time fields, and cron needs 5`);
  if (schedule === '@reboot') throw new InputError('it runs when the host starts, which no schedule can say');
  if (schedule.includes('~'))
    throw new InputError('its ~ lets cronie choose a time at random; write one in its place');
  return inField('its schedule', () => parseSchedule(schedule));
}

/** A crontab schedule, fired at these seconds of its minutes. Undefined if no schedule can express that. */
export function atSeconds(schedule: Schedule, seconds: number[]): Schedule | undefined {
  if (!seconds.every((second) => Number.isInteger(second) && second < 60)) return undefined;
  if (seconds.every((second) => second === 0)) return schedule;
  const step = 60 / seconds.length;
  const isTerm = schedule.text === '* * * * *' && seconds.every((second, index) => second === index * step);
  if (isTerm) return parseSchedule(`${step}s`);

  const { day, minutes, hours, months, timing } = schedule;
  if (day.kind !== 'both' || (day.days.length < 31 && new Set(day.weekdays).size < 7)) return undefined;
  const list = (values: number[], size: number) => (values.length === size ? '*' : values.join(','));
  // The leading wildcard decides what a job does when the clocks change, so it is kept.
  const [minute = '', hour = ''] = schedule.text.split(' ');
  const clock = (typed: string, values: number[], size: number) => {
    const isStep = /^\*\/\d+$/.test(typed) && values.length > 1;
    return isStep ? typed : list(values, timing === 'wildcard' ? size : 0);
  };
  const weekdays = [...new Set(day.weekdays)];
  const isEveryWeekday = weekdays.length === 7;
  const days = isEveryWeekday ? list(day.days, 31) : '?';
  const week = isEveryWeekday ? '?' : formatWeekdays(weekdays);
  return parseSchedule(
    [
      seconds.join(','),
      clock(minute, minutes, 60),
      clock(hour, hours, 24),
      days,
      list(months, 12),
      week,
    ].join(' '),
  );
}
