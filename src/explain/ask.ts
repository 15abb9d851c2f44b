import type { Interval } from '../calendar/blackout.ts';
import { findJob } from '../manifest/manifest.ts';
import { type Inspection, settingsOf } from '../manifest/settings.ts';
import { timetableOf } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { readJob } from '../store/tables/jobs.ts';
import { readRules } from '../tick/read-rules.ts';
import { readSituations } from '../tick/read-state.ts';
import { findNamed } from '../views/named-job.ts';
import { type Explanation, explain } from './explain.ts';

/** Explains the first slot in `span`, or else the latest. It needs neither a valid manifest nor a job that is still in it. */
export async function explainNamed(
  queries: Queries,
  inspection: Inspection,
  { typed, span, now }: { typed: string; span: Interval | undefined; now: number },
): Promise<Explanation> {
  const { settings } = inspection;
  const { id, name, job } = await findNamed(queries, inspection, typed);
  const { cursor } = await readJob(queries, id);
  const timetable = !job && cursor ? timetableOf(cursor) : findJob(settingsOf(inspection), name);
  const rules = job && settings && (await readRules(queries, settings, now));
  const [current] = rules ? await readSituations(queries, rules, [job], now) : [];
  return explain(queries, { name, id, cursor, current, timetable, span, now });
}
