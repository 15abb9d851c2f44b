import { chosenJobs, findJob, type Job } from '../config/manifest.ts';
import { firstSkipCause, RULES, type Rules, type SkipCause } from '../plan/rules.ts';
import { asSkipped, type StoredRecord } from '../record/record.ts';
import { writeClaim, writeRefusal } from '../store/ledger.ts';
import { callAndRecord, claimFor } from './call-job.ts';
import type { Dispatcher } from './dispatcher.ts';
import { currentRules, type Pass, recordOptionsOf, withLane } from './lane.ts';

export interface ManualRun {
  names: string[];
  force: boolean;
}

const STILL_RUNNING: SkipCause = {
  reason: 'already-running',
  cause: 'its last call is still in flight in another lane',
};

/** Runs jobs now, in manifest order, each behind its lane's lock. No cursor moves. */
export async function runManually(dispatcher: Dispatcher, { names, force }: ManualRun): Promise<void> {
  const queue = chosenJobs(dispatcher.settings(), names);
  while (queue[0] && !dispatcher.stop.aborted) {
    const { lane } = queue[0];
    const end = queue.findIndex((job) => job.lane !== lane);
    const jobs = queue.splice(0, end < 0 ? queue.length : end);
    await withLane(dispatcher, lane, 'a manual run', async (pass) => {
      for (const job of jobs)
        if (!dispatcher.stop.aborted)
          await runJob(pass, { ...findJob(pass.settings, job.name), lane }, force);
    });
  }
}

export function skipCauseOfManual(
  job: Job,
  rules: Rules,
  now: number,
  force: boolean,
): SkipCause | undefined {
  const binding = RULES.filter((rule) => !(force && rule.forceable));
  return firstSkipCause({ job, slot: now, moment: now, trigger: 'manual' }, rules, binding);
}

export function refused(stored: StoredRecord, { reason, cause }: SkipCause): StoredRecord {
  return { ...stored, record: asSkipped(stored.record, reason), cause };
}

async function runJob(pass: Pass, job: Job, force: boolean): Promise<void> {
  const { dispatcher, lock, journal, settings } = pass;
  const caller = await dispatcher.loadCaller(settings);
  const rules = await currentRules(pass);
  const options = recordOptionsOf(settings, dispatcher.clock.now());
  const claim = claimFor(pass, job, null, rules);
  const stop = skipCauseOfManual(job, rules, options.now, force);
  lock.lost.throwIfAborted();

  if (!stop && (await journal.commit(writeClaim(claim)))) {
    const mayRetry = async () =>
      !skipCauseOfManual(job, await currentRules(pass), dispatcher.clock.now(), force);
    return callAndRecord(pass, caller, { job, claim, mayRetry });
  }
  journal.defer(writeRefusal(refused(claim.stored, stop ?? STILL_RUNNING), options));
}
