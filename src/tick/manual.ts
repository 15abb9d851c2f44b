/** `--job`: runs jobs now, in manifest order, each behind its lane's lock. */
import { secretsOf } from '../env/env.ts';
import { redact } from '../errors/redact.ts';
import { chosenJobs, findJob, type Job } from '../manifest/manifest.ts';
import { type Chosen, chooseForManualRun, needsConfirmation } from '../plan/by-hand.ts';
import { type Rules, skipCauseOfManual } from '../plan/rules.ts';
import { extraRun, givenUp } from '../plan/runs.ts';
import type { Stamp } from '../plan/situation.ts';
import type { SkipCause, SkipReason } from '../record/reasons.ts';
import { hasSlot, type Params, type Run } from '../record/run.ts';
import type { Queries } from '../store/engine/sql.ts';
import { type Write, writeJob } from '../store/ledger.ts';
import { type Author, writeAudit } from '../store/tables/audit.ts';
import { readJob } from '../store/tables/jobs.ts';
import { findLastWanted, readRun } from '../store/tables/runs.ts';
import { callJob } from './call-job.ts';
import { type Dispatcher, stampOf } from './dispatcher.ts';
import { currentRules, type Round, withLane, writeOptionsOf } from './lane.ts';
import { runWithParams } from './params-run.ts';
import { withPeriod } from './read-period.ts';
import { readSituation, type StoredSituation, withRuns, withUpstream } from './read-state.ts';
import { recover } from './recover.ts';
import { mindingRestores } from './restore.ts';

export interface ManualRun {
  names: string[];
  force: boolean;
  /** Values in place of the jobs' defaults. With them, each call is an extra run. */
  params?: Params | undefined;
  /** Who asks for it, and why. A preview has nobody. */
  by?: Pick<Author, 'user' | 'source'> & { note: string | null };
  /** Set when a person was asked: by job name, the slot that they agreed to, or null for an extra run. */
  confirmed?: Map<string, number | null>;
}

export interface ManualPlan extends Chosen {
  situation: StoredSituation;
}

const STILL_RUNNING: SkipCause = {
  reason: 'already-running',
  cause: 'its last call has not ended',
};
const NOT_CONFIRMED: SkipCause = {
  reason: 'already-running',
  cause: 'its slot changed while this command waited for the lane; look at `dispatch history`, and ask again',
};

export function runManually(dispatcher: Dispatcher, request: ManualRun): Promise<void> {
  return mindingRestores(dispatcher, async () => {
    const queue = chosenJobs(dispatcher.settings(), request.names);
    while (queue[0] && !dispatcher.stop.aborted) {
      const { lane } = queue[0];
      const end = queue.findIndex((job) => job.lane !== lane);
      const ofLane = queue.splice(0, end < 0 ? queue.length : end);
      await withLane(dispatcher, lane, 'a manual run', async (round) => {
        const jobs = ofLane.map(({ name }) => ({ ...findJob(round.settings, name), lane }));
        const before = await Promise.all(
          jobs.map(({ id }) => findLastWanted(round.lock.sql, id, dispatcher.clock.now())),
        );
        await recover(round, jobs);
        for (const [index, job] of jobs.entries()) {
          if (dispatcher.stop.aborted) break;
          if (!request.params && (await hasJustPassed(round, before[index])))
            round.journal.defer(auditOf(round, job, request, 'already-passed', undefined));
          else await runJob(round, job, request);
        }
      });
    }
  });
}

/** The person asked for a slot that had not passed. Its receipt says that it has, so a call would be a second run. */
async function hasJustPassed({ lock }: Round, before: Run | undefined): Promise<boolean> {
  if (!before?.receipt || before.ack || before.state === 'passed') return false;
  return (await readRun(lock.sql, before.runId))?.state === 'passed';
}

/** Which run a call of the job would now be for. */
export async function planManualRun(
  queries: Queries,
  rules: Rules,
  job: Job,
  stamp: Stamp,
  params?: Params,
): Promise<ManualPlan> {
  const recent = await readSituation(queries, rules, job, stamp.at);
  const situation = await withUpstream(
    queries,
    withRuns(recent, [await findLastWanted(queries, job.id, stamp.at)]),
  );
  if (params)
    return { situation, run: runWithParams(job, params, rules, stamp), stored: undefined, rest: [] };
  const { run, stored, rest, current } = chooseForManualRun(situation, stamp);
  const withItsPeriod = hasSlot(run) ? await withPeriod(queries, current, run) : run;
  return { situation, run: withItsPeriod, stored, rest };
}

/** Why the call is not made, if it is not. */
export function refusalOf(
  { situation, run }: ManualPlan,
  { force, confirmed }: ManualRun,
): SkipCause | undefined {
  const { job, rules, now, running } = situation;
  const isAsked = confirmed && (confirmed.has(job.name) || needsConfirmation(job, run, now));
  const isUnconfirmed = isAsked && confirmed.get(job.name) !== (run.slot?.at ?? null);
  return (
    skipCauseOfManual(job, rules, now, force) ??
    (running && STILL_RUNNING) ??
    (isUnconfirmed ? NOT_CONFIRMED : undefined)
  );
}

async function runJob(round: Round, job: Job, request: ManualRun): Promise<void> {
  const { dispatcher, journal, lock, settings } = round;
  const caller = await dispatcher.loadCaller(settings);
  const rules = await currentRules(round);
  const stamp = stampOf(dispatcher);
  const plan = await planManualRun(lock.sql, rules, job, stamp, request.params);
  const refusal = refusalOf(plan, request);
  // It commits with the claim, so no call is made without it.
  journal.defer(auditOf(round, job, request, refusal?.reason, plan.run.params));

  const ended =
    !refusal &&
    (await callJob(round, caller, {
      job,
      run: plan.run,
      trigger: 'manual',
      params: request.params,
      isForced: request.force,
      shouldRun: !skipCauseOfManual(job, rules, stamp.at, false),
      changeWith: (after) => ({
        stored: plan.situation.stored,
        changes: [...plan.rest, { before: plan.stored, after }],
      }),
      mayRetry: async () =>
        !skipCauseOfManual(job, await currentRules(round), dispatcher.clock.now(), request.force),
    }));
  if (ended) return;
  const extra = plan.run.slot ? extraRun(job, rules, stamp) : plan.run;
  const after = givenUp(extra, 'skipped', refusal ?? STILL_RUNNING, stamp, 'manual');
  const changes = [{ before: undefined, after }];
  journal.defer(async (tx) =>
    writeJob({ stored: await readJob(tx, job.id), changes }, writeOptionsOf(round))(tx),
  );
}

function auditOf(
  round: Round,
  job: Job,
  { force, by }: ManualRun,
  skipped: SkipReason | 'already-passed' | undefined,
  params: Params | undefined,
): Write {
  const { dispatcher, settings } = round;
  return async (tx) => {
    if (!by) return [];
    const { note, ...who } = by;
    const author = {
      ...who,
      host: dispatcher.host,
      now: dispatcher.clock.now(),
      timezone: settings.site.timezone,
    };
    const after = {
      force,
      note: note && redact(note, secretsOf(settings.env)),
      skipped: skipped ?? null,
      params,
    };
    await writeAudit(tx, author, { action: 'run', job_name: job.name, before: null, after });
    return [];
  };
}
