import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';

export interface Field {
  label: string;
  min: number;
  max: number;
  /** Names for the values from `min` up. */
  names?: string[];
}

/** Spring and NestJS read an item alike. */
export type Dialect = 'crontab' | 'spring' | 'quartz';

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const WEEKDAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];

export const FIELDS = {
  second: { label: 'second', min: 0, max: 59 },
  minute: { label: 'minute', min: 0, max: 59 },
  hour: { label: 'hour', min: 0, max: 23 },
  day: { label: 'day of month', min: 1, max: 31 },
  month: { label: 'month', min: 1, max: 12, names: MONTHS },
  crontabWeekday: { label: 'day of week', min: 0, max: 7, names: WEEKDAYS },
  quartzWeekday: { label: 'day of week', min: 1, max: 7, names: WEEKDAYS },
  year: { label: 'year', min: 1970, max: 2199 },
} satisfies Record<string, Field>;

const ITEM = /^(?:(\*?)|(\w+)(?:-(\w+))?)(?:\/(\d{1,9}))?$/;

/** The sorted values of a list such as `1,10-20/5`. */
export function parseField(text: string, field: Field, dialect: Dialect): number[] {
  const values = text.split(',').flatMap((item) => parseItem(item, field, dialect));
  return [...new Set(values)].sort((a, b) => a - b);
}

export function parseValue(text: string, field: Field): number {
  const position = field.names?.indexOf(text.toLowerCase()) ?? -1;
  if (position >= 0) return field.min + position;
  const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
  if (value >= field.min && value <= field.max) return value;
  const names = field.names ? ` or ${field.names[0]}-${field.names.at(-1)}` : '';
  throw fieldError(field, `expected ${field.min}-${field.max}${names}, found ${quote(text)}`);
}

/** The values as a list that every dialect reads alike: in names where the field has them, and with no `*`. */
export function formatField(values: number[], field: Field): string {
  const sorted = [...new Set(values)].sort((a, b) => a - b);
  const nameOf = (value: number) => field.names?.[value - field.min]?.toUpperCase() ?? String(value);
  const runs: number[][] = [];
  for (const value of sorted) {
    const run = runs.at(-1);
    if (run?.at(-1) === value - 1) run.push(value);
    else runs.push([value]);
  }
  return runs
    .map((run) => run.map(nameOf))
    .map((names) => (names.length > 2 ? `${names[0]}-${names.at(-1)}` : names.join(',')))
    .join(',');
}

/** Weekdays, which count from 0 for Sunday, in names. */
export function formatWeekdays(weekdays: number[]): string {
  return formatField(weekdays, FIELDS.crontabWeekday);
}

export function fieldError(field: Field, message: string): InputError {
  return new InputError(`in the ${field.label} field, ${message}`);
}

function parseItem(item: string, field: Field, dialect: Dialect): number[] {
  const match = item === '' ? null : ITEM.exec(item);
  if (!match) throw fieldError(field, `expected *, a value, a range or a step, found ${quote(item)}`);
  const [, star, start, end, stepText] = match;
  const step = Number(stepText ?? 1);
  const first = start ? parseValue(start, field) : field.min;
  const impliedLast = start && !stepText ? first : field.max;
  const last = end ? parseValue(end, field) : impliedLast;
  const size = field.max - field.min + 1;

  if (step === 0) throw fieldError(field, `expected a step of 1 or more, found ${quote(item)}`);
  if (last < first && field === FIELDS.year)
    throw fieldError(field, `the range ${quote(item)} runs backwards; put the earlier year first`);
  // Where 0 and 7 are both Sunday, a range wraps round after 7 values and not 8.
  const cycle = field === FIELDS.crontabWeekday && last < first ? 7 : size;
  const count = Math.floor(((last - first + cycle) % cycle) / step) + 1;
  const values = Array.from(
    { length: count },
    (_, index) => field.min + ((first - field.min + index * step) % cycle),
  );

  if (dialect === 'crontab' && stepText && !star && !end) {
    // Not up to 7, which would add a Sunday that `1/2` does not have in Kubernetes.
    const highest = field === FIELDS.crontabWeekday ? Math.max(first, 6) : last;
    const range = `${first}-${highest}/${step}`;
    throw fieldError(field, `a step needs * or a range: write ${range} for ${quote(item)}`);
  }
  // Debian reads a reversed range as empty, and Spring and NestJS refuse it. Quartz wraps it round.
  if (last < first && dialect !== 'quartz') {
    const list = formatField(values, field);
    throw fieldError(field, `the range ${quote(item)} runs backwards; to wrap round, write ${list}`);
  }
  if (dialect === 'quartz' && stepText) {
    if (step > field.max) throw fieldError(field, `expected a step up to ${field.max}, found ${quote(item)}`);
    if (/[a-z]/i.test(item)) {
      const list = formatField(values, field);
      throw fieldError(field, `Quartz ignores a step after a name; to keep the step, write ${list}`);
    }
  }
  return values;
}
