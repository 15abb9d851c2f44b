import type { Holiday } from '../../calendar/holidays.ts';
import type { BlackoutView } from '../../operate/blackouts.ts';
import type { JobView } from '../../operate/jobs.ts';
import { addBlackout, DAYS, removeBlackout } from './actions.ts';
import { api } from './api.ts';
import { button, h, small, table, time } from './dom.ts';
import { linkWith, type View } from './view.ts';

interface Year {
  known: boolean;
  projected: boolean;
  weekend: string[];
  calendars: string[];
  holidays: Holiday[];
  workdays: string[];
}

export const calendarView: View = async (parameters, status) => {
  const today = status.checked_at.slice(0, 10);
  const month = /^\d{4}-(0[1-9]|1[0-2])$/.exec(parameters.get('month') ?? '')?.[0] ?? today.slice(0, 7);
  const calendar = parameters.get('calendar') ?? 'default';
  const [year, blackouts] = await Promise.all([
    api<Year>(`calendar?${new URLSearchParams({ year: month.slice(0, 4), calendar })}`),
    api<BlackoutView[]>('blackouts'),
  ]);
  const step = (label: string, months: number) =>
    h('a', { href: linkWith({ month: dateIn(month, months, 1).slice(0, 7) }), 'data-key': label }, label);
  const choice = (name: string) =>
    name === calendar
      ? h('b', {}, name)
      : h('a', { href: linkWith({ calendar: name }), 'data-key': `calendar ${name}` }, name);
  const title = new Date(month).toLocaleDateString('en', { month: 'long', year: 'numeric', timeZone: 'UTC' });
  const draw = () => [
    h('div', { class: 'bar' }, step('‹ Previous', -1), h('h2', {}, title), step('Next ›', 1)),
    year.calendars.length > 1 && h('div', { class: 'bar' }, ...year.calendars.map(choice)),
    !year.known &&
      h(
        'p',
        { class: 'SKIP' },
        year.projected ? "This year's holidays are projected." : 'No holiday data cover this year.',
      ),
    grid(month, (date) => dayOf(date, today, year, blackouts)),
    h(
      'div',
      { class: 'bar' },
      h('h2', {}, 'Blackouts'),
      button('Add a blackout', '', async () => addBlackout(await api<JobView[]>('scheduler/jobs'))),
    ),
    table(['From', 'Until', 'For', 'Note', 'Set by'], blackouts.map(rowOf), 'No blackouts.'),
  ];
  return { data: [today, year, blackouts], draw };
};

function grid(month: string, cellOf: (date: string) => HTMLElement): HTMLElement {
  const blanks = (new Date(month).getUTCDay() + 6) % 7;
  const weeks = Array.from({ length: 6 }, (_, week) =>
    DAYS.map((_, day) => dateIn(month, 0, week * 7 + day + 1 - blanks)),
  );
  const rows = weeks
    .filter((dates) => dates.some((date) => date.startsWith(month)))
    .map((dates) =>
      h('tr', {}, ...dates.map((date) => (date.startsWith(month) ? cellOf(date) : h('td', {})))),
    );
  return h(
    'table',
    { class: 'month' },
    h('tr', {}, ...DAYS.map((day) => h('th', { scope: 'col' }, day))),
    ...rows,
  );
}

function dayOf(
  date: string,
  today: string,
  { holidays, weekend, workdays }: Year,
  blackouts: BlackoutView[],
): HTMLElement {
  const holiday = holidays.find((each) => each.date === date);
  // Compared as text, which keeps them in the zone that the server wrote them in.
  const stops = blackouts.filter(
    ({ from, until }) => from.slice(0, 10) <= date && until.slice(0, 19) > `${date}T00:00:00`,
  );
  const weekday = DAYS[(new Date(date).getUTCDay() + 6) % 7] ?? '';
  const isOff = holiday || (weekend.includes(weekday) && !workdays.includes(date));
  return h(
    'td',
    { class: isOff ? 'off' : undefined, 'aria-current': date === today && 'date' },
    h('b', {}, String(Number(date.slice(8)))),
    holiday && h('small', { class: 'FAIL' }, holiday.name),
    workdays.includes(date) && small('workday'),
    ...stops.map(({ job_name }) =>
      h('small', { class: 'SKIP' }, job_name ? `blackout\n${job_name}` : 'blackout'),
    ),
  );
}

function rowOf(blackout: BlackoutView) {
  const { id, from, until, job_name, note, by } = blackout;
  const origin =
    id === null
      ? 'the manifest'
      : h(
          'div',
          { class: 'actions' },
          by,
          button('Remove', `blackout ${id}`, () => removeBlackout(blackout)),
        );
  return [time(from), time(until), job_name ?? 'every job', note ?? '–', origin];
}

/** A day of a later or earlier month. Days past either end roll over. */
function dateIn(month: string, months: number, day: number): string {
  const first = new Date(month);
  return new Date(Date.UTC(first.getUTCFullYear(), first.getUTCMonth() + months, day))
    .toISOString()
    .slice(0, 10);
}
