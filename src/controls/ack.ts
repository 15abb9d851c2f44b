/** With `ack`, an operator says that a failed or missed slot is known, and needs no more attention. */
import { InputError } from '../errors/expected.ts';
import type { Job } from '../manifest/manifest.ts';
import { openFailures } from '../record/problem.ts';
import type { Ack, Run, RunOfSlot } from '../record/run.ts';
import type { Slot } from '../record/slot.ts';
import { takeSlot } from '../record/span.ts';
import { changeRun, writeJob } from '../store/ledger.ts';
import type { Change } from '../store/tables/audit.ts';
import { readJob } from '../store/tables/jobs.ts';
import { readOpenProblems, readProblems } from '../store/tables/problems.ts';
import { findRun } from '../store/tables/runs.ts';
import { newId } from '../tick/dispatcher.ts';
import { formatInstant } from '../time/zone.ts';

/** Clears all of the job's open slots. It changes nothing when there is none. */
export function acknowledge({ id, name }: Job, note: string | null): Change {
  return async (tx, { user, now }) => {
    const problems = (await readProblems(tx, now, id)).get(id);
    const failed = openFailures(problems)?.last;
    const missed = problems?.missed?.last;
    if (!failed && !missed) return [];

    const change = (run: Run) => run.problem && acknowledged(run, { by: user, at: now, note });
    const options = { now, history: false, alerts: false };
    for (const run of await readOpenProblems(tx, id)) await changeRun(run, change, options)(tx);
    const before = { failed_run_id: failed?.runId ?? null, missed_run_id: missed?.runId ?? null };
    return [{ action: 'ack', job_name: name, before, after: { job_name: name, by: user, note } }];
  };
}

/** Clears one slot. If it is still to run it runs, and is no problem if it is lost. It changes nothing for one that passed. */
export function acknowledgeSlot(job: Job, slot: Slot, note: string | null, history: boolean): Change {
  return async (tx, { user, now }) => {
    const ack = { by: user, at: now, note, isForSlot: true };
    // The job's row comes first, so that the write is dropped if the run has changed since.
    const stored = await readJob(tx, job.id);
    const run = await findRun(tx, job.id, slot.at);
    if (run?.state === 'passed' || (run?.ack && run.problem?.status !== 'open')) return [];
    const { cursor } = stored;
    if (!cursor)
      throw new InputError(
        `No tick has read ${job.name} yet, so it has no slots. Try again after the next tick.`,
        'slot',
      );

    const change = run
      ? { stored, changes: changesFor(run, slot, ack) }
      : {
          stored,
          changes: [],
          cursor: { ...cursor, acks: [...(cursor.acks ?? []), { slot: slot.at, ack }] },
        };
    const isWritten = await writeJob(change, { now, history, alerts: false })(tx);
    if (!isWritten) throw new InputError(`A tick is writing ${job.name}. Nothing was changed; try again.`);
    const after = { job_name: job.name, by: user, note, slot: formatInstant(slot.at, job.timezone) };
    return [{ action: 'ack', job_name: job.name, before: { state: run?.state ?? null }, after }];
  };
}

function changesFor(span: RunOfSlot, slot: Slot, ack: Omit<Ack, 'reason'>) {
  const { taken, rest } = takeSlot(span, slot, newId);
  return [acknowledged(taken, ack), ...rest].map((after) => ({ before: span, after }));
}

function acknowledged(run: Run, ack: Omit<Ack, 'reason'>): Run {
  const problem = run.problem && { ...run.problem, status: 'acknowledged' as const };
  return { ...run, problem, ack: { ...ack, reason: run.result?.reason } };
}
