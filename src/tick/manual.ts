import { secretsOf } from '../env/env.ts';
import { redact } from '../errors/redact.ts';
import { chosenJobs, findJob, type Job } from '../manifest/manifest.ts';
import { claimRecord, MANUAL } from '../plan/records.ts';
import { skipCauseOfManual } from '../plan/rules.ts';
import type { SkipCause } from '../record/reasons.ts';
import { asSkipped } from '../record/record.ts';
import { writeRefusal } from '../store/ledger.ts';
import { type Author, writeAudit } from '../store/tables/audit.ts';
import { callJob } from './call-job.ts';
import { type Dispatcher, stampAt } from './dispatcher.ts';
import { currentRules, type Pass, recordOptionsOf, withLane } from './lane.ts';

export interface ManualRun {
  names: string[];
  force: boolean;
  /** Who asks for it, and why. A preview has nobody. */
  by?: Pick<Author, 'user' | 'source'> & { note: string | null };
}

const STILL_RUNNING: SkipCause = {
  reason: 'already-running',
  cause: 'its last call is still in flight in another lane',
};

/** Runs jobs now, in manifest order, each behind its lane's lock. No cursor moves. */
export async function runManually(dispatcher: Dispatcher, run: ManualRun): Promise<void> {
  const queue = chosenJobs(dispatcher.settings(), run.names);
  while (queue[0] && !dispatcher.stop.aborted) {
    const { lane } = queue[0];
    const end = queue.findIndex((job) => job.lane !== lane);
    const jobs = queue.splice(0, end < 0 ? queue.length : end);
    await withLane(dispatcher, lane, 'a manual run', async (pass) => {
      for (const job of jobs)
        if (!dispatcher.stop.aborted) await runJob(pass, { ...findJob(pass.settings, job.name), lane }, run);
    });
  }
}

async function runJob(pass: Pass, job: Job, { force, by }: ManualRun): Promise<void> {
  const { dispatcher, journal, settings } = pass;
  const { clock, host } = dispatcher;
  const caller = await dispatcher.loadCaller(settings);
  const [rules, now] = [await currentRules(pass), clock.now()];
  const cause = skipCauseOfManual(job, rules, now, force);
  if (by) {
    const { note, ...who } = by;
    const after = {
      force,
      note: note && redact(note, secretsOf(settings.env)),
      skipped: cause?.reason ?? null,
    };
    const author = { ...who, host, now, timezone: settings.site.timezone };
    // It commits with the claim, so no call is made without it.
    journal.defer((tx) =>
      writeAudit(tx, author, { action: 'run', job_name: job.name, before: null, after }).then(() => []),
    );
  }
  const mayRetry = async () => !skipCauseOfManual(job, await currentRules(pass), clock.now(), force);
  if (!cause && (await callJob(pass, caller, { job, run: MANUAL, rules, mayRetry }))) return;
  const record = asSkipped(claimRecord(job, MANUAL, rules, stampAt(now, host)), cause ?? STILL_RUNNING);
  journal.defer(writeRefusal(record, recordOptionsOf(settings, now)));
}
