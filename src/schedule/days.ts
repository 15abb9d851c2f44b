import { DAY } from '../time/duration.ts';

/** Weekdays count from 0 for Sunday. A `day` of 0 or less counts back from the last of the month. */
export type DayRule =
  | { kind: 'both' | 'either'; days: number[]; weekdays: number[] }
  | { kind: 'day' | 'nearest-weekday'; day: number }
  | { kind: 'nth-weekday'; weekday: number; nth: number | 'last' };

export interface Days {
  /** Undefined for every year. */
  years: number[] | undefined;
  months: number[];
  day: DayRule;
}

/** Whether the schedule fires on the date of a wall time. */
export function firesOn({ years, months, day: rule }: Days, wall: number): boolean {
  const date = new Date(wall);
  const year = date.getUTCFullYear();
  const month = date.getUTCMonth() + 1;
  if (!months.includes(month) || (years && !years.includes(year))) return false;

  const day = date.getUTCDate();
  const weekday = date.getUTCDay();
  const length = (Date.UTC(year, month) - Date.UTC(year, month - 1)) / DAY;
  switch (rule.kind) {
    case 'both':
      return rule.days.includes(day) && rule.weekdays.includes(weekday);
    case 'either':
      return rule.days.includes(day) || rule.weekdays.includes(weekday);
    case 'nth-weekday':
      return (
        weekday === rule.weekday && (rule.nth === 'last' ? day + 7 > length : Math.ceil(day / 7) === rule.nth)
      );
    default: {
      const target = rule.day > 0 ? rule.day : length + rule.day;
      if (target < 1 || target > length) return false;
      return day === (rule.kind === 'day' ? target : nearestWeekday(target, weekday + target - day, length));
    }
  }
}

/** The weekdays on which a rule can fire. Undefined if it goes by the date, whatever the weekday. */
export function weekdaysOf(rule: DayRule): number[] | undefined {
  if (rule.kind === 'nth-weekday') return [rule.weekday];
  if (rule.kind === 'both' || (rule.kind === 'either' && rule.days.length === 0)) return rule.weekdays;
  return undefined;
}

export function hasAnyDay(days: Days): boolean {
  // Every date meets every weekday within 28 years.
  const years = days.years ?? Array.from({ length: 28 }, (_, index) => 2000 + index);
  return years.some((year) => {
    for (let wall = Date.UTC(year, 0); wall < Date.UTC(year + 1, 0); wall += DAY) {
      if (firesOn(days, wall)) return true;
    }
    return false;
  });
}

/** Quartz's W moves a weekend day to the closest Monday to Friday, without leaving the month. */
function nearestWeekday(day: number, weekday: number, length: number): number {
  const ofWeek = ((weekday % 7) + 7) % 7;
  if (ofWeek === 6) return day === 1 ? 3 : day - 1;
  if (ofWeek === 0) return day === length ? day - 2 : day + 1;
  return day;
}
