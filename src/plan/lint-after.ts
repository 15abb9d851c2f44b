/** A rare job whose `after` the calendar alone would fail. It asks the planner, so it is not with the manifest's lints. */
import type { Issue } from '../manifest/values.ts';
import { NEW_JOB } from '../record/cursor.ts';
import { isRare } from '../schedule/cadence.ts';
import { DAY } from '../time/duration.ts';
import { dateAt } from '../time/zone.ts';
import { forecast } from './preview.ts';
import type { Rules } from './rules.ts';

export function* lintAfter(rules: Rules, now: number): Generator<Issue> {
  for (const [index, job] of rules.settings.jobs.entries()) {
    if (job.after.length === 0 || !isRare(job)) continue;
    for (const coming of forecast({ job, state: NEW_JOB, rules, now })) {
      if (coming.slot.due > now + 366 * DAY) break;
      if (coming.kind !== 'skip' || coming.reason !== 'upstream') continue;
      const loss = `will miss its slot of ${dateAt(coming.slot.at, job.timezone)}, since ${coming.cause}`;
      const fix = 'give both jobs the same `roll`, or the other job `mode: always`';
      yield { path: ['jobs', index, 'after'], message: `${job.name}: ${loss}; ${fix}` };
      break;
    }
  }
}
