import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { parseCrontab, parseMacro } from './crontab.ts';
import { hasAnyDay } from './days.ts';
import type { Pattern } from './pattern.ts';
import { parseQuartz } from './quartz.ts';
import { termToQuartz } from './term.ts';

export interface Schedule extends Pattern {
  /** As typed, with single blanks. */
  text: string;
}

const MAX_LENGTH = 1000;

export function parseSchedule(typed: string): Schedule {
  if (typed.length > MAX_LENGTH) throw new InputError(`expected at most ${MAX_LENGTH} characters`);
  const text = typed.trim().replace(/\s+/g, ' ');
  const pattern = parsePattern(text);
  if (!hasAnyDay(pattern)) {
    throw new InputError(`${quote(text)} never fires, as no such date exists; check the day and the month`);
  }
  return { ...pattern, text };
}

/** Whether it fires between the minutes at which cron starts a tick. */
export function isSubMinute(schedule: Schedule): boolean {
  return schedule.seconds.some((second) => second !== 0);
}

function parsePattern(text: string): Pattern {
  if (text.startsWith('@')) return parseMacro(text);
  const fields = (termToQuartz(text) ?? text).split(' ');
  if (fields.length === 5) return parseCrontab(fields);
  if (fields.length === 6 || fields.length === 7) return parseQuartz(fields);
  throw new InputError(
    `expected 5 crontab fields, 6 or 7 Quartz fields, or a term such as 10s or 5m, found ${quote(text)}`,
  );
}
