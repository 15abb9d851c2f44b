/** Preconditions. Each commits with the changes after it, and refuses them if the operator has not seen the latest. */
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Policy } from '../calendar/open-day.ts';
import { WEEKDAYS } from '../calendar/weekdays.ts';
import { ExpectedError } from '../errors/expected.ts';
import type { Job } from '../manifest/manifest.ts';
import { overridden } from '../plan/rules.ts';
import { type JobProblems, openFailures } from '../record/problem.ts';
import type { Run } from '../record/run.ts';
import type { Slot } from '../record/slot.ts';
import { firesAtMostDaily } from '../schedule/cadence.ts';
import type { Change } from '../store/tables/audit.ts';
import { readPauses, readPolicies } from '../store/tables/controls.ts';
import { readProblems } from '../store/tables/problems.ts';
import { findRun } from '../store/tables/runs.ts';
import { formatInstant } from '../time/zone.ts';
import { pauseOf, type Subject } from './pauses.ts';

export class ChangedError extends ExpectedError {
  constructor(change: string) {
    super(`Nothing was done, since ${change}. Look again, and then decide.`);
  }
}

/** `seen` is the id of the pause, or null for none. */
export function ifPause(job: Subject, seen: number | null | undefined): Change {
  return async (tx, { now, timezone }) => {
    if (seen === undefined) return [];
    const pause = pauseOf(await readPauses(tx), job, now);
    if ((pause?.id ?? null) === seen) return [];
    const name = job?.name ?? 'every job';
    if (!pause) throw new ChangedError(`the pause of ${name} has ended meanwhile`);
    const until = pause.until === null ? 'resumed' : formatInstant(pause.until, timezone);
    const note = pause.note ? `: ${pause.note}` : '';
    throw new ChangedError(`${name} was paused meanwhile by ${pause.by} until ${until}${note}`);
  };
}

export function ifPolicy(job: Job, seen: Policy | undefined): Change {
  return async (tx) => {
    if (!seen) return [];
    const policy = overridden(job, (await readPolicies(tx)).get(job.id));
    if (isDeepStrictEqual(policy, overridden(job, { mode: seen.mode, days: seen.days ?? [...WEEKDAYS] })))
      return [];
    const days = policy.days ? `, on ${policy.days.join(' ')}` : '';
    throw new ChangedError(
      `the policy of ${job.name} was changed meanwhile, to the mode ${policy.mode}${days}`,
    );
  };
}

/** Of one slot, or else of all that the job has open. What is no longer open cannot be acknowledged by mistake. */
export function ifOpen(job: Job, slot: Slot | undefined, seen: string | undefined): Change {
  return async (tx, { now }) => {
    if (seen === undefined) return [];
    if (slot) {
      const run = await findRun(tx, job.id, slot.at);
      if (run?.problem?.status !== 'open' || versionOfRun(run) === seen) return [];
      throw new ChangedError(
        `that slot was called meanwhile, and is now ${run.state} (${run.result?.reason})`,
      );
    }
    const problems = (await readProblems(tx, now, job.id)).get(job.id);
    const isOpen = openFailures(problems) ?? problems?.missed;
    if (!isOpen || versionOfProblems(job, problems) === seen) return [];
    throw new ChangedError(`the open slots of ${job.name} have changed meanwhile`);
  };
}

export function versionOfRun({ state, attempts, result }: Run): string {
  return hashOf([state, attempts, result?.reason]);
}

/** A frequent job fails again before anyone has typed a note, so of such a job only another cause counts as a change. */
export function versionOfProblems(job: Job, problems: JobProblems | undefined): string {
  const failures = openFailures(problems);
  const missed = problems?.missed;
  const causes = [failures, missed].map((each) => [each?.last.result?.reason, each?.last.result?.errorCode]);
  const slots = [
    failures?.openSlots,
    failures?.last.runId,
    failures?.last.attempts,
    missed?.count,
    missed?.to,
  ];
  return hashOf(firesAtMostDaily(job.schedule) ? [causes, slots] : causes);
}

function hashOf(facts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(facts)).digest('hex').slice(0, 16);
}
