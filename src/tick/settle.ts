/** Asks for the receipts of a lane's calls that ended in doubt, and settles their runs. */
import { isDeepStrictEqual } from 'node:util';
import { type GuardError, guardUrlOf, readReceipt } from '../call/guard-client.ts';
import { keyOf } from '../call/request.ts';
import { settled } from '../call/settlement.ts';
import { secretsOf } from '../env/env.ts';
import { redact } from '../errors/redact.ts';
import type { Job } from '../manifest/manifest.ts';
import { hasResult, type Run } from '../record/run.ts';
import { changeRun, type Write } from '../store/ledger.ts';
import { DAY } from '../time/duration.ts';
import { currentRules, type Round, reportEvent, writeOptionsOf } from './lane.ts';

const ASKED_FOR = DAY;

export async function settleRuns(round: Round, jobs: Job[], runs: Run[]): Promise<void> {
  const { dispatcher, settings, lock, journal } = round;
  const { clock, stop } = dispatcher;
  const secrets = secretsOf(settings.env);
  const { restore } = (await currentRules(round)).controls;
  const silentGuards = new Set<string>();
  for (const run of runs.filter(hasResult)) {
    const { receipt } = run;
    const job = jobs.find(({ id }) => id === run.jobId);
    if (!job || !receipt || stop.aborted) continue;
    if (!job.guardPath || clock.now() - receipt.since > ASKED_FOR) {
      journal.defer(replace(round, run, { ...run, receipt: undefined }));
      continue;
    }
    const url = guardUrlOf(settings, job);
    if (silentGuards.has(url)) continue;

    const { exchange } = await dispatcher.loadCaller(settings);
    const asking = { exchange, signals: [stop, lock.lost] };
    const key = keyOf(settings, job, run);
    const answer = await readReceipt(settings, job, key, asking).catch((error: GuardError) => error.result);
    if ('state' in answer) {
      const after = settled({ job, run: { ...run, receipt }, answer, restore, secrets, now: clock.now() });
      if (after) await journal.commit(replace(round, run, after));
      continue;
    }
    // The lane's calls are waiting.
    if (answer.status === undefined) silentGuards.add(url);
    if (answer.reason === 'unreachable' || stop.aborted) continue;
    const message = `Run ${run.runId} of ${job.name} is not settled: ${answer.error}`;
    await reportEvent(round, 'warning', redact(message, secrets));
  }
  await journal.commit();
}

/** After an edit, a round of the job's old lane may have called or settled the run meanwhile. */
function replace(round: Round, asked: Run, after: Run): Write {
  const change = (stored: Run): Run | undefined => {
    const { state, receipt, result, problem, hasFailed, ack } = stored;
    if (state !== asked.state || !isDeepStrictEqual(receipt, asked.receipt)) return undefined;
    return {
      ...after,
      result: after.result === asked.result ? result : after.result,
      problem,
      hasFailed,
      ack,
    };
  };
  return changeRun(asked, change, writeOptionsOf(round));
}
