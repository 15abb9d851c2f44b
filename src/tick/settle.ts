/** Asks for the receipts of a lane's calls that ended in doubt, and continues their records. */
import { type GuardError, guardUrlOf, readReceipt } from '../call/guard-client.ts';
import { ABANDONED, judgeReceipt } from '../call/guard-judge.ts';
import { failure, fieldsOf, type Result } from '../call/result.ts';
import { secretsOf } from '../env/env.ts';
import { redact } from '../errors/redact.ts';
import type { Receipt } from '../http/guard-wire.ts';
import type { Job } from '../manifest/manifest.ts';
import { hasSchedule } from '../plan/cursor.ts';
import { firstDueAfter } from '../plan/due.ts';
import { NEW_JOB } from '../record/job-state.ts';
import { isInDoubt, type Unsettled } from '../record/unsettled.ts';
import type { Ending, Write } from '../store/ledger.ts';
import { leaving, writeSettlement } from '../store/settlement.ts';
import { readStates } from '../store/tables/cursors.ts';
import { unsettledSince } from '../store/tables/unsettled.ts';
import { DAY, MINUTE } from '../time/duration.ts';
import { currentRules, type Pass, recordOptionsOf, reportEvent } from './lane.ts';

/** How long the twin of a request that was turned away may be on its way. */
const TWIN_LIFE = 5 * MINUTE;

const SETTLED: Ending = { kind: 'settled' };

const NEVER_STARTED: Result = {
  ...failure('unreachable', 'the guard has no receipt of it, so its handler never started'),
  errorCode: 'NO_RECEIPT',
  settledBy: 'receipt',
};

export async function settleCalls(pass: Pass, jobs: Job[]): Promise<void> {
  const { dispatcher, settings, lock, journal } = pass;
  const silent = new Set<string>();
  for (const asked of await unsettledSince(lock.sql, dispatcher.clock.now() - DAY)) {
    const job = jobs.find(({ id }) => id === asked.record.jobId);
    if (!job || dispatcher.stop.aborted) continue;
    const url = guardUrlOf(settings, job);
    if (silent.has(url)) continue;

    const { exchange } = await dispatcher.loadCaller(settings);
    const asking = { exchange, signals: [dispatcher.stop, lock.lost] };
    const answer = await readReceipt(settings, job, asked.key, asking).catch(
      (error: GuardError) => error.result,
    );
    if ('state' in answer) {
      const write = await writeFor(pass, job, asked, answer);
      if (write) await journal.commit(write);
      continue;
    }
    // The lane's calls are waiting.
    if (answer.status === undefined) silent.add(url);
    if (answer.reason === 'unreachable' || dispatcher.stop.aborted) continue;
    const message = `Run ${asked.record.runId} of ${job.name} is not settled: ${answer.error}`;
    await reportEvent(pass, 'warning', redact(message, secretsOf(settings.env)));
  }
}

/** Undefined when the answer changes nothing. */
async function writeFor(
  pass: Pass,
  job: Job,
  asked: Unsettled,
  answer: Receipt & { receipts: string | null },
): Promise<Write | undefined> {
  const { record, key, doubt, isRerun } = asked;
  const now = pass.dispatcher.clock.now();
  const started = record.startedAt ?? now;
  const settle = (
    result: Result,
    ending: Ending,
    rest?: Partial<Unsettled>,
    finishedAt = record.finishedAt,
  ) => {
    // Under today's name, which is the one that a job with `after` waits for.
    const settled = {
      ...record,
      jobName: job.name,
      ...fieldsOf(result, secretsOf(pass.settings.env)),
      finishedAt,
    };
    const write = writeSettlement(asked, settled, ending, recordOptionsOf(pass.settings, now));
    return leaving(write, key, rest && { ...asked, ...rest, record: settled });
  };

  if (answer.state === 'abandoned') return settle({ ...ABANDONED, settledBy: 'receipt' }, SETTLED);
  if (answer.state === 'running') {
    if (isInDoubt(record)) return undefined;
    // A request has arrived after all, so the record must stop saying that none did.
    const reason = doubt ?? 'connection-lost';
    const error = 'its request arrived late, and was running when last asked about';
    return settle({ outcome: 'FAIL', reason, error }, SETTLED, { doubt: reason });
  }
  if (answer.state !== 'none') {
    const ended = Date.parse(answer.finished_at);
    // One that is older than a rerun is of the run before.
    if (!isRerun || ended >= started)
      return settle(judgeReceipt(job, answer), SETTLED, undefined, Math.min(Math.max(ended, started), now));
  }

  if (!doubt && now - started > TWIN_LIFE) return leaving(async () => [], key, undefined);
  if (answer.receipts !== asked.receipts || !isInDoubt(record)) return undefined;
  const ending = await endingOfUnstarted(pass, job, asked);
  // It is still asked about, since the request may yet arrive.
  return ending && settle(NEVER_STARTED, ending, {});
}

/**
 * One slot of a job can be owed: its latest, or under `run-all` each in turn. The planner then judges it as any
 * other that is. Undefined when its turn has not come.
 */
async function endingOfUnstarted(pass: Pass, job: Job, asked: Unsettled): Promise<Ending | undefined> {
  const { trigger, slot, startedAt } = asked.record;
  const { cursor, owed } =
    (await readStates(pass.lock.sql, pass.dispatcher.clock.now())).get(job.id) ?? NEW_JOB;
  if (!slot || asked.isSuperseded || !cursor?.enabled) return { kind: 'not-run' };
  // A backfill makes no slot owed, though it may have taken over one that was.
  if (trigger === 'backfill') return { kind: asked.isRerun ? 'not-run' : 'missed' };
  if (owed) return job.runsAll ? undefined : { kind: 'missed' };
  const next = firstDueAfter(job, slot.due, await currentRules(pass));
  const isOvertaken = !job.runsAll && next !== undefined && next.due <= cursor.at;
  if (isOvertaken || !hasSchedule(asked.record, job)) return { kind: 'missed' };
  return { kind: 'owed', notBefore: asked.isRerun ? startedAt : null };
}
