import { WEEKDAYS, weekdayOf } from '../../../calendar/weekdays.ts';
import type { BlackoutView } from '../../../controls/blackouts.ts';
import type { MovedSlot } from '../../../views/moves.ts';
import type { CalendarYear } from '../../routes/workday.ts';
import { linkWith, type Query } from '../address.ts';
import { withQuery } from '../api.ts';
import { Blackouts } from '../parts/blackouts.tsx';
import { JobLink } from '../parts/job-link.tsx';
import { shiftDate, wallTimeOf } from '../parts/time.tsx';
import { Waiting } from '../parts/waiting.tsx';
import { useReading } from '../polling.ts';
import { useSite } from '../site.ts';

interface Marks {
  year: CalendarYear;
  blackouts: BlackoutView[];
  moves: MovedSlot[];
}

const MOVES_SHOWN = 3;

export function CalendarScreen({ query }: { query: Query }) {
  const { checked_at } = useSite().overview;
  const { calendar = 'default' } = query;
  const month = /^\d{4}-(0[1-9]|1[0-2])$/.exec(query.month ?? '')?.[0] ?? checked_at.slice(0, 7);
  const first = `${month}-01`;
  const reading = useReading<CalendarYear>(withQuery('calendar', { year: month.slice(0, 4), calendar }));
  const { data: blackouts } = useReading<BlackoutView[]>('blackouts');
  const { data: moves = [] } = useReading<MovedSlot[]>(withQuery('moves', { month, calendar }), 'once');
  const year = reading.data;
  const step = (months: number) => linkWith({ month: shiftDate(first, months, 0).slice(0, 7) });
  return (
    <>
      <div class="bar">
        <div class="steps">
          <a href={step(-1)}>‹ Previous</a>
          <h2>
            {new Date(first).toLocaleDateString('en', { month: 'long', year: 'numeric', timeZone: 'UTC' })}
          </h2>
          <a href={step(1)}>Next ›</a>
        </div>
        <div class="chips">
          {year?.calendars[1] &&
            year.calendars.map((name) => (
              <a key={name} href={linkWith({ calendar: name })} aria-current={name === calendar}>
                {name}
              </a>
            ))}
        </div>
      </div>
      {year && !year.known && (
        <p class="SKIP">
          {year.projected
            ? "This year's holidays are projected from the statute, since no official data cover it yet."
            : 'No holiday data cover this year.'}
        </p>
      )}
      {year && blackouts ? (
        <>
          <Month first={first} marks={{ year, blackouts, moves }} />
          <Blackouts blackouts={blackouts} />
        </>
      ) : (
        <Waiting for={reading} />
      )}
    </>
  );
}

function Month({ first, marks }: { first: string; marks: Marks }) {
  const isInMonth = (date: string) => date.startsWith(first.slice(0, 7));
  const blanks = WEEKDAYS.indexOf(weekdayOf(first));
  const weeks = Array.from({ length: 6 }, (_, week) =>
    WEEKDAYS.map((_, day) => shiftDate(first, 0, week * 7 + day - blanks)),
  );
  return (
    <table class="month">
      <thead>
        <tr>
          {WEEKDAYS.map((day) => (
            <th key={day} scope="col">
              {day}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {weeks
          .filter((dates) => dates.some(isInMonth))
          .map((dates) => (
            <tr key={dates[0]}>
              {dates.map((date) =>
                isInMonth(date) ? <DayCell key={date} date={date} {...marks} /> : <td key={date} />,
              )}
            </tr>
          ))}
      </tbody>
    </table>
  );
}

function DayCell({ date, year, blackouts, moves }: Marks & { date: string }) {
  const { checked_at, timezone } = useSite().overview;
  const holiday = year.holidays.find((each) => each.date === date);
  const isWorkday = year.workdays.includes(date);
  const isOff = holiday || (year.weekend.includes(weekdayOf(date)) && !isWorkday);
  const dateOf = (time: string, shift = 0) =>
    time.includes('T') ? wallTimeOf(Date.parse(time) + shift, timezone).slice(0, 10) : time;
  const stops = blackouts.filter(({ start, end }) => dateOf(start) <= date && date <= dateOf(end, -1));
  const moved = moves.filter(
    ({ due_at, scheduled_at }) => due_at.startsWith(date) || scheduled_at.startsWith(date),
  );
  return (
    <td class={isOff ? 'off' : undefined} aria-current={checked_at.startsWith(date) ? 'date' : undefined}>
      <b>{Number(date.slice(8))}</b>
      {holiday && <small class="FAIL">{holiday.name}</small>}
      {isWorkday && <small>workday</small>}
      {[...new Set(stops.map(({ job_name }) => job_name))].map((job) => (
        <small key={job} class="SKIP">
          blackout{job && ` of ${job}`}
        </small>
      ))}
      {moved.slice(0, MOVES_SHOWN).map(({ job_name, scheduled_at, due_at }) => (
        <small key={job_name + scheduled_at}>
          <JobLink name={job_name} at={scheduled_at} />{' '}
          {due_at.startsWith(date) ? `from ${shortDay(scheduled_at)}` : `moved to ${shortDay(due_at)}`}
        </small>
      ))}
      {moved.length > MOVES_SHOWN && <small>and {moved.length - MOVES_SHOWN} more</small>}
    </td>
  );
}

function shortDay(time: string): string {
  return new Date(time.slice(0, 10)).toLocaleDateString('en-GB', {
    day: 'numeric',
    month: 'short',
    timeZone: 'UTC',
  });
}
