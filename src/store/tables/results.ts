import { isUnstarted } from '../../record/reasons.ts';
import type { StoredRecord } from '../../record/record.ts';
import { slotAt } from '../../record/slot.ts';
import { counted, NO_TOTALS, type Totals } from '../../record/totals.ts';
import { among, first, type Queries, write } from '../engine/sql.ts';
import { fromFields, queueAlert, type Streak } from './alerts.ts';
import { fromData, type RecordData, type RecordFields, toData } from './record-data.ts';

/** What becomes of a finished record. */
export interface RecordOptions {
  now: number;
  history: boolean;
  alerts: boolean;
  /** The names of the jobs that others wait for. */
  awaited?: ReadonlySet<string>;
}

/** How a job is doing. It is kept apart from the history, which may be off or pruned. */
export interface JobResult extends Marks {
  latest: StoredRecord;
  /** Set while its latest run is a failure. A skip is not a run. */
  failing: Streak | null;
  /** When an unbroken run of `maintenance` skips began. */
  maintenanceSince: number | null;
  totals: Totals;
}

interface Marks {
  /** Of the latest run that may have reached the API: when it counts as having been made, and when it ended. */
  ran?: { at: number; until: number } | undefined;
  /** When the latest run that passed ended. */
  passedAt?: number | undefined;
}

/** Release 1.0.0 writes the first four, and leaves the rest as it found them. */
interface ResultData extends Marks {
  latest: RecordData;
  failure: RecordFields | null;
  maintenanceSince: number | null;
  /** Whether the last record in the alerts' queue was a failure. */
  alerted: boolean;
  streak?: Streak<string> | undefined;
  totals?: Totals;
}

export async function readResult(queries: Queries, job: string): Promise<JobResult | undefined> {
  const data = await readData(queries, job);
  return data && resultOf(data);
}

/** Of every job or of some, by id. */
export async function readResults(queries: Queries, jobs?: string[]): Promise<Map<string, JobResult>> {
  const rows = await queries.all<{ job_name: string; data: string }>(
    `SELECT job_name, data FROM dispatch_results WHERE ${among('job_name', jobs)}`,
    ...(jobs ?? []),
  );
  return new Map(rows.map(({ job_name, data }) => [job_name, resultOf(JSON.parse(data))]));
}

export async function noteResult(tx: Queries, record: StoredRecord, options: RecordOptions) {
  const latest = toData(record);
  const stored = await readData(tx, record.jobId);
  const before = stored && resultOf(stored);
  const totals = before?.totals ?? NO_TOTALS;
  const isRepeat = before?.latest.runId === record.runId && before.latest.reason === record.reason;
  const data: ResultData = {
    ...{ failure: null, maintenanceSince: null, alerted: false, ...stored, latest },
    ...marked({ ran: before?.ran, passedAt: before?.passedAt }, record),
    totals: isRepeat ? totals : counted(totals, record),
  };
  if (record.reason === 'maintenance') data.maintenanceSince ??= options.now;
  if (record.outcome !== 'SKIP' && !isOutrun(record, before?.ran?.at, before?.failing?.last)) {
    await noteRun(tx, data, before?.failing ?? null, options);
  }
  await write(tx, 'REPLACE', 'dispatch_results', { job_name: record.jobId, data: JSON.stringify(data) });
}

/** A change is queued in its record's own transaction, so a crash cannot hide it from the alerts. */
async function noteRun(
  tx: Queries,
  data: ResultData,
  failing: Streak | null,
  { now, alerts }: RecordOptions,
) {
  const { record } = data.latest;
  const isFailure = record.outcome === 'FAIL';
  if (alerts && data.alerted !== isFailure) {
    const streak = failing && data.failure && !isFailure ? { ...failing, last: data.failure } : undefined;
    await queueAlert(tx, { ...record, streak }, now);
  }
  // A slot that is tried again is still one run.
  const count = (failing?.count ?? 0) + (failing?.last.runId === record.run_id ? 0 : 1);
  const since = failing?.since ?? Date.parse(record.started_at ?? '');
  data.streak = isFailure ? { last: record.run_id, count, since } : undefined;
  data.failure = isFailure ? record : null;
  data.maintenanceSince = null;
  data.alerted = isFailure && (alerts || data.alerted);
}

function marked(marks: Marks, record: StoredRecord): Marks {
  const { outcome, attempts, slot, startedAt, finishedAt } = record;
  // A receipt has shown that the slot which counted as the latest run never started.
  if (record.settledBy && isUnstarted(record) && slot && marks.ran?.at === slot.due)
    return { ...marks, ran: { ...marks.ran, at: slot.due - 1 } };
  if (isUnstarted(record) || attempts === 0) return marks;
  if (isOutrun(record, marks.ran?.at)) return marks;
  const until = finishedAt ?? startedAt ?? 0;
  return {
    ran: { at: slot?.due ?? startedAt ?? 0, until },
    passedAt: outcome === 'PASS' ? until : marks.passedAt,
  };
}

/** A run that is made up or settled later counts at its own time, so an old one says nothing of how the job is now. */
function isOutrun(record: StoredRecord, ranAt = 0, failure?: StoredRecord): boolean {
  const { slot, trigger, settledBy, startedAt } = record;
  if (!settledBy && (!slot || trigger === 'schedule')) return false;
  const { at, due } = slot ?? slotAt(startedAt ?? 0);
  return due < ranAt || at < (failure?.slot?.at ?? failure?.startedAt ?? 0);
}

async function readData(queries: Queries, job: string): Promise<ResultData | undefined> {
  const row = await first<{ data: string }>(
    queries,
    'SELECT data FROM dispatch_results WHERE job_name = ?',
    job,
  );
  return row && JSON.parse(row.data);
}

/** The last record may be release 1.0.0's, so what it would have changed is derived again. */
function resultOf(data: ResultData): JobResult {
  const { streak, maintenanceSince, totals = NO_TOTALS } = data;
  const [latest, last] = [fromData(data.latest), data.failure && fromFields(data.failure)];
  const known = streak?.last === last?.runId ? streak : undefined;
  const { ran, passedAt } = marked(data, latest);
  return {
    ran,
    passedAt,
    latest,
    failing: last && { last, count: known?.count ?? 1, since: known?.since ?? last.startedAt ?? 0 },
    maintenanceSince,
    totals,
  };
}
