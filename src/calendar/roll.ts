/** Moves a date to an open day. Any difference from numpy's `busday_offset` is a bug. */
import { addDays } from '../time/zone.ts';

export const ROLLS = ['following', 'preceding', 'modified-following', 'modified-preceding'] as const;

export interface Move {
  roll: (typeof ROLLS)[number];
  /** Open days to count after the roll. */
  offset: number;
}

type IsOpen = (date: string) => boolean;

/** The search gives up after this many closed days in a row. */
export const MAX_CLOSED_DAYS = 366;

/** Undefined when there is no open day to move to. */
export function rollDate(date: string, { roll, offset }: Move, isOpen: IsOpen): string | undefined {
  let day = isOpen(date) ? date : rollClosedDate(date, roll, isOpen);
  for (let left = Math.abs(offset); day && left > 0; left--) day = nextOpen(day, Math.sign(offset), isOpen);
  return day;
}

function rollClosedDate(date: string, roll: Move['roll'], isOpen: IsOpen): string | undefined {
  const step = roll.endsWith('following') ? 1 : -1;
  const day = nextOpen(date, step, isOpen);
  const leavesMonth = day?.slice(0, 7) !== date.slice(0, 7);
  return leavesMonth && roll.startsWith('modified') ? nextOpen(date, -step, isOpen) : day;
}

function nextOpen(date: string, step: number, isOpen: IsOpen): string | undefined {
  for (let distance = 1; distance <= MAX_CLOSED_DAYS; distance++) {
    const day = addDays(date, step * distance);
    if (isOpen(day)) return day;
  }
  return undefined;
}
