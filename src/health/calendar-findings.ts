import { lastKnownYear, yearOf } from '../calendar/holidays.ts';
import type { Rules } from '../plan/rules.ts';
import { DAY, formatDuration } from '../time/duration.ts';
import { addDays, dateAt } from '../time/zone.ts';
import type { Facts } from './facts.ts';
import type { Finding } from './finding.ts';

export function* checkCalendar(
  { now, sync }: Pick<Facts, 'now' | 'sync'>,
  { settings, calendar }: Rules,
): Generator<Finding> {
  const today = dateAt(now, settings.site.timezone);
  const last = lastKnownYear(calendar, yearOf(today));
  const fix = 'Run `dispatch calendar sync`, or update @hyunbinseo/holidays-kr.';
  if (last < yearOf(today)) {
    yield { code: 'calendar-unknown', text: `No holiday data cover today. ${fix}` };
  } else if (last < yearOf(addDays(today, 90))) {
    yield { code: 'calendar-ending', text: `The holiday data end on ${last}-12-31. ${fix}` };
  }
  if (settings.env.kasiKey && now - (sync?.succeededAt ?? 0) > 2 * DAY) {
    const since = sync?.succeededAt ? `for ${formatDuration(now - sync.succeededAt)}` : 'yet';
    yield {
      code: 'kasi-stale',
      text: `KASI has not been synced ${since}${sync?.error ? `: ${sync.error}` : ''}.`,
    };
  }
}
