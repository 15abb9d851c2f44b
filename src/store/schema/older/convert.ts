/** Fills today's tables from those of format 1 or 2. It changes none of the old ones. */
import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { Restore } from '../../../record/controls.ts';
import { dueOf, hasSlot } from '../../../record/run.ts';
import { firstSlotOf } from '../../../record/span.ts';
import { chunksOf, first, type Queries, type Sql, type Value } from '../../engine/sql.ts';
import { storeIdOf } from '../../identity.ts';
import { placeRuns, type Row } from '../../place-runs.ts';
import { replaceJob } from '../../tables/jobs.ts';
import { deleteMeta, readJsonMeta } from '../../tables/meta.ts';
import { rowOf } from '../../tables/runs.ts';
import { lastAcceptedTick } from '../../tables/ticks.ts';
import { convertAlerts } from './alerts.ts';
import { convertHosts, convertNames } from './hosts.ts';
import { newJob, type OldJob, readOldJobs } from './jobs.ts';
import type { OldStore } from './old-store.ts';
import { notePrunedBefore } from './pruned.ts';
import { readSkipRules } from './skip-rules.ts';
import {
  claimPages,
  type Depth,
  findUnrecordedPass,
  type HistoryEntry,
  historyPages,
  missedPages,
  type Page,
  readMissedRows,
  unlisted,
} from './sources.ts';
import { type MissedRow, needsMissedRows, runsOfRecord } from './states.ts';

export interface ConvertOptions {
  /** Only so many of the newest records are converted, and what the rules need of each job. */
  newest?: number;
  /** Called with the number of claims and records that have just been read. */
  onRead?(count: number): void;
}

type IdsOf = (job: OldJob) => (at: number) => string;

const WHOLE: Depth = { fromId: 0, fromClaim: 0, missedAfter: 0 };
const RECENT_OF_A_JOB = 100;
const JOBS_AT_ONCE = 50;

/** `target` has today's tables, and may be the old store itself. */
export async function convert(old: OldStore, target: Sql, { newest, onRead }: ConvertOptions): Promise<void> {
  const jobs = await readOldJobs(old);
  const skipRulesOf = await readSkipRules(old, await convertNames(old, target));
  const idsOf = await runIdsOf(old.queries);
  const jobOf = (id: string) => jobs.get(id) ?? newJob(id);

  const highest = new Map<Value, number>();
  let id = 0;
  let writing: Promise<void> | undefined;
  for await (const { records, read } of allPages(old, jobs, idsOf, newest)) {
    const missedRows = await missedRowsOf(old, records, jobOf);
    const rows: Row[] = [];
    for (const { run: record, filedAt, isListed } of records) {
      const job = jobOf(record.jobId);
      job.recent.delete(record.runId);
      const facts = {
        job,
        skipRules: skipRulesOf(job.id),
        missedRows: missedRows.get(job.id) ?? [],
        idFor: idsOf(job),
      };
      for (const run of runsOfRecord(record, facts)) {
        rows.push({ id: ++id, ...rowOf(run, { now: filedAt, history: isListed }) });
      }
    }
    await writing;
    // MySQL writes this page while the next is read. A failure is thrown where it is awaited.
    writing = writePage(target, rows, highest);
    writing.catch(() => {});
    // SQLite answers at once, so this is the only turn that signals and timers get.
    await setImmediate();
    onRead?.(read);
  }
  await writing;

  await target.transaction(async (tx) => {
    for (const { id, cursor, summary } of jobs.values())
      await replaceJob(tx, { id, version: 0, cursor, summary });
  });
  if (newest === undefined) await notePrunedBefore(old, target, jobs.keys());
  await convertHosts(old, target);
  await convertAlerts(old, target);
  await forgetOutlivedRestore(target, old.now);
}

/** SQLite would sync the disk after each statement. For MySQL, a page is one statement. */
async function writePage(target: Sql, rows: Row[], highest: Map<Value, number>): Promise<void> {
  const place = (tx: Queries) => placeRuns(tx, rows, highest);
  if (rows.length > 0) await (target.engine === 'sqlite' ? target.transaction(place) : place(target));
}

/** In the order that the runs are to have: those that had left the history, the history, and those that never were in it. */
async function* allPages(
  old: OldStore,
  jobs: Map<string, OldJob>,
  idsOf: IdsOf,
  newest: number | undefined,
): AsyncGenerator<Page> {
  const fromId = newest === undefined ? 0 : await nthNewest(old, 'id FROM dispatch_runs', newest);
  async function* pagesOfJob(job: OldJob): AsyncGenerator<Page> {
    const pass = await findUnrecordedPass(old, job, idsOf(job));
    if (pass) {
      job.recent.set(pass.runId, pass);
      job.manualRuns = [...job.manualRuns, pass].sort((a, b) => dueOf(a) - dueOf(b));
    }
    const depth = newest === undefined ? WHOLE : await recentDepth(old, job, fromId);
    yield* claimPages(old, job, depth, idsOf(job));
    yield* missedPages(old, job, depth, idsOf(job));
    if (depth.fromId < fromId)
      yield* historyPages(old, depth.fromId, 'job_name = ? AND id < ?', job.id, fromId);
  }
  // The records of all jobs lie mixed on the disk. One job after the other would read the whole table for each.
  for (const some of chunksOf([...jobs.values()], JOBS_AT_ONCE)) yield* interleave(some.map(pagesOfJob));
  yield* historyPages(old, fromId);
  const rest = [...jobs.values()].flatMap(({ recent }) => [...recent.values()].map(unlisted));
  yield { records: rest.sort((a, b) => a.filedAt - b.filedAt), read: 0 };
}

/** A page of each source in turn, until all have ended. */
async function* interleave(sources: AsyncGenerator<Page>[]): AsyncGenerator<Page> {
  for (let source = sources.shift(); source; source = sources.shift()) {
    const { done, value } = await source.next();
    if (done) continue;
    yield value;
    sources.push(source);
  }
}

async function recentDepth(old: OldStore, { id, ranAt }: OldJob, fromId: number): Promise<Depth> {
  const ofJob = (column: string) => nthNewest(old, `${column} WHERE job_name = ?`, RECENT_OF_A_JOB, id);
  return {
    fromId: Math.min(fromId, await ofJob('id FROM dispatch_runs')),
    fromClaim: await ofJob('slot FROM dispatch_claims'),
    missedAfter: ranAt,
  };
}

/** `column` is a query without its SELECT. Gives that column's `count`th highest value, or 0 if there are fewer. */
async function nthNewest({ queries }: OldStore, column: string, count: number, ...values: Value[]) {
  const row = await first<Row>(
    queries,
    `SELECT ${column} ORDER BY 1 DESC LIMIT 1 OFFSET ${count - 1}`,
    ...values,
  );
  return Number(Object.values(row ?? {})[0] ?? 0);
}

/** By job id. */
async function missedRowsOf(old: OldStore, records: HistoryEntry[], jobOf: (id: string) => OldJob) {
  const ranges = new Map<string, { from: number; to: number }>();
  for (const { run } of records) {
    if (!hasSlot(run) || !needsMissedRows(run)) continue;
    const { from = Infinity, to = 0 } = ranges.get(run.jobId) ?? {};
    ranges.set(run.jobId, { from: Math.min(from, firstSlotOf(run).due), to: Math.max(to, run.slot.due) });
  }
  const rows = new Map<string, MissedRow[]>();
  for (const [id, { from, to }] of ranges) rows.set(id, await readMissedRows(old, jobOf(id), from, to));
  return rows;
}

/** Version 7 UUIDs that depend only on the store, the job and the slot, so that readers and the migration agree. */
async function runIdsOf(queries: Queries): Promise<IdsOf> {
  const storeId = await storeIdOf(queries);
  return (job) => (at) => {
    const time = at.toString(16).padStart(12, '0');
    const hash = createHash('sha1').update(`${storeId} ${job.id}`).digest('hex');
    const digits = `${time}7${hash.slice(0, 3)}8${hash.slice(3, 18)}`;
    return digits.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  };
}

/** A restore was noted in an older store, and the older release then went on. What it has called since is known. */
async function forgetOutlivedRestore(target: Queries, now: number): Promise<void> {
  const restore = await readJsonMeta<Restore>(target, 'restore');
  const tickedAt = restore && (await lastAcceptedTick(target, now));
  if (restore && tickedAt && tickedAt > restore.until) await deleteMeta(target, 'restore');
}
