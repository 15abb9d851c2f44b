/** Asks how runs ended that are in doubt, or that have started under `async`, and settles them. */
import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { type GuardError, guardUrlOf, isOfOtherJob, readReceipt } from '../call/guard-client.ts';
import { askLocation } from '../call/location.ts';
import { keyOf } from '../call/request.ts';
import { overdue } from '../call/run-state.ts';
import { type AwaitingRun, settled, settledByReply } from '../call/settlement.ts';
import { afterAsking, mayBeResent } from '../call/when-to-ask.ts';
import { secretsOf } from '../env/env.ts';
import { jobCommand } from '../errors/job-command.ts';
import { redact } from '../errors/redact.ts';
import { OTHER_JOB } from '../http/guard-wire.ts';
import { type Job, jobWithId, urlOf } from '../manifest/manifest.ts';
import { dueOf, type Run } from '../record/run.ts';
import { changeRun, type Write } from '../store/ledger.ts';
import { addEvent } from '../store/tables/events.ts';
import { SECOND } from '../time/duration.ts';
import { formatInstant } from '../time/zone.ts';
import { together } from './journal.ts';
import { currentRules, type Round, reportEvent, writeOptionsOf } from './lane.ts';

/** What a question about a run came to. */
interface Answer {
  /** The run as the answer leaves it, if that changes it. */
  after?: Run | undefined;
  /** Whether the API says that its handler is running. */
  isRunning?: boolean;
  /** Set when the guard said nothing at all. */
  silence?: 'unreachable' | 'cut-off' | undefined;
  /** Set when a guard gave no answer that can be relied on. */
  fault?: { url: string; message: string } | undefined;
}

const QUESTIONS_AT_ONCE = 8;
/** For all the questions together, since the lane's calls are waiting. */
const PATIENCE = 10 * SECOND;

/**
 * `jobs` are those that may be asked about. Gives the runs that are known to be running still. `isJustLost` says that
 * the runs' replies were lost in this very round.
 */
export async function settleRuns(
  round: Round,
  jobs: Job[],
  runs: AwaitingRun[],
  isJustLost = false,
): Promise<Run[]> {
  const { dispatcher, settings, lock, journal } = round;
  const asked = new Map(jobs.map((job) => [job.id, job]));
  const signal = AbortSignal.any([dispatcher.stop, lock.lost, AbortSignal.timeout(PATIENCE)]);
  setMaxListeners(0, signal);
  const answers = await pLimit(QUESTIONS_AT_ONCE).map(runs, (run) => {
    const job = asked.get(run.jobId);
    return job && !signal.aborted ? ask(round, job, run, signal) : undefined;
  });
  if (dispatcher.stop.aborted) return [];

  const running: Run[] = [];
  const faults = new Map<string, string>();
  for (const [index, run] of runs.entries()) {
    const answer = answers[index];
    const { after, isRunning, silence, fault } = answer ?? {};
    const { claim } = run;
    const now = dispatcher.clock.now();
    const job = asked.get(run.jobId);
    // The API may be back in a moment. No later job may then overtake a run whose request never arrived.
    if (job && (silence === 'unreachable' || (silence && isJustLost)) && mayBeResent(job, run, now))
      round.down.add(urlOf(job, settings.env.baseUrl).origin);
    // Nobody asks about the run of a job that has left the manifest, and its deadline comes all the same.
    const isOurs = asked.has(run.jobId) || !jobWithId(settings, run.jobId);
    const isOverdue = claim && isOurs && now > claim.deadline;
    const changed = after ?? (isOverdue ? overdue(run, claim) : job && answer && afterAsking(job, run, now));
    if (changed) journal.defer(together(replace(round, run, changed), alertIfAbandoned(run, changed, now)));
    if (isRunning || (claim && !changed)) running.push(run);
    if (fault && !faults.has(fault.url)) faults.set(fault.url, fault.message);
  }
  await journal.commit();
  for (const message of faults.values())
    await reportEvent(round, 'warning', redact(message, secretsOf(settings.env)));
  return running;
}

async function ask(round: Round, job: Job, run: AwaitingRun, signal: AbortSignal): Promise<Answer> {
  const { dispatcher, settings } = round;
  const { clock } = dispatcher;
  const { location } = run.receipt;
  if (!location && !job.guardPath) return run.claim ? {} : { after: { ...run, receipt: undefined } };

  const { exchange } = await dispatcher.loadCaller(settings);
  const transport = { exchange, signals: [signal] };
  const secrets = secretsOf(settings.env);
  if (location) {
    const reply = await askLocation(settings, { job, run, location }, transport);
    if (typeof reply === 'string') return { isRunning: reply === 'running' };
    return { after: settledByReply({ job, run, secrets, now: clock.now() }, reply) };
  }

  const key = keyOf(settings, job, run);
  const answer = await readReceipt(settings, job, key, transport).catch((error: GuardError) => error.result);
  const faultOf = (why: string | undefined) => ({
    url: guardUrlOf(settings, job),
    message: `Run ${run.runId} of ${job.name} is not settled: ${why}`,
  });
  if (!('state' in answer)) {
    if (answer.reason === 'unreachable') return { silence: 'unreachable' };
    return { fault: faultOf(answer.error), silence: answer.httpStatus === undefined ? 'cut-off' : undefined };
  }
  if (isOfOtherJob(settings, job, run, answer))
    return { fault: faultOf(OTHER_JOB), after: run.claim ? undefined : { ...run, receipt: undefined } };
  const { restore } = (await currentRules(round)).controls;
  const after = settled({ job, run, answer, restore, secrets, now: clock.now() });
  return { after, isRunning: answer.state === 'running' };
}

/** The run was alerted as a lost reply, and a later PASS may cover it. Either would hide that work may be half done. */
function alertIfAbandoned(before: AwaitingRun, after: Run, now: number): Write | undefined {
  const { jobId, jobName, runId, result, timezone } = after;
  if (before.state !== 'unknown' || before.result.reason === 'abandoned' || result?.reason !== 'abandoned')
    return undefined;
  const text = `was abandoned in its run of ${formatInstant(dueOf(after), timezone)}: ${result.error}`;
  const words = { name: jobName, text, at: now, runId, command: jobCommand('history', jobName) };
  const note = { event: 'notice', code: 'job-abandoned', jobId, words } as const;
  return (tx) => addEvent(tx, 'note', { note }, now).then(() => []);
}

/** Another process may have called or settled the run meanwhile: `hold`, or a round of the job's old lane. */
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
