/** Every slot that formats 1 and 2 know of, a page at a time. Only some of them have a record in the history. */
import { dueOf, type JobAsItWas, type Run } from '../../../record/run.ts';
import type { Slot } from '../../../record/slot.ts';
import { cadenceOf } from '../../../schedule/cadence.ts';
import { countSlots, nextSlot, timetableOf } from '../../../schedule/slots.ts';
import { DAY } from '../../../time/duration.ts';
import { DEFAULT_ZONE } from '../../../time/zone.ts';
import { first, type Value } from '../../engine/sql.ts';
import type { OldJob } from './jobs.ts';
import { type OldStore, ofFormat2 } from './old-store.ts';
import { type Fields, runOf } from './record.ts';
import type { MissedRow } from './states.ts';

export interface HistoryEntry {
  run: Run;
  filedAt: number;
  /** Whether the history showed it. */
  isListed: boolean;
}

export interface Page {
  records: HistoryEntry[];
  /** How many claims or records were read for it. */
  read: number;
}

/** How much of a job's past is converted. A reader takes less than all. */
export interface Depth {
  /** The lowest id in the history. */
  fromId: number;
  /** The own instant of the oldest claim. */
  fromClaim: number;
  /** Missed slots with no record count if they were due after this. */
  missedAfter: number;
}

type HistoryRow = Fields & {
  id: number;
  filed_at: number;
  schedule: string;
  cause: string | null;
  details: string | null;
};
type IdFor = (at: number) => string;

const HISTORY_COLUMNS =
  `id filed_at schedule cause run_id job_name job_type lane host trigger scheduled_at started_at
  finished_at outcome reason slots first_scheduled_at attempts http_status error error_code request_id policy_mode
  country timezone should_run`.split(/\s+/);

const PAGE = 500;
const LONGEST_MOVE = 3 * 366 * DAY;

/** Oldest first, from an id on. `where` picks among them. */
export async function* historyPages(old: OldStore, fromId: number, where = '1 = 1', ...values: Value[]) {
  const readFrom = (id: number) => readHistoryRows(old, `id >= ? AND ${where}`, id, ...values);
  let rows = await readFrom(fromId);
  for (let last = rows.at(-1); last; last = rows.at(-1)) {
    // MySQL reads the next page while this one is converted. A failure is thrown where it is awaited.
    const reading = readFrom(last.id + 1);
    reading.catch(() => {});
    yield { records: rows.map(recordOf), read: rows.length } satisfies Page;
    rows = await reading;
  }
}

async function readHistoryRows({ queries, format }: OldStore, where: string, ...values: Value[]) {
  const details = format < 2 ? 'NULL' : '(SELECT data FROM dispatch_run_details d WHERE d.run_id = r.run_id)';
  const from = `FROM dispatch_runs r WHERE ${where} ORDER BY id LIMIT ${PAGE}`;
  if (queries.engine === 'mysql') {
    const columns = HISTORY_COLUMNS.map((column) => `\`${column}\``);
    return queries.all<HistoryRow>(`SELECT ${columns}, ${details} AS details ${from}`, ...values);
  }
  // SQLite gives one text for a row twice as fast as its columns. For MariaDB it is the other way round.
  const pairs = HISTORY_COLUMNS.map((column) => `'${column}', \`${column}\``);
  const text = `SELECT JSON_OBJECT(${pairs}, 'details', ${details}) AS data ${from}`;
  return (await queries.all<{ data: string }>(text, ...values)).map(
    ({ data }): HistoryRow => JSON.parse(data),
  );
}

function recordOf(record: HistoryRow): HistoryEntry {
  const { schedule, cause, details } = record;
  const run = runOf({ record, schedule, cause, details: details ? JSON.parse(details) : undefined });
  return { run, filedAt: record.filed_at, isListed: true };
}

/** The slots that were claimed, and whose calls have no record. Unless one is known to have passed, it is unknown. */
export async function* claimPages(
  old: OldStore,
  job: OldJob,
  depth: Depth,
  idFor: IdFor,
): AsyncGenerator<Page> {
  const recent = [...job.recent.values()].filter((run) => !run.result || run.result.startedAt !== undefined);
  const recorded = new Set(recent.map(({ slot }) => slot?.at));
  const text = `SELECT slot FROM dispatch_claims WHERE job_name = ? AND slot >= ? ORDER BY slot LIMIT ${PAGE}`;
  for (let from: number | undefined = depth.fromClaim; from !== undefined; ) {
    const rows: { slot: number }[] = await old.queries.all(text, job.id, from);
    const slots = rows.map(({ slot }) => slot);
    const called = await findRecorded(old, job, slots, "(started_at IS NOT NULL OR reason = 'merged')");
    const bare = slots.filter((slot) => !called.has(slot) && !recorded.has(slot));
    yield { records: (await runsOfClaims(old, job, bare, idFor)).map(unlisted), read: slots.length };
    from = slots.length < PAGE ? undefined : Math.max(...slots) + 1;
  }
}

/** The missed slots whose records are not in the history. */
export async function* missedPages(
  old: OldStore,
  job: OldJob,
  depth: Depth,
  idFor: IdFor,
): AsyncGenerator<Page> {
  const text = `SELECT m.*, (SELECT id FROM dispatch_runs r WHERE r.run_id = m.run_id) AS record_id
    FROM dispatch_missed m WHERE job_name = ? AND due > ? ORDER BY due LIMIT ${PAGE}`;
  for (let after = depth.missedAfter; after < (job.missed?.to ?? 0); ) {
    const rows = await old.queries.all<MissedRow & { record_id: number | null }>(text, job.id, after);
    const unnamed = rows.filter((row) => (row.record_id ?? -1) < depth.fromId && !job.recent.has(row.run_id));
    // A backfill gave a slot's record another run id.
    const slots = unnamed.map(({ slot }) => slot);
    const recorded = await findRecorded(old, job, slots, `id + 0 >= ${depth.fromId}`);
    const bare = unnamed.filter(({ slot }) => !recorded.has(slot));
    yield { records: bare.map((row) => unlisted(runOfMissedRow(row, job, idFor))), read: 0 };
    after = rows.at(-1)?.due ?? Infinity;
  }
}

/** The latest manual run that passed, if only the jobs that wait for it knew of it. */
export async function findUnrecordedPass(old: OldStore, job: OldJob, idFor: IdFor): Promise<Run | undefined> {
  const text =
    'SELECT due FROM dispatch_passings WHERE job_name = ? AND slot IS NULL ORDER BY due DESC LIMIT 1';
  const startedAt = (await ofFormat2<{ due: number }>(old, text, job.id))[0]?.due;
  if (startedAt === undefined || job.manualRuns.some((run) => dueOf(run) === startedAt)) return undefined;
  return {
    ...bareRun(job, idFor(startedAt + 1)),
    state: 'passed',
    count: 0,
    attempts: 1,
    result: {
      outcome: 'PASS',
      reason: 'ok',
      trigger: 'manual',
      host: '',
      attempt: 1,
      startedAt,
      shouldRun: true,
    },
  };
}

/** Those that touch the slots which are due from one instant to another. */
export async function readMissedRows(old: OldStore, { id, missed }: OldJob, from: number, to: number) {
  if (!missed || to < missed.from || from > missed.to) return [];
  const text = 'SELECT * FROM dispatch_missed WHERE job_name = ? AND due >= ?';
  const rows = await old.queries.all<MissedRow>(`${text} AND due <= ? ORDER BY due`, id, from, to);
  const next = await first<MissedRow>(old.queries, `${text} ORDER BY due LIMIT 1`, id, to + 1);
  return next ? [...rows, next] : rows;
}

export function unlisted(run: Run): HistoryEntry {
  return { run, filedAt: run.result?.finishedAt ?? dueOf(run), isListed: false };
}

/** The job's slots around `slots` that have a record which meets a condition. MariaDB plans a join of these badly. */
async function findRecorded(
  old: OldStore,
  { id }: OldJob,
  slots: number[],
  condition: string,
): Promise<Set<number>> {
  if (slots.length === 0) return new Set();
  // Without the order, a MariaDB whose statistics are old reads the job's whole history for each page.
  const text = `SELECT slot FROM dispatch_runs WHERE job_name = ? AND slot >= ? AND slot <= ? AND ${condition}
    ORDER BY slot`;
  const rows = await old.queries.all<{ slot: number }>(text, id, Math.min(...slots), Math.max(...slots));
  return new Set(rows.map(({ slot }) => slot));
}

async function runsOfClaims(old: OldStore, job: OldJob, slots: number[], idFor: IdFor): Promise<Run[]> {
  const [from] = slots;
  const to = slots.at(-1);
  if (from === undefined || to === undefined) return [];
  // Only a slot of a job that fires at most daily can have moved.
  const reach = job.cursor && cadenceOf(timetableOf(job.cursor).schedule) ? LONGEST_MOVE : 0;
  const text = 'SELECT slot AS at, due FROM dispatch_passings WHERE job_name = ? AND due >= ? AND due <= ?';
  const passings = await ofFormat2<Slot>(old, text, job.id, from - reach, to + reach);
  const passedDue = new Map(passings.map(({ at, due }) => [at, due]));
  // No call has reached the API since these were missed, so their own calls did not either.
  const lostRows = await readMissedRows(old, job, Math.max(from, job.ranAt + 1), to);
  const lost = new Set(lostRows.filter(({ due }) => due > job.ranAt).map(({ slot }) => slot));
  const cause = 'it was claimed, and its result is not in the history';
  return slots
    .filter((at) => !lost.has(at))
    .map((at) => {
      const due = passedDue.get(at) ?? (at === job.cursor?.upTo ? job.cursor.movedAt : at);
      const state = passedDue.has(at) || due === job.summary.passedDue ? 'passed' : 'unknown';
      return { ...bareRun(job, idFor(at)), state, slot: { at, due }, attempts: 1, cause };
    });
}

function runOfMissedRow(row: MissedRow, job: OldJob, idFor: IdFor): Run {
  const { first_slot: firstAt, slot: at, due, reason } = row;
  // The rows of a record that was continued have one run id.
  const run = bareRun(job, due === job.missed?.to ? row.run_id : idFor(at));
  const timetable = timetableOf(run);
  const isOnSchedule = [firstAt, at].every((each) => nextSlot(timetable, each - 1, each) === each);
  const outcome = reason === 'unreachable' || reason === 'unguarded' ? 'FAIL' : 'SKIP';
  return {
    ...run,
    slot: { at, due },
    firstAt: firstAt < at ? firstAt : undefined,
    count: isOnSchedule ? countSlots(timetable, firstAt - 1, at) : row.slots,
    cause: row.cause ?? undefined,
    result: { outcome, reason, trigger: 'schedule', host: '', finishedAt: row.noted_at, shouldRun: true },
  };
}

/** For a run with no record, the job is taken to have been as it is now. */
function bareRun({ id, cursor, latest }: OldJob, runId: string): Run {
  const job: JobAsItWas = {
    jobName: latest?.jobName ?? id,
    jobType: latest?.jobType ?? 'http',
    lane: latest?.lane ?? 'main',
    schedule: cursor?.schedule ?? '',
    timezone: cursor?.timezone ?? DEFAULT_ZONE,
    mode: latest?.mode ?? 'always',
    country: latest?.country ?? '',
  };
  return { ...job, runId, jobId: id, state: 'skipped', slot: null, count: 1, isWanted: true, attempts: 0 };
}
