import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';

export const WEEKDAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;
export type Weekday = (typeof WEEKDAYS)[number];

const ENGLISH = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'];
const KOREAN = ['월', '화', '수', '목', '금', '토', '일'];

export function weekdayOf(date: string): Weekday {
  return WEEKDAYS[(new Date(date).getUTCDay() + 6) % 7] as Weekday;
}

export function isWeekend(day: Weekday): boolean {
  return day === 'sat' || day === 'sun';
}

/** Names, lists and ranges such as `mon`, `월,수` or `Mon-Fri`, in the week's order. */
export function parseWeekdays(texts: readonly string[]): Weekday[] {
  const chosen = texts.flatMap((text) => text.split(',')).flatMap(parseItem);
  if (chosen.length === 0) throw new InputError('expected at least one day, found none');
  return WEEKDAYS.filter((_, index) => chosen.includes(index));
}

function parseItem(text: string): number[] {
  const [first = -1, last = first, ...rest] = text.split('-').map(indexOfName);
  if (first < 0 || last < 0 || rest.length > 0) {
    throw new InputError(`expected a day from mon to sun, or 월 to 일, found ${quote(text)}`);
  }
  return Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, step) => (first + step) % 7);
}

function indexOfName(text: string): number {
  const name = text.trim().normalize().toLowerCase();
  return WEEKDAYS.findIndex((day, index) =>
    [day, ENGLISH[index], KOREAN[index], `${KOREAN[index]}요일`].includes(name),
  );
}
