/** A statement for an auditor: what became of every slot of some jobs in a range. */
import type { Interval } from '../calendar/blackout.ts';
import { InputError } from '../errors/expected.ts';
import { jobWithId } from '../manifest/manifest.ts';
import type { Settings } from '../manifest/settings.ts';
import { cadenceOf } from '../schedule/cadence.ts';
import { countSlots, type Timetable } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import type { Store } from '../store/store.ts';
import { countRunsIn } from '../store/tables/report.ts';
import { readRules } from '../tick/read-rules.ts';
import { DAY } from '../time/duration.ts';
import { findNamed, type NamedJob } from '../views/named-job.ts';
import { reportJob } from './job.ts';
import { MAX_SLOTS, parseRange, type TypedRange, tooMany } from './range.ts';
import type { JobReport, Report } from './shape.ts';

export interface ReportRequest extends TypedRange {
  /** Without any, each job that is under `every_slot: true`, or fires once. */
  names: string[];
}

/** The limit on the slots of all jobs, for a reader that takes them one at a time. */
const MAX_STREAMED = 500_000;

/** The whole report at once. */
export async function readReport(
  store: Store,
  settings: Settings,
  request: ReportRequest,
  now: number,
): Promise<Report> {
  const jobs: JobReport[] = [];
  for await (const job of reportJobs(store, settings, request, now, MAX_SLOTS)) jobs.push(job);
  return { ok: jobs.every(({ ok }) => ok), jobs };
}

/** One job at a time. Bad input is refused before the first job is given. */
export async function* reportJobs(
  { sql, older }: Store,
  typed: Settings,
  request: ReportRequest,
  now: number,
  maxInAll = MAX_STREAMED,
): AsyncGenerator<JobReport> {
  const ranges = new Map([[typed.site.timezone, parseRange(request, typed.site.timezone, now)]]);
  // Until such a store is migrated, only its newest records can be read.
  if (older)
    throw new InputError(
      'No report was made: an older release wrote this store. Try again once a tick has upgraded it.',
    );
  const rules = await readRules(sql, typed, now);
  const subjects = (await chooseJobs(sql, rules.settings, request.names)).map((named) => {
    const { timezone } = named.job ?? typed.site;
    const range = ranges.get(timezone) ?? parseRange(request, timezone, now);
    ranges.set(timezone, range);
    return { ...named, timezone, range };
  });

  let inAll = 0;
  for (const { id, name, job, range } of subjects) {
    const count = Math.max(job ? countScheduled(job, range) : 0, await countRunsIn(sql, id, range));
    inAll += count;
    if (count > MAX_SLOTS) throw tooMany(`${name} has`, MAX_SLOTS, 'a shorter range');
    if (inAll > maxInAll) throw tooMany('these jobs have', maxInAll, 'a shorter range, or name fewer jobs');
  }
  for (const subject of subjects) yield await reportJob(sql, subject, rules, now);
}

async function chooseJobs(queries: Queries, settings: Settings, names: string[]): Promise<NamedJob[]> {
  if (names.length === 0) {
    const jobs = settings.jobs.filter(({ everySlot, schedule }) => everySlot || schedule.kind === 'once');
    if (jobs.length > 0) return jobs.map((job) => ({ id: job.id, name: job.name, job }));
    throw new InputError('No report was made: no job has `every_slot: true`, so name the jobs to report on.');
  }
  const chosen = new Map<string, NamedJob>();
  for (const typed of names) {
    const { id, name } = await findNamed(queries, { settings, problems: [] }, typed);
    chosen.set(id, { id, name, job: jobWithId(settings, id) });
  }
  return [...chosen.values()];
}

/** It stops counting past the limit. A job with a cadence has no more slots than days, so only its runs count. */
function countScheduled(table: Timetable, { from, until }: Interval): number {
  if (cadenceOf(table.schedule)) return 0;
  let count = 0;
  for (let start = from; start < until && count <= MAX_SLOTS; start += 100 * DAY) {
    count += countSlots(table, start - 1, Math.min(start + 100 * DAY, until) - 1);
  }
  return count;
}
