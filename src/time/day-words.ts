export const MONTHS =
  'January February March April May June July August September October November December'.split(' ');

const DAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

/** `Sunday 25 April`. */
export function dayInWords(date: string): string {
  const day = new Date(date);
  return `${DAYS[day.getUTCDay()]} ${day.getUTCDate()} ${MONTHS[day.getUTCMonth()]}`;
}
