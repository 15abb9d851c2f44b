/** Gives each slot that has fallen due its run: `pending`, unless a rule skips it. */
import type { Cursor } from '../record/cursor.ts';
import type { RunOfSlot } from '../record/run.ts';
import { jobUnder } from './due.ts';
import { type Evaluated, evaluate } from './evaluate.ts';
import { forgotten, givenUp, pendingRun, unwanted } from './runs.ts';
import type { Situation, Stamp } from './situation.ts';
import { cursorPast } from './spans.ts';
import type { Start } from './start.ts';

export interface Admitted {
  cursor: Cursor;
  /** The new runs. */
  runs: RunOfSlot[];
}

/** After an edit, the old schedule's slots come first, as far as they were due before it. */
export function admit(situation: Situation, { cursor, edit }: Start, stamp: Stamp): Admitted {
  const { job, state, rules, now } = situation;
  if (!cursor.isEnabled) return { cursor, runs: [] };
  if (!edit) return admitUpTo(situation, cursor, now, stamp);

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
  const edges = [endOfRestore, ...holds.flatMap((hold) => [hold.from, hold.until])];
  const admitted: Admitted = { cursor: from, runs: [] };
  for (const span of evaluate(situation, from, dueBy, edges)) {
    admitted.cursor = cursorPast(admitted.cursor, span, now);
    if (!span.hasRun) admitted.runs.push(runOf(span, situation, stamp));
  }
  return admitted;
}

function runOf(span: Evaluated, { rules }: Situation, stamp: Stamp): RunOfSlot {
  const { job, last, skip, isWanted } = span;
  const run = pendingRun(span, rules, stamp);
  if (skip && !isWanted) return unwanted(run, job, skip, stamp);
  const byTheRules = skip ? givenUp(run, 'skipped', skip, stamp) : run;
  return last.due <= (rules.controls.restore?.until ?? 0) ? forgotten(byTheRules, stamp) : byTheRules;
}
