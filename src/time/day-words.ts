import { DateTime, Info } from 'luxon';
import { AS_WALL } from './zone.ts';

export const MONTHS = Info.months('long', { locale: AS_WALL.locale });

/** `Sunday 25 April`. */
export function dayInWords(date: string): string {
  return DateTime.fromISO(date, AS_WALL).toFormat('cccc d MMMM');
}
