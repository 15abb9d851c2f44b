/** What formats 1 and 2 know of each job, outside its history and its claims. */
import { CLOCK_TOLERANCE, type Cursor } from '../../../record/cursor.ts';
import {
  type Ack,
  dueOf,
  durationOf,
  mayHaveRun,
  type Run,
  type RunWithResult,
} from '../../../record/run.ts';
import { EMPTY_SUMMARY, type Summary, type Totals } from '../../../record/summary.ts';
import { first } from '../../engine/sql.ts';
import { cursorOf, type OldCursor } from './cursor.ts';
import { type OldStore, ofFormat2 } from './old-store.ts';
import { addOpenRuns, type OpenRuns } from './open-runs.ts';
import { type Fields, type OldRecord, runOf, runOfFields } from './record.ts';

export interface OldJob extends OpenRuns {
  id: string;
  cursor?: Cursor;
  summary: Summary;
  /** The run that last got a result. */
  latest?: RunWithResult;
  /** When its latest run that may have reached the API was due. Slots that were missed before are no problem. */
  ranAt: number;
  /** Set while that run is a failure. `since` is the start of the first of the failures in a row. */
  failing?: { last: RunWithResult; since: number };
  ack?: OldAck;
  /** Of its rows in `dispatch_missed`: the first slot of all, and the latest row. */
  missed?: { from: number; to: number; runId: string };
  /** Those that may have run, oldest first. */
  manualRuns: Run[];
}

interface OldAck extends Omit<Ack, 'reason'> {
  failure: { runId: string; reason: string } | null;
  missedRunId: string | null;
}

/** Format 1 has the first three. */
interface OldResult {
  latest: OldRecord;
  failure: Fields | null;
  maintenanceSince: number | null;
  ran?: { at: number; until: number };
  passedAt?: number;
  streak?: { last: string; since: number };
  totals?: Totals;
}

type JobRow = { job_name: string; data: string };

/** By id. */
export async function readOldJobs(old: OldStore): Promise<Map<string, OldJob>> {
  const jobs = new Map<string, OldJob>();
  const jobOf = (id: string) => {
    const job = jobs.get(id) ?? newJob(id);
    jobs.set(id, job);
    return job;
  };

  const cursors = await readCursors(old);
  for (const { job_name, data } of await old.queries.all<JobRow>('SELECT * FROM dispatch_results')) {
    addResult(jobOf(job_name), JSON.parse(data), cursors.get(job_name)?.schedule, old.now);
  }
  for (const [id, cursor] of cursors)
    jobOf(id).cursor = cursorOf(cursor, await findEnabledAt(old, id), old.now);
  for (const { job_name, data } of await ofFormat2<JobRow>(old, 'SELECT * FROM dispatch_acks')) {
    jobOf(job_name).ack = JSON.parse(data);
  }
  await addOpenRuns(old, jobOf);
  for (const job of jobs.values()) {
    await addMissed(old, job);
    await addManualRuns(old, job);
    const receiptsId = [...job.receipts.values()].at(-1)?.receiptsId;
    job.summary = { ...job.summary, receiptsId };
  }
  return jobs;
}

export function newJob(id: string): OldJob {
  return {
    id,
    summary: EMPTY_SUMMARY,
    ranAt: 0,
    manualRuns: [],
    recent: new Map(),
    open: new Map(),
    receipts: new Map(),
  };
}

/** Details count only for the cursor that they were written with, since release 1.0.0 may have moved it. */
async function readCursors(old: OldStore): Promise<Map<string, OldCursor>> {
  const rows = await old.queries.all<OldCursor & { job_name: string }>('SELECT * FROM dispatch_cursors');
  const details = await ofFormat2<JobRow & { at: number }>(old, 'SELECT * FROM dispatch_cursor_details');
  const byCursor = new Map(details.map(({ job_name, at, data }) => [`${at} ${job_name}`, JSON.parse(data)]));
  return new Map(rows.map((row) => [row.job_name, { ...row, ...byCursor.get(`${row.at} ${row.job_name}`) }]));
}

/** The end of the last time that the job was disabled, or else its first slot that the store still has. */
async function findEnabledAt({ queries }: OldStore, id: string): Promise<number> {
  const text = `SELECT
    (SELECT MAX(ends_at) FROM dispatch_periods WHERE kind = 'disabled' AND subject = ?) AS enabled,
    (SELECT MIN(slot) FROM dispatch_claims WHERE job_name = ?) AS claimed,
    (SELECT MIN(slot) FROM dispatch_runs WHERE job_name = ?) AS recorded`;
  const times = await first<Record<'enabled' | 'claimed' | 'recorded', number | null>>(
    queries,
    text,
    id,
    id,
    id,
  );
  return times?.enabled ?? Math.min(times?.claimed ?? Infinity, times?.recorded ?? Infinity);
}

function addResult(job: OldJob, stored: OldResult, schedule: string | undefined, now: number): void {
  const latest = runOf(stored.latest);
  const { reason, startedAt, finishedAt } = latest.result;
  let { ran, passedAt } = stored;
  // Release 1.0.0 keeps neither, and may have written the latest record.
  const isLatestRun =
    mayHaveRun(latest.state) && !stored.latest.details && latest.result.trigger !== 'backfill';
  if (isLatestRun) {
    ran = { at: dueOf(latest), until: finishedAt ?? startedAt ?? 0 };
    if (latest.state === 'passed') passedAt = ran.until;
  }
  if (stored.failure) {
    const last = { ...runOfFields(stored.failure, schedule), jobName: latest.jobName };
    const streak = stored.streak?.last === last.runId ? stored.streak : undefined;
    job.failing = { last, since: streak?.since ?? last.result.startedAt ?? 0 };
    job.recent.set(last.runId, last);
  }
  job.recent.set(latest.runId, latest);
  job.latest = latest;
  job.ranAt = ran && ran.at <= now + CLOCK_TOLERANCE ? ran.at : 0;
  job.summary = {
    latest: { runId: latest.runId, reason, finishedAt, duration: durationOf(latest.result) },
    passedAt,
    passedDue: ran?.until === passedAt ? ran?.at : undefined,
    answeredAt: ran?.until,
    maintenanceSince: stored.maintenanceSince ?? undefined,
    totals: stored.totals ?? EMPTY_SUMMARY.totals,
  };
}

async function addMissed(old: OldStore, job: OldJob): Promise<void> {
  const text = 'SELECT first_slot, due, run_id FROM dispatch_missed WHERE job_name = ? ORDER BY due';
  type Row = { first_slot: number; due: number; run_id: string };
  const [first] = await ofFormat2<Row>(old, `${text} LIMIT 1`, job.id);
  const [last] = first ? await ofFormat2<Row>(old, `${text} DESC LIMIT 1`, job.id) : [];
  if (first && last) {
    job.missed = { from: Math.min(first.first_slot, first.due), to: last.due, runId: last.run_id };
  }
}

async function addManualRuns(old: OldStore, job: OldJob): Promise<void> {
  const rows = await old.queries.all<Fields>(
    'SELECT * FROM dispatch_runs WHERE job_name = ? AND slot IS NULL AND attempts > 0',
    job.id,
  );
  const runs = [...rows.map((row) => runOfFields(row)), ...job.recent.values()];
  job.manualRuns = runs
    .filter(({ slot, state }) => !slot && mayHaveRun(state))
    .sort((a, b) => dueOf(a) - dueOf(b));
}
