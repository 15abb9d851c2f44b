import { WEEKDAYS, weekdayOf } from '../../../calendar/weekdays.ts';
import type { BlackoutView } from '../../../controls/blackouts.ts';
import type { MonthSlot } from '../../../views/month-slots.ts';
import type { CalendarYear, MonthSlots } from '../../routes/workday.ts';
import { change, linkWith, type Query } from '../address.ts';
import { withQuery } from '../api.ts';
import { Blackouts } from '../parts/blackouts.tsx';
import { JobField } from '../parts/job-field.tsx';
import { JobLink } from '../parts/job-link.tsx';
import { MonthPicker, useMonth } from '../parts/month-picker.tsx';
import { STATES } from '../parts/record.tsx';
import { clockOf, OwnTime, shiftDate, wallTimeOf } from '../parts/time.tsx';
import { Waiting } from '../parts/waiting.tsx';
import { useReading } from '../polling.ts';
import { useSite } from '../site.ts';

interface Marks {
  year: CalendarYear;
  blackouts: BlackoutView[];
  slots: PlacedSlot[];
}

/** With its times as the manifest's zone has them, which is where it is drawn. */
type PlacedSlot = MonthSlot & { own: string; due: string };

const SLOTS_SHOWN = 3;

export function CalendarScreen({ query }: { query: Query }) {
  const { timezone } = useSite().overview;
  const { calendar = 'default', job } = query;
  const month = useMonth(query);
  const reading = useReading<CalendarYear>(withQuery('calendar', { year: month.slice(0, 4), calendar }));
  const blackoutsReading = useReading<BlackoutView[]>('blackouts');
  const runs = useReading<MonthSlots>(withQuery('slots', { month, calendar, q: job }));
  const year = reading.data;
  const blackouts = blackoutsReading.data;
  const slots = (runs.data?.slots ?? []).map((slot) => ({
    ...slot,
    own: wallTimeOf(slot.scheduled_at, timezone),
    due: wallTimeOf(slot.due_at, timezone),
  }));
  return (
    <>
      <div class="bar">
        <MonthPicker month={month} />
        <div class="steps">
          <JobField label="Job" value={job} onChoose={(name) => change({ job: name })} />
          <div class="chips">
            {year?.calendars[1] &&
              year.calendars.map((name) => (
                <a key={name} href={linkWith({ calendar: name })} aria-current={name === calendar}>
                  {name}
                </a>
              ))}
          </div>
        </div>
      </div>
      {year && runs.problem && (
        <Waiting for={{ problem: `The runs may be missing or out of date. ${runs.problem}` }} />
      )}
      {runs.data && runs.data.more_jobs > 0 && (
        <p class="SKIP">{runs.data.more_jobs} more jobs are not drawn. Type a part of a name to see them.</p>
      )}
      {year && !year.known && (
        <p class="SKIP">
          {year.projected
            ? "This year's holidays are projected from the statute, since no official data cover it yet."
            : 'No holiday data cover this year.'}
        </p>
      )}
      {year && blackouts ? (
        <>
          <Month first={`${month}-01`} marks={{ year, blackouts, slots }} />
          <Blackouts blackouts={blackouts} />
        </>
      ) : (
        <Waiting for={year ? blackoutsReading : reading} />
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

function DayCell({ date, year, blackouts, slots }: Marks & { date: string }) {
  const { checked_at, timezone } = useSite().overview;
  const holiday = year.holidays.find((each) => each.date === date);
  const isWorkday = year.workdays.includes(date);
  const isOff = holiday || (year.weekend.includes(weekdayOf(date)) && !isWorkday);
  const dateOf = (time: string, shift = 0) =>
    time.includes('T') ? wallTimeOf(Date.parse(time) + shift, timezone).slice(0, 10) : time;
  const covering = blackouts.filter(({ start, end }) => dateOf(start) <= date && date <= dateOf(end, -1));
  const runs = [
    ...slots
      .filter(({ due }) => due.startsWith(date))
      .map((slot) => <DueSlot key={keyOf(slot)} slot={slot} />),
    ...slots
      .filter(({ own, due }) => own.startsWith(date) && !due.startsWith(date))
      .map((slot) => (
        <small key={keyOf(slot)}>
          <JobLink name={slot.job_name} at={slot.scheduled_at} /> moved to {shortDay(slot.due)}
        </small>
      )),
  ];
  return (
    <td class={isOff ? 'off' : undefined} aria-current={checked_at.startsWith(date) ? 'date' : undefined}>
      <b data-weekday={weekdayOf(date)}>{Number(date.slice(8))}</b>
      {holiday && <small class="FAIL">{holiday.name}</small>}
      {isWorkday && <small>workday</small>}
      {[...new Set(covering.map(({ job_name }) => job_name))].map((job) => (
        <small key={job} class="SKIP">
          blackout{job && ` of ${job}`}
        </small>
      ))}
      {runs.slice(0, SLOTS_SHOWN)}
      {runs.length > SLOTS_SHOWN && (
        <details>
          <summary>and {runs.length - SLOTS_SHOWN} more</summary>
          {runs.slice(SLOTS_SHOWN)}
        </details>
      )}
    </td>
  );
}

function DueSlot({ slot }: { slot: PlacedSlot }) {
  const { job_name, scheduled_at, due_at, own, due, timezone } = slot;
  const fate = fateOf(slot, useSite().overview.checked_at);
  return (
    <small class="slot">
      <JobLink name={job_name} at={scheduled_at} /> {clockOf(due)}
      {own !== due && ` from ${shortDay(own)}`} {fate && <span class={fate.tone}>{fate.words}</span>}
      <OwnTime at={due_at} zone={timezone} />
    </small>
  );
}

/** What became of a slot, or why it will not run. Undefined for one that will simply run. */
function fateOf({ state, reason, due_at }: MonthSlot, now: string) {
  if (state) return { ...STATES[state], words: [STATES[state].words, reason].filter(Boolean).join(': ') };
  if (Date.parse(due_at) <= Date.parse(now)) return { tone: 'muted', words: 'no record' };
  return reason ? { tone: 'SKIP', words: `will not run: ${reason}` } : undefined;
}

function keyOf({ job_name, scheduled_at }: MonthSlot): string {
  return `${job_name} ${scheduled_at}`;
}

function shortDay(time: string): string {
  return new Date(time.slice(0, 10)).toLocaleDateString('en-GB', {
    day: 'numeric',
    month: 'short',
    timeZone: 'UTC',
  });
}
