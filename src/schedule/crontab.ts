/** Five fields and macros. The tests compare the slots with those of Debian cron 3.0pl1. */
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { FIELDS, parseField } from './fields.ts';
import type { Pattern } from './pattern.ts';

const MACROS: Record<string, string> = {
  '@hourly': '0 * * * *',
  '@daily': '0 0 * * *',
  '@midnight': '0 0 * * *',
  '@weekly': '0 0 * * 0',
  '@monthly': '0 0 1 * *',
  '@yearly': '0 0 1 1 *',
  '@annually': '0 0 1 1 *',
};

export function parseCrontab(fields: string[]): Pattern {
  const [minute = '', hour = '', day = '', month = '', weekday = ''] = fields;
  return {
    seconds: [0],
    minutes: parseField(minute, FIELDS.minute, 'crontab'),
    hours: parseField(hour, FIELDS.hour, 'crontab'),
    months: parseField(month, FIELDS.month, 'crontab'),
    years: undefined,
    day: {
      // Debian looks only at the first character, so `*/2` counts as unrestricted and `1,*` does not.
      kind: day.startsWith('*') || weekday.startsWith('*') ? 'both' : 'either',
      days: parseField(day, FIELDS.day, 'crontab'),
      weekdays: parseField(weekday, FIELDS.crontabWeekday, 'crontab').map((value) => value % 7),
    },
    timing: minute.startsWith('*') || hour.startsWith('*') ? 'wildcard' : 'fixed',
  };
}

export function parseMacro(text: string): Pattern {
  const fields = MACROS[text.toLowerCase()];
  if (fields) return parseCrontab(fields.split(' '));
  throw new InputError(
    `expected one of ${Object.keys(MACROS).join(', ')}, or a term such as 5m, found ${quote(text)}`,
  );
}
