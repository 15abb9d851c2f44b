import type { Policy } from '../calendar/open-day.ts';
import { RULES } from '../plan/rules.ts';
import type { PlannedRecord } from '../record/json.ts';
import { describeMove } from '../record/moved.ts';
import { floorTo, formatWholeDuration, MINUTE, SECOND } from '../time/duration.ts';

const USUAL_STATES = { PASS: 'passed', SKIP: 'skipped', FAIL: 'failed' } as const;

/** An ISO time as a table shows it, in the zone that it was written in. */
export function shortTime(iso: string | null | undefined): string | null {
  return iso ? iso.slice(0, 19).replace('T', ' ') : null;
}

export function describePolicy({ mode, days }: Policy): string {
  return days ? `${mode} (${days.join(',')})` : mode;
}

export function recordLine(record: PlannedRecord): string {
  const { due_at, outcome, job_name, reason } = record;
  return [
    shortTime(due_at) ?? 'manual',
    outcome,
    job_name,
    reason,
    [noteOnState(record), kindOfManualRun(record), detailOf(record)].filter(Boolean).join(', '),
  ]
    .filter(Boolean)
    .join('  ');
}

/** The run's state, where its outcome does not tell it. A SKIP may be `missed`, and a FAIL `unknown` or `pending`. */
export function noteOnState({ outcome, state }: PlannedRecord): string | undefined {
  if (outcome === 'RUN' || state === USUAL_STATES[outcome]) return undefined;
  return state === 'unknown' ? 'unknown whether it ran' : state;
}

/** `--job` says whether its call was for a slot, or how to make a call that a rule has stopped. */
function kindOfManualRun({
  trigger,
  scheduled_at,
  outcome,
  reason,
  params,
}: PlannedRecord): string | undefined {
  if (trigger !== 'manual') return undefined;
  if (isLiftedByForce(reason)) return 'add --force to call it anyway';
  if (params) return undefined;
  if (scheduled_at) return 'a call for that slot';
  return outcome === 'SKIP' ? undefined : 'an extra run';
}

/** `disabled` is left out, since it may be the dispatcher's own switch, which nothing overrides. */
function isLiftedByForce(reason: PlannedRecord['reason']): boolean {
  return (
    reason !== 'disabled' &&
    RULES.some((rule) => rule.forceable && rule.reasons.some((each) => each === reason))
  );
}

export function detailOf(record: PlannedRecord): string {
  const { slots, first_scheduled_at, attempts, duration_ms, error_code, error } = record;
  const parts = [
    record.params && `an extra run with ${describeValues(record.params)}`,
    describeMove(record),
    record.projected && 'projected',
    (slots ?? 0) > 1 && `${slots} slots since ${shortTime(first_scheduled_at)}`,
    duration_ms !== null && describeDuration(duration_ms),
    attempts > 1 && `${attempts} attempts`,
    record.settled_by && 'settled by receipt',
    error_code,
    error,
    record.error_message && `the handler said ${JSON.stringify(record.error_message)}`,
    record.result && describeValues(record.result),
    describePeriod(record),
  ];
  return parts.filter(Boolean).join(', ');
}

function describeDuration(ms: number): string {
  return ms < 10 * MINUTE ? `${ms} ms` : formatWholeDuration(floorTo(ms, SECOND));
}

/** As in `processed=120 failed=0`. */
export function describeValues(values: Record<string, string | number>): string {
  return Object.entries(values)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .join(' ');
}

export function describePeriod(times: {
  period_start: string | null;
  period_end: string | null;
}): string | null {
  return times.period_start && `covers ${shortTime(times.period_start)} to ${shortTime(times.period_end)}`;
}
