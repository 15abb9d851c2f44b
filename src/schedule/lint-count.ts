/** Schedules that fire more often, or less often, than they seem to. */
import type { Schedule } from './schedule.ts';

const SHORTEST_LENGTHS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

export function lintCount(schedule: Schedule): string[] {
  const fields = schedule.text.split(' ');
  if (fields.length < 5) return [];
  return [lintStar(schedule, fields), lintLateDay(schedule, fields)].filter((text) => text !== undefined);
}

/** A `*` in the smallest unit, beside a larger unit that names one time, is usually a 0 that was left out. */
function lintStar({ minutes, hours }: Schedule, fields: string[]): string | undefined {
  const hasSeconds = fields.length > 5;
  const minuteIndex = hasSeconds ? 1 : 0;
  const namesOneDay = /^(\d+W?|LW?)$/i.test(fields[minuteIndex + 2] ?? '');
  const isEverySecond = hasSeconds && fields[0] === '*' && minutes.length === 1;
  const isEveryMinute = fields[minuteIndex] === '*' && (hours.length === 1 || namesOneDay);
  if (!isEverySecond && !isEveryMinute) return undefined;
  const once = fields.map((field, index) => (index <= minuteIndex && field === '*' ? '0' : field));
  const often = isEverySecond ? 'second, 60 times in that minute' : 'minute, 60 times in an hour';
  return `it fires every ${often}; did you mean "${once.join(' ')}"? If not, write 0-59 for the *`;
}

function lintLateDay({ months, seconds }: Schedule, fields: string[]): string | undefined {
  const [minute, hour, dayField = '', month] = fields.slice(fields.length > 5 ? 1 : 0);
  if (!/^[\d,]+W?$/i.test(dayField)) return undefined;
  const days = dayField.split(',').map((day) => Number.parseInt(day, 10));
  const shortest = Math.min(...months.map((each) => SHORTEST_LENGTHS[each - 1] ?? 0));
  const lacked = days.find((day) => day > shortest);
  // With the last day of the shortest month beside it, the list is a way to say "at the end of the month".
  if (lacked === undefined || days.includes(shortest)) return undefined;
  const last = [seconds.join(), minute, hour, 'L', month, '?'].join(' ');
  return `some months have no day ${lacked}, and it does not fire for them; for the last day of the month use L, as in "${last}"`;
}
