/** One job's part of a report. */
import type { Interval } from '../calendar/blackout.ts';
import { decide } from '../plan/decide.ts';
import { previewStamp } from '../plan/preview.ts';
import type { Rules } from '../plan/rules.ts';
import { pendingRun } from '../plan/runs.ts';
import { spansAfter } from '../plan/spans.ts';
import { RUN_STATES, type Run, type RunOfSlot } from '../record/run.ts';
import { coveredBefore } from '../record/summary.ts';
import { END_OF_TIME } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { readJob, type StoredJob } from '../store/tables/jobs.ts';
import {
  firstSlotAt,
  readEarlierAttempts,
  readExtraRuns,
  readRunsIn,
  readUnrecorded,
} from '../store/tables/report.ts';
import { readWantedBefore } from '../store/tables/runs.ts';
import { readSituations, type StoredSituation } from '../tick/read-state.ts';
import type { NamedJob } from '../views/named-job.ts';
import { formatterOf } from './instants.ts';
import type { JobReport, SlotReport, Totals, Unrecorded } from './shape.ts';
import { type Context, extraRunOf, slotsIn } from './slots.ts';

/** A job to report on, with the range in its zone. */
export interface ReportedJob extends NamedJob {
  timezone: string;
  range: Interval;
}

export async function reportJob(
  queries: Queries,
  reported: ReportedJob,
  rules: Rules,
  now: number,
): Promise<JobReport> {
  const { id, name, job, timezone, range } = reported;
  const [situation] = job ? await readSituations(queries, rules, [job], now) : [];
  const stored = situation?.stored ?? (await readJob(queries, id));
  // The period of the range's first slot starts where that of an earlier one ends.
  const earlier = await readWantedBefore(queries, id, range.from);
  const recorded = [
    ...earlier.sort((a, b) => a.slot.at - b.slot.at),
    ...(await readRunsIn(queries, id, range)),
  ];
  const extraRuns = await readExtraRuns(queries, id, range);
  const shown = formatterOf(timezone);
  const context: Context = {
    situation,
    range,
    shown,
    recordedIds: new Set([...recorded, ...extraRuns].map(({ runId }) => runId)),
    earlierAttempts: await readEarlierAttempts(
      queries,
      [...recorded, ...extraRuns].filter(hasEarlierAttempts).map(({ runId }) => runId),
    ),
    coveredBefore: coveredBefore(stored.summary, now),
  };
  const slots = slotsIn(situation ? asOfNow(situation, recorded) : recorded, context);
  const totals = totalsOf(slots, extraRuns.length);
  const unrecorded = (await findUnrecorded(queries, stored, now))
    .map(({ reason, from, until }) => ({
      reason,
      from: Math.max(from, range.from),
      until: Math.min(until, range.until),
    }))
    .filter(({ from, until }) => from < until)
    .map(({ reason, from, until }) => ({ reason, from: shown(from), until: shown(until) }));
  const ok = totals.gaps === 0 && !unrecorded.some(({ reason }) => reason === 'pruned');
  return {
    job_name: name,
    timezone,
    from: shown(range.from),
    until: shown(range.until),
    ok,
    complete: ok && unrecorded.length === 0 && totals.pending + totals.running === 0,
    totals,
    unrecorded,
    slots,
    extra_runs: extraRuns.map((run) => extraRunOf(run, context)),
  };
}

function hasEarlierAttempts({ attempts, result }: Run): boolean {
  return attempts > (result?.attempt === undefined ? 0 : 1);
}

/** The runs as a tick would leave them before its calls. If ticks have stopped, the slots since then are not left out. */
function asOfNow(situation: StoredSituation, recorded: RunOfSlot[]): RunOfSlot[] {
  if (!situation.state.cursor) return recorded;
  const { job, rules, now } = situation;
  const stamp = previewStamp(now);
  const { runs, cursor } = decide(situation, stamp);
  const decidedIds = new Set([...situation.state.runs, ...runs].map(({ runId }) => runId));
  // A tick may have written since the situation was read.
  const decidedSlots = new Set(runs.map(({ slot }) => slot.at));
  const all = [
    ...recorded.filter(({ runId, slot }) => !decidedIds.has(runId) && !decidedSlots.has(slot.at)),
    ...runs,
  ];
  // A slot that has moved to a later day has no run yet, and its own month is not complete without it.
  for (const span of job.move && cursor.isEnabled ? spansAfter(job, cursor, rules, END_OF_TIME) : []) {
    if (span.first.at > now) break;
    all.push(pendingRun(span, rules, stamp));
  }
  return all.sort((a, b) => a.slot.at - b.slot.at);
}

function totalsOf(slots: SlotReport[], extraRuns: number): Totals {
  const states = Object.fromEntries(RUN_STATES.map((state) => [state, 0]));
  const totals = {
    slots: slots.length,
    wanted: 0,
    ...states,
    acknowledged: 0,
    covered: 0,
    gaps: 0,
    extra_runs: extraRuns,
  } as Totals;
  for (const { state, verdict } of slots) {
    totals[state]++;
    if (verdict !== 'not-wanted') totals.wanted++;
    if (verdict === 'acknowledged' || verdict === 'covered') totals[verdict]++;
    if (verdict === 'gap') totals.gaps++;
  }
  return totals;
}

/** All the times of which the store has no record for the job, in order. */
async function findUnrecorded(
  queries: Queries,
  { id, cursor }: StoredJob,
  now: number,
): Promise<(Interval & Pick<Unrecorded, 'reason'>)[]> {
  const noted = (await readUnrecorded(queries, id)).map(({ kind, starts_at, ends_at }) => ({
    reason: kind,
    from: starts_at,
    until: ends_at ?? now + 1,
  }));
  // A job that was enabled again no longer has the time of its first tick, so its oldest trace is used.
  const wasDisabled = noted.some(({ reason }) => reason === 'disabled');
  const traces = [
    cursor?.enabledAt,
    noted[0]?.from,
    wasDisabled ? await firstSlotAt(queries, id) : undefined,
  ];
  const firstTick = Math.min(now + 1, ...traces.filter((at) => at !== undefined));
  return [
    { reason: 'before-first-tick', from: -Infinity, until: firstTick },
    ...noted,
    { reason: 'ahead', from: now + 1, until: Infinity },
  ];
}
