/** Gives each slot that has fallen due its run: `pending`, unless a rule skips it. */
import type { Cursor } from '../record/cursor.ts';
import type { SkipCause } from '../record/reasons.ts';
import type { RunOfSlot } from '../record/run.ts';
import { takeSlot } from '../record/span.ts';
import { isRare } from '../schedule/cadence.ts';
import { jobUnder } from './due.ts';
import { type Evaluated, evaluate } from './evaluate.ts';
import { isStoppedByName, type Rules } from './rules.ts';
import { forgotten, givenUp, pendingRun, unwanted } from './runs.ts';
import type { Situation, Stamp } from './situation.ts';
import { cursorPast } from './spans.ts';
import type { Start } from './start.ts';

export interface Admitted {
  cursor: Cursor;
  /** The new runs. */
  runs: RunOfSlot[];
}

const MAX_RECEIPTS_PER_DAY = 100;

const SEEN_TOO_LATE: SkipCause = { reason: 'misfire', cause: 'no tick had read this job before its time' };

/** After an edit, the old schedule's slots come first, as far as they were due before it. */
export function admit(situation: Situation, { cursor, edit }: Start, stamp: Stamp): Admitted {
  const { job, state, rules, now } = situation;
  if (!cursor.isEnabled) return { cursor, runs: [] };
  if (!edit?.old.isEnabled) return admitUpTo(situation, cursor, now, stamp);

  const old = admitUpTo({ ...situation, job: jobUnder(job, edit.old) }, edit.old, edit.at - 1, stamp).runs;
  const withOld = (runs: RunOfSlot[]) => ({
    ...situation,
    state: { ...state, runs: [...state.runs, ...runs] },
  });
  // Either schedule's slot may have run in the time that a restored store has forgotten, so neither supersedes the other.
  const forgottenUpTo = Math.min(now, rules.controls.restore?.until ?? 0);
  const oldAsUnwanted = old.map((run) => ({ ...run, isWanted: false }));
  const forgottenNew = admitUpTo(withOld(oldAsUnwanted), cursor, forgottenUpTo, stamp);
  const rest = admitUpTo(withOld(old), forgottenNew.cursor, now, stamp);
  return { cursor: rest.cursor, runs: [...old, ...forgottenNew.runs, ...rest.runs] };
}

function admitUpTo(situation: Situation, from: Cursor, dueBy: number, stamp: Stamp): Admitted {
  const { rules, holds = [], now } = situation;
  const endOfRestore = (rules.controls.restore?.until ?? 0) + 1;
  const acks = situation.state.cursor?.acks ?? [];
  const edges = [
    endOfRestore,
    ...holds.flatMap((hold) => [hold.from, hold.until]),
    ...acks.flatMap(({ slot }) => [slot, slot + 1]),
  ];
  const admitted: Admitted = { cursor: from, runs: [] };
  for (const span of evaluate(situation, from, dueBy, edges)) {
    admitted.cursor = cursorPast(admitted.cursor, span, now);
    if (!span.hasRun) admitted.runs.push(...runsOf(span, from, situation, stamp));
  }
  return admitted;
}

function runsOf(span: Evaluated, cursor: Cursor, { rules, state }: Situation, stamp: Stamp): RunOfSlot[] {
  const { job, last, skip, isWanted } = span;
  const ack = state.cursor?.acks?.find(({ slot }) => slot === last.at)?.ack;
  const run = { ...pendingRun(span, rules, stamp), ack: ack && { ...ack, reason: undefined } };
  if (skip && !isWanted) return [unwanted(run, job, skip, stamp)];
  const byTheRules = givenUpIfStopped(run, span, cursor, rules, stamp);
  if (last.due > (rules.controls.restore?.until ?? 0)) return [byTheRules];
  const pieces = job.guardPath ? withLastSlotsAlone(byTheRules, stamp) : [byTheRules];
  return pieces.map((piece) => forgotten(piece, stamp));
}

function givenUpIfStopped(
  run: RunOfSlot,
  span: Evaluated,
  cursor: Cursor,
  rules: Rules,
  stamp: Stamp,
): RunOfSlot {
  const { skip } = span;
  if (skip) return givenUp(run, isLostTo(skip, span, rules) ? 'missed' : 'skipped', skip, stamp);
  // Whatever called the job before it was added may have served that slot.
  return isSeenTooLate(span, cursor) ? givenUp(run, 'missed', SEEN_TOO_LATE, stamp) : run;
}

/** A job that fires once can be added after its time. An edit of a calendar or a roll can move a slot to before that. */
function isSeenTooLate({ job, last, isKept }: Evaluated, { enabledAt, startsAt }: Cursor): boolean {
  return isKept ? job.schedule.kind === 'once' : last.due < Math.min(enabledAt, startsAt);
}

/** A rare job's slot counts as missed, and not as skipped, unless a pause or a blackout of that very job stopped it. */
function isLostTo({ reason }: SkipCause, { job, last }: Evaluated, rules: Rules): boolean {
  return reason !== 'destructive-disabled' && isRare(job) && !isStoppedByName(job, last.due, rules);
}

/** A receipt is asked for by slot, so each of the span's last slots becomes a run of its own. */
function withLastSlotsAlone(span: RunOfSlot, stamp: Stamp): RunOfSlot[] {
  const pieces: RunOfSlot[] = [];
  let rest: RunOfSlot | undefined = span;
  while (rest && pieces.length < MAX_RECEIPTS_PER_DAY) {
    const split = takeSlot(rest, rest.slot, stamp.newId);
    pieces.unshift(split.taken);
    rest = split.rest[0];
  }
  return rest ? [rest, ...pieces] : pieces;
}
