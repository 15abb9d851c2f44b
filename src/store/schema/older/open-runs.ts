/** The runs that were not over in formats 1 and 2: being called, to be sent again, or awaiting a receipt. */
import type { Reason } from '../../../record/reasons.ts';
import type { AwaitedReceipt, Run, RunState, RunWithResult } from '../../../record/run.ts';
import { DAY } from '../../../time/duration.ts';
import { type OldStore, ofFormat2, PENDING } from './old-store.ts';
import { type OldRecord, runOf } from './record.ts';

/** Of one job, by run id. */
export interface OpenRuns {
  /** The runs that are kept outside the history, which may be off or pruned. */
  recent: Map<string, Run>;
  /** What a run that is pending or running has in place of what its record says. */
  open: Map<string, Partial<Run>>;
  receipts: Map<string, AwaitedReceipt>;
}

interface Unsettled extends OldRecord {
  receipts: string;
  doubt: Reason | null;
  isRerun: boolean;
}

export async function addOpenRuns(old: OldStore, jobOf: (id: string) => OpenRuns): Promise<void> {
  const unsettled = await ofFormat2<{ job_name: string; superseded: number; data: string }>(
    old,
    'SELECT * FROM dispatch_unsettled WHERE claimed_at >= ? ORDER BY claimed_at',
    old.now - DAY,
  );
  const pending = await old.queries.all<{ state: string; deadline: number; data: string }>(
    `SELECT * FROM ${PENDING}`,
  );
  for (const { state, deadline, data } of pending) {
    const stored: OldRecord & { notBefore?: number | null } = JSON.parse(data);
    const run = runOf(stored);
    const job = jobOf(run.jobId);
    if (state === 'calling') {
      job.open.set(run.runId, running(run, deadline, Boolean(stored.details?.isRerun)));
      // Its record only says what is to count if the call is never heard of again.
      if (!job.recent.has(run.runId)) job.recent.set(run.runId, { ...run, result: undefined });
    } else {
      const retryAt = stored.notBefore ?? undefined;
      job.open.set(run.runId, retryAt === undefined ? { state: 'pending' } : { state: 'failed', retryAt });
      job.recent.set(run.runId, run);
    }
  }
  for (const { job_name, superseded, data } of unsettled) {
    const stored: Unsettled = JSON.parse(data);
    const run = { ...runOf(stored), jobId: job_name };
    const job = jobOf(job_name);
    const stateBefore = stateBeforeCall(run, stored.isRerun);
    job.receipts.set(run.runId, {
      receiptsId: stored.receipts,
      since: run.result.startedAt ?? old.now,
      attempt: run.attempts,
      // After a manual run, no tick was to send it again.
      stateBefore: superseded && stateBefore === 'pending' ? 'skipped' : stateBefore,
      doubt: stored.doubt ?? undefined,
      isRerun: stored.isRerun,
    });
    if (!job.recent.has(run.runId)) job.recent.set(run.runId, run);
  }
}

function running(run: RunWithResult, deadline: number, isRerun: boolean): Partial<Run> {
  const { trigger, host, shouldRun, startedAt = 0 } = run.result;
  const stateBefore = stateBeforeCall(run, isRerun);
  return {
    state: 'running',
    lane: run.lane,
    // The claim counted its attempt in advance.
    attempts: run.attempts - 1,
    claim: { id: run.runId, trigger, host, shouldRun, startedAt, deadline, stateBefore },
  };
}

function stateBeforeCall({ result }: RunWithResult, isRerun: boolean): RunState {
  if (result.trigger === 'schedule') return isRerun ? 'failed' : 'pending';
  return isRerun ? 'unknown' : 'missed';
}
