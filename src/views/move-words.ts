import type { Policy } from '../calendar/open-day.ts';
import type { Move } from '../calendar/roll.ts';
import { counting } from '../errors/counting.ts';
import type { Job } from '../manifest/manifest.ts';
import type { Schedule } from '../schedule/schedule.ts';
import { scheduleInWords } from '../schedule/words.ts';

const ROLL_WORDS: Record<Move['roll'], (day: string) => string> = {
  following: (day) => `the next ${day}`,
  preceding: (day) => `the ${day} before`,
  'modified-following': (day) => `the next ${day} (the one before, rather than leave the month)`,
  'modified-preceding': (day) => `the ${day} before (the next, rather than leave the month)`,
};

/** When a job runs, in English, with the way that its slots move. */
export function timingInWords({ schedule, move }: Job, { mode, days }: Policy): string {
  const words = scheduleInWords(schedule);
  // Where every day is open, only an offset moves a slot.
  if (!move || (mode === 'always' && !days && move.offset === 0)) return words;
  const day = mode === 'workday' && !days ? 'workday' : 'open day';
  const place = placeInMonth(schedule, move);
  if (place) return `${words.split(',')[0]}, on the ${place} ${day} of the month`;
  const count = Math.abs(move.offset);
  const offset = `, then ${counting(count, day)} ${move.offset > 0 ? 'later' : 'earlier'}`;
  return `${words}, or else ${ROLL_WORDS[move.roll](day)}${count === 0 ? '' : offset}`;
}

/** For a job that counts open days from either end of every month. */
function placeInMonth({ day, months, years }: Schedule, { roll, offset }: Move): string | undefined {
  if (months.length < 12 || years) return undefined;
  const isFirst =
    'days' in day && `${day.days}` === '1' && new Set(day.weekdays).size === (day.kind === 'both' ? 7 : 0);
  if (isFirst && roll !== 'preceding' && offset >= 0) return ordinal(offset + 1);
  const isLast = day.kind === 'day' && day.day === 0;
  if (isLast && roll !== 'following' && offset <= 0)
    return offset === 0 ? 'last' : `${ordinal(1 - offset)} last`;
  return undefined;
}

function ordinal(number: number): string {
  return `${number}${(Math.floor(number / 10) !== 1 && ['th', 'st', 'nd', 'rd'][number % 10]) || 'th'}`;
}
