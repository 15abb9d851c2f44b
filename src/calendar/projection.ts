/** Korea's public holidays as the law of 2026 gives them. Temporary holidays and snap elections cannot be foreseen. */
import { addDays } from '../time/zone.ts';
import { isWeekend, type Weekday, weekdayOf } from './weekdays.ts';

/** The lunar dates are checked against other sources only so far. */
export const PROJECTED_YEARS = { first: 2026, last: 2050 };

interface Day {
  date: string;
  name: string;
  /**
   * The days of the week on which it gets a substitute day. If there are any, it also gets one by falling on
   * another holiday.
   */
  substitutedOn: readonly Weekday[];
}

const WEEKEND = ['sat', 'sun'] as const;

const FIXED = [
  ['01-01', '1월 1일', []],
  ['03-01', '3ㆍ1절', WEEKEND],
  ['05-01', '노동절', WEEKEND],
  ['05-05', '어린이날', WEEKEND],
  ['06-06', '현충일', []],
  ['07-17', '제헌절', WEEKEND],
  ['08-15', '광복절', WEEKEND],
  ['10-03', '개천절', WEEKEND],
  ['10-09', '한글날', WEEKEND],
  ['12-25', '기독탄신일', WEEKEND],
] as const;

/** Each is on the first Wednesday from `daysBefore` the end of the term. */
const ELECTIONS = [
  { name: '대통령선거', heldIn: 2030, every: 5, termEnds: '06-03', daysBefore: 70 },
  { name: '국회의원선거', heldIn: 2028, every: 4, termEnds: '05-29', daysBefore: 50 },
  { name: '전국동시지방선거', heldIn: 2026, every: 4, termEnds: '06-30', daysBefore: 30 },
];

const projected = new Map<number, Record<string, string>>();

/** Names by date. */
export function projectedYear(year: number): Record<string, string> {
  const names = projected.get(year) ?? project(year);
  projected.set(year, names);
  return names;
}

function project(year: number): Record<string, string> {
  const days: Day[] = [
    ...FIXED.map(([day, name, substitutedOn]) => ({ date: `${year}-${day}`, name, substitutedOn })),
    ...threeDays(lunarDate(1, 1, `${year}-01-20`), '설날'),
    { date: lunarDate(4, 8, `${year}-04-25`), name: '부처님 오신 날', substitutedOn: WEEKEND },
    ...threeDays(lunarDate(8, 15, `${year}-09-05`), '추석'),
  ].sort((a, b) => Date.parse(a.date) - Date.parse(b.date));

  const names: Record<string, string> = {};
  for (const { date, name } of days) names[date] = date in names ? `${names[date]}, ${name}` : name;
  for (const { date, name } of days.filter((day, index) => getsSubstitute(day, days[index - 1]))) {
    const substitute = firstDate(date, (day) => !(day in names) && !isWeekend(weekdayOf(day)));
    names[substitute] = `대체공휴일(${name.replace(/ (전날|다음 날)$/, '')})`;
  }
  for (const { name, heldIn, every, termEnds, daysBefore } of ELECTIONS) {
    if (year < heldIn || (year - heldIn) % every !== 0) continue;
    // The law also avoids Hansik, 5 or 6 April, on which none of these can fall.
    const isClear = (day: string) => [-1, 0, 1].every((step) => !(addDays(day, step) in names));
    const from = addDays(`${year}-${termEnds}`, -daysBefore);
    names[firstDate(from, (day) => weekdayOf(day) === 'wed' && isClear(day))] = name;
  }
  return names;
}

function threeDays(date: string, name: string): Day[] {
  return [`${name} 전날`, name, `${name} 다음 날`].map((each, index) => ({
    date: addDays(date, index - 1),
    name: each,
    substitutedOn: ['sun'],
  }));
}

function getsSubstitute({ date, substitutedOn }: Day, previous: Day | undefined): boolean {
  if (isWeekend(weekdayOf(date))) return substitutedOn.includes(weekdayOf(date));
  return substitutedOn.length > 0 && previous?.date === date;
}

let lunar: Intl.DateTimeFormat | undefined;

/** `chinese` reckons the new moon in Beijing, and is a day early in some years. A leap month reads as `4bis`. */
function lunarDate(month: number, day: number, notBefore: string): string {
  lunar ??= new Intl.DateTimeFormat('en-u-ca-dangi', { timeZone: 'UTC', month: 'numeric', day: 'numeric' });
  return firstDate(notBefore, (date) => lunar?.format(new Date(date)) === `${month}/${day}`);
}

function firstDate(from: string, fits: (date: string) => boolean): string {
  for (let step = 0; step < 60; step++) if (fits(addDays(from, step))) return addDays(from, step);
  throw new Error(`cannot project the holidays after ${from}: this Node has no dangi calendar`);
}
