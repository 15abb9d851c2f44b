/** Which past slots a backfill calls, and why it leaves the others. */
import { whyClosed } from '../calendar/open-day.ts';
import type { Job } from '../manifest/manifest.ts';
import type { Upstream } from '../record/job-state.ts';
import { isUndelivered, type StoredRecord } from '../record/record.ts';
import type { Slot } from '../record/slot.ts';
import { slotsAfter } from '../schedule/slots.ts';
import { dateAt, formatInstant } from '../time/zone.ts';
import { hasSchedule } from './cursor.ts';
import { firstDueAfter, leadOf, slotOf } from './due.ts';
import { calendarOf, policyOf, type Rules } from './rules.ts';
import { findUnmet } from './upstream.ts';

/** Both ends are included. */
export interface Range {
  from: number;
  to: number;
}

/** One call: its slot, and the unclaimed slots that were due with it. */
export interface Turn {
  slot: Slot;
  others: Slot[];
}

/** What the store has on a slot. */
export interface Evidence {
  record: StoredRecord | undefined;
  isClaimed: boolean;
  isBeingCalled: boolean;
  /** When the job's manual runs that may have run began. */
  manualRuns: number[];
  upstream: Upstream | undefined;
}

export interface Left {
  reason:
    | 'closed'
    | 'merged'
    | 'running'
    | 'passed'
    | 'may-have-run'
    | 'manual-run'
    | 'unvouched'
    | 'upstream';
  cause: string;
}

/** What `--again` is given for. Over a range, it leaves what a backfill has passed, so that it can be resumed. */
export type Again = 'no' | 'one-slot' | 'range';

const CLOSED = ['holiday', 'weekend', 'off-day', 'calendar-unknown'];

/**
 * The calls of a range, oldest first. A slot that moves is in it by either of its times, and `recorded` has
 * the records of those around it, whose due times no longer follow the calendar.
 */
export function turnsIn(
  job: Job,
  { from, to }: Range,
  around: Range,
  recorded: StoredRecord[],
  rules: Rules,
  now: number,
): Turn[] {
  const records = new Map(recorded.map((record) => [record.slot?.at, record]));
  const byDue = new Map<number, Slot[]>();
  for (const at of slotsAfter(job, around.from - 1, around.to)) {
    const slot = records.get(at)?.slot ?? slotOf(job, at, rules);
    byDue.set(slot.due, [...(byDue.get(slot.due) ?? []), slot]);
  }
  const isInRange = (instant: number) => instant >= from && instant <= to;
  return [...byDue].flatMap(([due, together]) => {
    if (due > now || !(isInRange(due) || together.some(({ at }) => isInRange(at)))) return [];
    const unmerged = together.filter(({ at }) => records.get(at)?.reason !== 'merged');
    const slot = leadOf(unmerged) ?? leadOf(together);
    return slot ? [{ slot, others: unmerged.filter((each) => each !== slot) }] : [];
  });
}

/** What an operator types to make up these slots. */
export function backfillCommand(
  { name, timezone }: Pick<Job, 'name' | 'timezone'>,
  { from, to }: Range,
): string {
  return `dispatch backfill ${name} --from ${formatInstant(from, timezone)} --to ${formatInstant(to, timezone)}`;
}

/** Either why the slot is left, or whether the call may be its second. */
export function judgeBackfill(
  job: Job,
  slot: Slot,
  evidence: Evidence,
  again: Again,
  rules: Rules,
  now: number,
): Left | { isRerun: boolean } {
  const { record, isBeingCalled, upstream } = evidence;
  const date = dateAt(slotOf(job, slot.at, rules).due, job.timezone);
  const closure = whyClosed(policyOf(job, rules), calendarOf(job, rules), date);
  if (closure) return { reason: 'closed', cause: closure.cause };
  if (record?.reason === 'merged') return { reason: 'merged', cause: record.cause ?? '' };
  if (isBeingCalled) return { reason: 'running', cause: 'its call has no result yet' };

  const doubt = findDoubt(job, slot, evidence, rules, now);
  if (again === 'no') {
    const unmet = doubt ? undefined : findUnmet(job, slot, upstream, rules);
    return doubt ?? (unmet ? { reason: 'upstream', cause: unmet.cause } : { isRerun: false });
  }
  const isDone = again === 'range' && record?.trigger === 'backfill' && record.outcome === 'PASS';
  return isDone ? { reason: 'passed', cause: 'a backfill has passed it' } : { isRerun: doubt !== undefined };
}

/** Undefined when the slot provably has not run. */
function findDoubt(
  job: Job,
  slot: Slot,
  { record, isClaimed, manualRuns }: Evidence,
  rules: Rules,
  now: number,
): Left | undefined {
  if (record?.outcome === 'PASS') return { reason: 'passed', cause: 'it ran, and passed' };
  if (record && !isUndelivered(record)) {
    return {
      reason: 'may-have-run',
      cause: record.isRerun ? 'it was called before' : `it was called, and ended ${record.reason}`,
    };
  }
  // A skip that the planner made has no claim, so one beside it is from a call that has lost its record.
  const isPlanned = record?.outcome === 'SKIP' && record.cause !== null;
  if (isClaimed && (!record || isPlanned))
    return { reason: 'may-have-run', cause: 'it was claimed, and its result is not in the history' };

  const unvouched = (cause: string): Left => ({ reason: 'unvouched', cause });
  if (slot.due < now - rules.settings.history.retention)
    return unvouched('it is older than history.retention_days');
  if (!record) return unvouched('the history has no record of it');
  if (!hasSchedule(record, job)) return unvouched('its record is of another schedule');
  if (CLOSED.includes(record.reason)) return unvouched(`it was skipped as ${record.reason}`);

  const since = manualRuns.find((started) => started >= slot.due);
  if (since === undefined || since >= (firstDueAfter(job, slot.due, rules)?.due ?? Infinity))
    return undefined;
  return {
    reason: 'manual-run',
    cause: `a manual run at ${formatInstant(since, job.timezone)} may have stood in for it`,
  };
}
