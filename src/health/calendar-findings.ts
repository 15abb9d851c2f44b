/** What `status` says of the holiday data. It runs after every tick, so it never computes a projection. */
import {
  adviceOn,
  type Calendar,
  coverageOf,
  missingFromKasi,
  spanOfFiles,
  yearOf,
} from '../calendar/holidays.ts';
import { calendarOf, type Rules } from '../plan/rules.ts';
import { DAY, formatDuration } from '../time/duration.ts';
import { addDays, dateAt } from '../time/zone.ts';
import type { Facts } from './facts.ts';
import type { Finding } from './finding.ts';

const NOTICE_DAYS = 90;

export function* checkCalendar({ now, sync }: Pick<Facts, 'now' | 'sync'>, rules: Rules): Generator<Finding> {
  const { settings } = rules;
  const today = dateAt(now, settings.site.timezone);
  const inUse = [...new Set(settings.jobs.map((job) => calendarOf(job, rules)))];
  // Korea's holidays are the same in every calendar that has them, and are reported once.
  const findings = inUse.flatMap((calendar) => [
    ...checkCoverage(calendar, today),
    ...checkKasi(calendar, today),
  ]);
  yield* new Map(findings.map((finding) => [finding.text, finding])).values();

  if (settings.env.kasiKey && now - (sync?.succeededAt ?? 0) > 2 * DAY) {
    const since = sync?.succeededAt ? `for ${formatDuration(now - sync.succeededAt)}` : 'yet';
    yield {
      code: 'kasi-stale',
      text: `KASI has not been synced ${since}${sync?.error ? `: ${sync.error}` : ''}.`,
      command: 'dispatch calendar sync',
    };
  }
}

function* checkCoverage(calendar: Calendar, today: string): Generator<Finding> {
  const year = yearOf(today);
  const [present, soon] = [year, yearOf(addDays(today, NOTICE_DAYS))].map((each) =>
    coverageOf(calendar, each),
  );
  const data = calendar.country === 'KR' ? 'holiday data' : `holiday data of the calendar ${calendar.name}`;
  const about = calendar.country === 'KR' ? {} : { subject: calendar.name };
  const fix = adviceOn(calendar);
  const earlyEnd = earlyEndOf(calendar);
  if (present === 'unknown') {
    yield { code: 'calendar-unknown', ...about, text: `No ${data} cover today. ${fix}` };
  } else if (earlyEnd && earlyEnd <= addDays(today, NOTICE_DAYS)) {
    const text = `The ${data} probably end with their last event, on ${earlyEnd}. ${fix}`;
    yield { code: 'calendar-ending', ...about, text };
  } else if (soon === 'unknown') {
    yield { code: 'calendar-ending', ...about, text: `The ${data} end on ${year}-12-31. ${fix}` };
  } else if (present === 'known' && soon === 'projected') {
    const text = `The official holiday data end on ${year}-12-31, and later holidays are projected. ${fix}`;
    yield { code: 'calendar-ending', text };
  }
  if (present === 'projected') {
    const text = `The holidays of ${year} are projected from the law, so they lack any temporary holiday. ${fix}`;
    yield { code: 'calendar-projected', text };
  }
}

/** Nearly every country has a holiday from October on, so files whose last event is earlier probably stop there. */
function earlyEndOf(calendar: Calendar): string | undefined {
  const last = calendar.country === 'none' ? spanOfFiles(calendar)?.last : undefined;
  return last && last.slice(5) < '10-01' ? last : undefined;
}

function* checkKasi(calendar: Calendar, today: string): Generator<Finding> {
  if (calendar.country !== 'KR') return;
  const missing = [...calendar.synced]
    .filter(([year]) => year >= yearOf(today))
    .flatMap(([year, names]) => Object.entries(missingFromKasi(year, names)))
    .filter(([date]) => date >= today && !calendar.workdays.has(date) && !calendar.holidays.has(date));
  if (missing.length === 0) return;
  const days = missing.map((day) => day.join(' ')).join(', ');
  const fix = "To decide such a day, list it under the calendar's `holidays` or `workdays`.";
  yield {
    code: 'kasi-differs',
    text: `KASI lacks holidays of the bundled table, which stay: ${days}. ${fix}`,
  };
}
