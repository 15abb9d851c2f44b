/** What ticks have written for the alerts since the last comparison. */
import type { Interval } from '../calendar/blackout.ts';
import { isRaisedLater } from '../health/job-findings.ts';
import type { Rules } from '../plan/rules.ts';
import type { Queries } from '../store/engine/sql.ts';
import { readEvents, type StoredEvent } from '../store/tables/events.ts';
import { lastAcceptedTick } from '../store/tables/ticks.ts';
import { floorTo, MINUTE } from '../time/duration.ts';

export interface News {
  recoveries: StoredEvent<'recovery'>[];
  missed: StoredEvent<'missed'>[];
  /** From the last tick that did its work to this one. Only looked up when slots were missed. */
  silence: Interval | undefined;
}

export async function readNews(queries: Queries, startedAt: number, rules?: Rules): Promise<News> {
  const recoveries = await readEvents(queries, 'recovery');
  const missed = (await readEvents(queries, 'missed')).filter(
    (each) => !(rules && isRaisedLater(each, rules)),
  );
  const before =
    missed.length > 0 ? await lastAcceptedTick(queries, floorTo(startedAt, MINUTE) - 1) : undefined;
  return {
    recoveries,
    missed,
    silence: before === undefined ? undefined : { from: before, until: startedAt },
  };
}
