/** A run by hand, as the API plans and makes it. */
import { ChangedError } from '../controls/unchanged.ts';
import { BusyError, ExpectedError } from '../errors/expected.ts';
import type { ExplainedRecord } from '../explain/causes.ts';
import { followConfig } from '../manifest/follow.ts';
import type { Job } from '../manifest/manifest.ts';
import { paramsToSend } from '../manifest/params.ts';
import { settingsOf } from '../manifest/settings.ts';
import { isRecord } from '../record/events.ts';
import type { SkipCause } from '../record/reasons.ts';
import type { Params, RunState } from '../record/run.ts';
import { type RunRequest, run } from '../run/run.ts';
import { readRun } from '../store/tables/runs.ts';
import { localStamp } from '../tick/dispatcher.ts';
import { type ManualRun, planManualRun, refusalOf } from '../tick/manual.ts';
import { SECOND } from '../time/duration.ts';
import { formatInstant } from '../time/zone.ts';
import type { Context } from './route.ts';

/** Shorter than the CLI's, since someone is looking at a button. */
const WAIT = 10 * SECOND;

/** It never falls back on the last valid manifest: when the configuration is in doubt, nothing runs. */
export function requestOf({ state, store }: Context, wait = WAIT): Omit<RunRequest, 'work'> {
  return {
    config: followConfig(state.locations, 'calls'),
    isRuntimeDirNamed: true,
    borrowStore: async () => store,
    wait: Math.min(wait, WAIT),
    // A signal of its own, so that the run's listeners do not pile up on the server's.
    stop: AbortSignal.any([state.stop]),
    show: () => {},
    warn: state.warn,
  };
}

/** What a run by hand would do now. */
export interface RunPlan {
  /** The slot that it would serve, with its period and state. They are null for an extra run. */
  scheduled_at: string | null;
  due_at: string | null;
  period_start: string | null;
  period_end: string | null;
  state: RunState | null;
  /** Why it would be skipped. */
  refusal: SkipCause | null;
}

export interface RunOptions {
  force?: boolean | undefined;
  wait?: number | undefined;
  note?: string | undefined;
  params?: Params | undefined;
  /** The own instant of the slot that the caller expects it to serve, or null for an extra run. */
  if_slot?: number | null | undefined;
}

export async function planRun(
  { snapshot, store, rules, now }: Context,
  job: Job,
  { force = false, params }: RunOptions,
): Promise<RunPlan> {
  // Under a refused manifest nothing runs, and this says why.
  settingsOf(snapshot.inspection);
  const plan = await planManualRun(store.sql, rules, job, localStamp(now), params);
  const { slot, period, state, timezone } = plan.run;
  return {
    scheduled_at: slot && formatInstant(slot.at, timezone),
    due_at: slot && formatInstant(slot.due, timezone),
    period_start: period ? formatInstant(period.start, timezone) : null,
    period_end: period ? formatInstant(period.end, timezone) : null,
    state: slot && state,
    refusal: refusalOf(plan, { names: [job.name], force }) ?? null,
  };
}

export async function runJob(context: Context, job: Job, options: RunOptions): Promise<ExplainedRecord> {
  const { force = false, wait, note, params, if_slot } = options;
  // A bad parameter is refused before the lane is waited for.
  paramsToSend(job, params);
  const { user, source } = context.author();
  const manual: ManualRun = { names: [job.name], force, params, by: { user, source, note: note || null } };
  if (if_slot !== undefined) {
    refuseOtherSlot(await planRun(context, job, options), if_slot);
    // It is checked again once the lane is held.
    manual.confirmed = new Map([[job.name, if_slot]]);
  }
  const entries = await run({ ...requestOf(context, wait), work: { kind: 'manual', ...manual } });
  const record = entries.filter(isRecord).findLast(({ job_name }) => job_name === job.name);
  // If a receipt says that the slot has passed, nothing is called, and the record of that earlier call is the answer.
  const hasJustPassed = record?.state === 'passed' && !context.state.stop.aborted;
  if (record && (record.trigger === 'manual' || hasJustPassed)) {
    const stored = record.started_at ? undefined : await readRun(context.store.sql, record.run_id);
    return { ...record, cause: stored?.cause ?? null, missed: null, first_slots: [] };
  }
  const last = entries.at(-1);
  if (last && !isRecord(last) && last.event === 'lock-busy')
    throw new BusyError(`${last.message} Nothing was called. Try again when it is free.`);
  throw new ExpectedError('The server is stopping, so the job was not run.');
}

function refuseOtherSlot({ scheduled_at, due_at }: RunPlan, expected: number | null): void {
  if ((scheduled_at && Date.parse(scheduled_at)) === expected) return;
  throw new ChangedError(`the call would now ${due_at ? `serve the slot of ${due_at}` : 'be an extra run'}`);
}
