import type { Calendar } from '../calendar/holidays.ts';
import { WEEKDAYS, weekdayOf } from '../calendar/weekdays.ts';
import { kindOfDay } from '../calendar/workday.ts';
import { MONTHS } from '../time/day-words.ts';
import { addDays } from '../time/zone.ts';

const MARKS = { holiday: '*', weekend: '.', workday: ' ', unknown: ' ' };
const ACROSS = 3;
const WIDTH = 21;

/** Twelve months, three across, in plain text that reads the same in a terminal, a pipe and a mail. */
export function yearGrid(calendar: Calendar, year: number): string[] {
  const months = MONTHS.map((name, index) => [
    `${name} ${year}`,
    WEEKDAYS.map((day) => day.slice(0, 2)).join(' '),
    ...weeksOf(calendar, `${year}-${String(index + 1).padStart(2, '0')}`),
  ]);
  const lines: string[] = [];
  while (months.length > 0) {
    const row = months.splice(0, ACROSS);
    for (let line = 0; line <= Math.max(...row.map(({ length }) => length)); line++) {
      lines.push(
        row
          .map((month) => (month[line] ?? '').padEnd(WIDTH))
          .join('   ')
          .trimEnd(),
      );
    }
  }
  return [...lines, `${MARKS.holiday} holiday   ${MARKS.weekend} weekend`];
}

function weeksOf(calendar: Calendar, month: string): string[] {
  let cells = '   '.repeat(WEEKDAYS.indexOf(weekdayOf(`${month}-01`)));
  for (let date = `${month}-01`; date.startsWith(month); date = addDays(date, 1)) {
    cells += date.slice(8).replace(/^0/, ' ') + MARKS[kindOfDay(calendar, date).kind];
  }
  return cells.match(new RegExp(`.{1,${WIDTH}}`, 'g')) ?? [];
}
