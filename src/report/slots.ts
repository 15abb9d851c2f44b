/** From runs to a report's slots, each with its verdict. It is pure. */
import type { Interval } from '../calendar/blackout.ts';
import { backfillCommand } from '../plan/backfill.ts';
import { periodOf } from '../plan/period.ts';
import type { Situation } from '../plan/situation.ts';
import {
  dueOf,
  durationOf,
  mayHaveRun,
  type Run,
  type RunOfSlot,
  type RunPeriod,
  type RunResult,
} from '../record/run.ts';
import type { Slot } from '../record/slot.ts';
import { slotsOf } from '../record/span.ts';
import { MAX_SLOTS, tooMany } from './range.ts';
import type { Attempt, ExtraRun, SlotReport, Verdict } from './shape.ts';

export interface Context {
  /** Undefined when the job has left the manifest. */
  situation: Situation | undefined;
  range: Interval;
  shown(instant: number): string;
  /** The runs that the store has. Any other is what the next tick would record. */
  recordedIds: Set<string>;
  earlierAttempts: Map<string, RunResult[]>;
  /** When the latest run that passed was due. */
  coveredBefore: number;
}

/** A span is listed slot by slot. */
export function slotsIn(runs: RunOfSlot[], context: Context): SlotReport[] {
  const { from, until } = context.range;
  const slots: SlotReport[] = [];
  const wanted = runs.filter(({ isWanted }) => isWanted);
  let place = 0;
  for (const run of runs) {
    for (const slot of slotsOf(run, from, until - 1)) {
      // The spans of an earlier schedule may have far more slots than today's has.
      if (slots.length === MAX_SLOTS) throw tooMany(`${run.jobName} has`, MAX_SLOTS, 'a shorter range');
      const period =
        run.period ?? foreseenPeriod(run, slot, wanted.slice(Math.max(0, place - 2), place + 2), context);
      slots.push(slotOf(run, slot, period, context));
    }
    if (run.isWanted) place++;
  }
  return slots;
}

export function extraRunOf(run: Run, context: Context): ExtraRun {
  return {
    at: context.shown(dueOf(run)),
    scheduled_at: run.forSlot ? context.shown(run.forSlot.at) : null,
    params: run.params ?? null,
    state: run.state,
    reason: run.result?.reason ?? null,
    run_id: run.runId,
    attempts: attemptsOf(run, context),
    result: run.result?.numbers ?? null,
  };
}

/** What a backfill of the slot would be sent. Under `every_slot: false`, a later run's period takes that time in. */
function foreseenPeriod(
  run: RunOfSlot,
  slot: Slot,
  neighbours: RunOfSlot[],
  { situation }: Context,
): RunPeriod | undefined {
  if (!situation?.job.everySlot || !run.isWanted || run.state === 'passed') return undefined;
  const state = { ...situation.state, runs: neighbours };
  return periodOf({ ...situation, state }, { ...run, slot, firstAt: undefined, count: 1 });
}

function slotOf(run: RunOfSlot, slot: Slot, period: RunPeriod | undefined, context: Context): SlotReport {
  const { shown } = context;
  const job = context.situation?.job;
  const { result, ack } = run;
  const verdict = verdictOf(run, slot, context);
  const scheduledAt = shown(slot.at);
  const flags = mayHaveRun(run.state) ? ['--again'] : [];
  return {
    scheduled_at: scheduledAt,
    due_at: slot.due === slot.at ? scheduledAt : shown(slot.due),
    period_start: period ? shown(period.start) : null,
    period_end: period ? shown(period.end) : null,
    state: run.state,
    reason: result?.reason ?? null,
    cause: run.cause ?? null,
    verdict,
    run_id: context.recordedIds.has(run.runId) ? run.runId : null,
    attempts: attemptsOf(run, context),
    result: result?.numbers ?? null,
    acknowledged: ack ? { by: ack.by, at: shown(ack.at), note: ack.note } : null,
    command:
      verdict === 'gap' && job ? backfillCommand(job, { from: slot.due, to: slot.due }, ...flags) : null,
  };
}

function verdictOf(run: RunOfSlot, { due }: Slot, { situation, coveredBefore }: Context): Verdict {
  const { state, isWanted, ack, problem } = run;
  if (state === 'passed') return 'passed';
  if (state === 'pending' || state === 'running') return 'waiting';
  if (!isWanted) return 'not-wanted';
  if (ack && problem?.status !== 'open') return 'acknowledged';
  const countsEverySlot = (situation?.job ?? run).everySlot;
  return !countsEverySlot && due < coveredBefore ? 'covered' : 'gap';
}

function attemptsOf({ runId, result }: Run, { earlierAttempts, shown }: Context): Attempt[] {
  const attempts: Attempt[] = [];
  for (const each of [...(earlierAttempts.get(runId) ?? []), result]) {
    if (each?.attempt === undefined) continue;
    const { attempt, trigger, startedAt, outcome, reason } = each;
    const started_at = startedAt === undefined ? null : shown(startedAt);
    attempts.push({ attempt, trigger, started_at, duration_ms: durationOf(each), outcome, reason });
  }
  return attempts;
}
