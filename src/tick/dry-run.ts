/** The records that a tick or a manual run would make, if every call passed. */
import { chosenJobs, upstreamOf } from '../manifest/manifest.ts';
import { changesBetween, decide } from '../plan/decide.ts';
import { isIdle } from '../plan/needs.ts';
import { nextCall } from '../plan/next-call.ts';
import { type Rules, skipCauseOfManual } from '../plan/rules.ts';
import { extraRun, givenUp } from '../plan/runs.ts';
import type { Situation, Stamp } from '../plan/situation.ts';
import { NEW_JOB } from '../record/cursor.ts';
import { jsonOf, type PlannedRecord, plannedCallOf } from '../record/json.ts';
import { awaitsCall, hasResult, type RunOfSlot } from '../record/run.ts';
import { slotsOf, splitRun } from '../record/span.ts';
import type { Queries } from '../store/engine/sql.ts';
import { readHolds } from '../store/tables/periods.ts';
import { localStamp } from './dispatcher.ts';
import { type ManualRun, planManualRun, refusalOf } from './manual.ts';
import { foreseePeriods } from './read-period.ts';
import { readActive, withRecentRuns, withRuns, withUpstream } from './read-state.ts';

/** Without a store, every job is new, and the jobs that it waits for are taken to have passed. */
export async function previewTick(rules: Rules, store: Queries | undefined, now: number) {
  const stamp = localStamp(now);
  const records: PlannedRecord[] = [];
  /** The jobs as the calls so far leave them, by id. */
  const previewed = new Map<string, Situation>();
  let busy = store
    ? await readBusy(store, rules, now)
    : rules.settings.jobs.map((job): Situation => ({ job, rules, now, state: NEW_JOB }));

  // As in a tick, a job gets another round for as long as some job has made a record.
  let countBefore = -1;
  for (let round = 0; records.length > countBefore; round++) {
    countBefore = records.length;
    const unfinished: Situation[] = [];
    for (const each of busy) {
      const after = await previewRound(
        withPreviewedUpstream(each, previewed),
        store,
        stamp,
        records,
        round > 0,
      );
      previewed.set(after.job.id, after);
      if (after.state.runs.some(awaitsCall)) unfinished.push(after);
    }
    busy = unfinished;
  }
  return records;
}

export async function previewManual(queries: Queries, rules: Rules, request: ManualRun, now: number) {
  const stamp = localStamp(now);
  const records: PlannedRecord[] = [];
  for (const job of chosenJobs(rules.settings, request.names)) {
    const plan = await planManualRun(queries, rules, job, stamp, request.params);
    const refusal = refusalOf(plan, request);
    const call = {
      trigger: 'manual',
      host: stamp.host,
      shouldRun: !skipCauseOfManual(job, rules, now, false),
    } as const;
    records.push(
      refusal
        ? jsonOf(givenUp(extraRun(job, rules, stamp), 'skipped', refusal, stamp, 'manual'))
        : plannedCallOf(plan.run, call, now),
    );
  }
  return records;
}

async function readBusy(queries: Queries, rules: Rules, now: number): Promise<Situation[]> {
  const holds = await readHolds(queries);
  const all = await readActive(queries, rules, rules.settings.jobs, now);
  const busy: Situation[] = [];
  const withWork = all.filter((each) => !isIdle(each));
  for (const each of await withRecentRuns(queries, withWork)) {
    busy.push(await withUpstream(queries, { ...each, holds }));
  }
  return busy;
}

function withPreviewedUpstream(situation: Situation, previewed: Map<string, Situation>): Situation {
  if (!situation.upstream) return situation;
  const upstream = new Map(situation.upstream);
  for (const { id } of upstreamOf(situation.rules.settings, situation.job)) {
    const stored = upstream.get(id);
    const state = previewed.get(id)?.state;
    if (!stored || !state) continue;
    const { runs } = withRuns({ ...situation, state: stored }, state.runs).state;
    upstream.set(id, { ...stored, cursor: state.cursor, runs });
  }
  return { ...situation, upstream };
}

/** Adds the job's records. From its second round on, a job works through a whole span of its backlog at once. */
async function previewRound(
  situation: Situation,
  store: Queries | undefined,
  stamp: Stamp,
  records: PlannedRecord[],
  isLater: boolean,
): Promise<Situation> {
  const { cursor, runs, next } = decide(situation, stamp);
  for (const { before, after } of changesBetween(situation.state.runs, runs)) {
    if (after && hasResult(after) && after.result !== before?.result) records.push(jsonOf(after));
  }
  if (next.kind !== 'call') return { ...situation, state: { ...situation.state, cursor, runs } };

  const call = { trigger: 'schedule', host: stamp.host, shouldRun: true } as const;
  const following = isLater ? runs.find((run) => awaitsCall(run) && run.slot.at > next.slot.at) : undefined;
  const periodOf = foreseePeriods(store, { ...situation, state: { ...situation.state, runs } });
  const called: RunOfSlot[] = [];
  for (const run of runs) {
    let calledUpTo = 0;
    for (const slot of run === next.run || run === following ? slotsOf(run) : []) {
      const single = { ...run, runId: stamp.newId(), slot, firstAt: undefined, count: 1 };
      if (nextCall(situation, [single], stamp.at).kind !== 'call') break;
      records.push(plannedCallOf({ ...single, period: await periodOf(single) }, call, stamp.at));
      calledUpTo = slot.due;
    }
    const { earlier, later } = splitRun(run, calledUpTo, stamp.newId);
    if (earlier) called.push({ ...earlier, state: 'passed', retryAt: undefined });
    if (later) called.push(later);
  }
  return { ...situation, state: { ...situation.state, cursor, runs: called } };
}
