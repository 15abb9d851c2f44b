/** Which past slots a backfill calls, and why it leaves the others. */

import { jobCommand } from '../errors/job-command.ts';
import type { Job } from '../manifest/manifest.ts';
import { mayHaveRun, type Run, type RunOfSlot } from '../record/run.ts';
import type { Slot } from '../record/slot.ts';
import { includesSlot, slotsOf } from '../record/span.ts';
import { slotsAfter } from '../schedule/slots.ts';
import { formatInstant } from '../time/zone.ts';
import { jobUnder, leadDueAt, slotOf } from './due.ts';
import { mayHaveBeenSlot } from './past-slots.ts';
import { closureOf } from './rules.ts';
import type { Situation } from './situation.ts';
import { findSuperseding } from './superseded.ts';
import { findUnmet, type Unmet } from './upstream.ts';

/** Both ends are included. */
export interface Range {
  from: number;
  to: number;
}

export interface Left {
  reason:
    | 'closed'
    | 'merged'
    | 'superseded'
    | 'running'
    | 'passed'
    | 'may-have-run'
    | 'unvouched'
    | 'not-open'
    | 'upstream';
  cause: string;
}

/**
 * What `--again` is given for. For a `range`, the slots that a backfill has passed are left, so that the command can be
 * repeated. `open` calls the slots that are open problems, failed ones too, and no others.
 */
export type Again = 'no' | 'one-slot' | 'range' | 'open';

const RUNNING: Left = { reason: 'running', cause: 'its call has no result yet' };

/** What an operator types to backfill these slots. */
export function backfillCommand(
  job: Pick<Job, 'name' | 'timezone'>,
  range: Range,
  ...flags: string[]
): string {
  const from = formatInstant(range.from, job.timezone);
  const to = formatInstant(range.to, job.timezone);
  return jobCommand('backfill', job.name, '--from', from, '--to', to, ...flags);
}

/**
 * The due slots of a range, oldest first: those that have a run, whichever schedule made them, and those of today's
 * schedule of which the store knows nothing. A slot that moved is in the range by either of its times. The state has
 * the runs of `around`, and the last run before that.
 */
export function slotsToBackfill(situation: Situation, { from, to }: Range, around: Range): Slot[] {
  const { job, state, rules, now } = situation;
  const recorded = state.runs.flatMap((run) => (run.count === 1 ? run.slot : [...slotsOf(run, from, to)]));
  const recordedAt = new Set(recorded.map(({ at }) => at));
  const unrecorded = [...slotsAfter(job, around.from - 1, around.to)]
    .filter((at) => !recordedAt.has(at) && !findSuperseding(job, at, state.runs))
    .map((at) => slotOf(job, at, rules))
    .filter((slot) => mayHaveBeenSlot(slot, state, now - job.retention));

  const isInRange = (instant: number) => instant >= from && instant <= to;
  const all = [...recorded, ...unrecorded].filter(({ due }) => due <= now);
  // A slot that was merged brings in the slot whose call serves it.
  const dueTimes = new Set(
    all.filter(({ at, due }) => isInRange(at) || isInRange(due)).map(({ due }) => due),
  );
  const merged = new Set(
    state.runs.filter(({ result }) => result?.reason === 'merged').map(({ slot }) => slot.at),
  );
  const hasOwnCall = (slot: Slot) =>
    recordedAt.has(slot.at) ? !merged.has(slot.at) : !job.move || leadDueAt(job, slot, rules).at === slot.at;
  return all.filter((slot) => dueTimes.has(slot.due) && hasOwnCall(slot)).sort((a, b) => a.due - b.due);
}

/** Why a slot is not called. Undefined when it is. */
export function whyLeft(situation: Situation, slot: Slot, again: Again): Left | undefined {
  const { job, state } = situation;
  const run = state.runs.find((each) => includesSlot(each, slot.at));
  const unmet = findUnmet(situation, slot);
  const unwanted = whyUnwanted(situation, slot, run, unmet);
  if (unwanted) return unwanted;
  if (run?.state === 'running') return RUNNING;

  if (again === 'range' && run?.state === 'passed' && run.result?.trigger === 'backfill') {
    return { reason: 'passed', cause: 'a backfill has passed it' };
  }
  if (again === 'one-slot' || again === 'range') return undefined;
  if (again === 'open' && run?.state !== 'passed' && run?.problem?.status !== 'open')
    return {
      reason: 'not-open',
      cause: run?.ack ? `${run.ack.by} has acknowledged it` : 'it is not an open problem',
    };
  const otherCall = job.schedule.kind === 'once' ? findSuperseding(job, slot.at, state.runs) : undefined;
  if (otherCall) return { reason: 'may-have-run', cause: otherCall.cause };
  const doubt = again === 'open' && run?.state === 'failed' ? undefined : findDoubt(situation, slot, run);
  if (doubt) return doubt;
  // A closed slot of the other job will never pass, so there is nothing to backfill first.
  return unmet && unmet.kind !== 'closed' ? { reason: 'upstream', cause: withAdvice(unmet) } : undefined;
}

/** The same for an extra run with parameters, whatever became of the slot's own run. */
export function whyLeftWithParams(
  situation: Situation,
  slot: Slot,
  again: Again,
  earlier: Run | undefined,
): Left | undefined {
  if (earlier?.state === 'running') return RUNNING;
  if (earlier?.state === 'passed' && (again === 'no' || again === 'open'))
    return { reason: 'passed', cause: 'it has passed with these parameters' };
  const run = situation.state.runs.find((each) => includesSlot(each, slot.at));
  return whyUnwanted(situation, slot, run, findUnmet(situation, slot));
}

function whyUnwanted(
  { job, rules }: Situation,
  slot: Slot,
  run: RunOfSlot | undefined,
  unmet: Unmet | undefined,
): Left | undefined {
  const reason = run?.result?.reason;
  if (run && (reason === 'merged' || reason === 'superseded')) return { reason, cause: run.cause ?? '' };
  if (run?.isWanted) return undefined;
  const closure = closureOf(run ? jobUnder(job, run) : job, slot.due, rules);
  const cause = closure?.cause ?? (unmet?.kind === 'closed' ? unmet.cause : undefined);
  return cause === undefined ? undefined : { reason: 'closed', cause };
}

function withAdvice({ cause, jobs: [other], due, state }: Unmet): string {
  if (!other || due === undefined || state === 'running') return cause;
  const flags = state && mayHaveRun(state) ? ['--again'] : [];
  return `${cause}; first run \`${backfillCommand(other, { from: due, to: due }, ...flags)}\``;
}

/** Undefined when the slot provably has not run, and was wanted. */
function findDoubt({ job }: Situation, slot: Slot, run: RunOfSlot | undefined): Left | undefined {
  if (!run) return { reason: 'unvouched', cause: 'the store has no record of it' };
  const { state, isWanted, result } = run;
  if (state === 'passed') return { reason: 'passed', cause: 'it ran, and passed' };
  if (state === 'failed') return { reason: 'may-have-run', cause: 'it was called, and failed' };
  if (state === 'unknown')
    return {
      reason: 'may-have-run',
      cause: `it may have run (${result?.reason ?? run.cause})`,
    };
  if (!isWanted) return { reason: 'unvouched', cause: `it was skipped as ${result?.reason}` };
  // Under a wrong clock, slots whose runs were pruned long ago can be found missed.
  const wasFoundAt = run.attempts === 0 ? (result?.finishedAt ?? 0) : 0;
  return slot.due < wasFoundAt - job.retention
    ? { reason: 'unvouched', cause: 'it was older than history.retention_days when it was recorded' }
    : undefined;
}
