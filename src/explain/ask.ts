import type { Interval } from '../calendar/blackout.ts';
import { findJob } from '../manifest/manifest.ts';
import { type Inspection, settingsOf } from '../manifest/settings.ts';
import { NEW_JOB } from '../record/job-state.ts';
import { timetableOf } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { readStates } from '../store/tables/cursors.ts';
import { readRules } from '../tick/read-rules.ts';
import { findNamed } from '../views/named-job.ts';
import { latestSpanOf } from './either-time.ts';
import { type Explanation, explain } from './explain.ts';

/** Explains the first slot in `span`, or else the latest. It needs neither a valid manifest nor a job that is still in it. */
export async function explainNamed(
  queries: Queries,
  inspection: Inspection,
  { typed, span, now }: { typed: string; span: Interval | undefined; now: number },
): Promise<Explanation> {
  const { settings } = inspection;
  const { id, name, job } = await findNamed(queries, inspection, typed);
  const state = (await readStates(queries, now, [id])).get(id) ?? NEW_JOB;
  const timetable = !job && state.cursor ? timetableOf(state.cursor) : findJob(settingsOf(inspection), name);
  const current = job && settings && { job, rules: await readRules(queries, settings, now) };
  const question = { name, id, state, current, timetable, now };
  return explain(queries, { ...question, span: span ?? latestSpanOf(question) });
}
