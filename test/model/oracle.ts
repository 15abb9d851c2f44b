/**
 * The eight promises, judged from what the API ran, what the receiver heard and the rows of the store. Nothing here
 * or in its imports is the product's code. A finding starts with the number of the promise in docs/guarantees.md.
 */
import { untold } from '../chaos/untold.ts';
import { checkCall } from './call-checks.ts';
import { DAY, dueOf, HOUR, isWorkday, JOBS, latestSlot, MINUTE, periodOf, slotsOf, textOf } from './jobs.ts';

const IN_DOUBT = ['timeout', 'connection-lost', 'interrupted'];
/** The handler's end that each reason asserts. */
const ENDINGS = { ok: 'passed', 'api-error': 'failed', abandoned: 'abandoned' };

export function createOracle(log, sql) {
  const broken = [];
  /** For each job: the slots that must have a record, and from when its present schedule is known to hold. */
  const [owing, since] = [new Map(JOBS.map((key) => [key, new Set()])), new Map()];
  let [callsJudged, clockError, lost] = [0, MINUTE, []];
  const report = (findings, key, slot) => {
    for (const text of findings) broken.push(`${text} (${key} ${slot ? textOf(slot) : 'by hand'})`);
  };

  /** All that is known of a job's slots. */
  async function readSlots(key, now) {
    const plan = log.plans.at(-1);
    const job = plan.jobs[key];
    const calls = log.calls.filter((call) => call.job === key);
    const slots = new Map();
    const entry = (at) => slots.get(at) ?? slots.set(at, { at, records: [], calls: [] }).get(at);
    for (const at of owing.get(key)) entry(at);
    for (const call of calls) if (call.slot) entry(call.slot).calls.push(call);
    const rows = await sql.all(
      `SELECT slot, slots, schedule, reason, \`trigger\`, first_scheduled_at, started_at, finished_at, data
       FROM dispatch_runs r LEFT JOIN dispatch_run_details d ON d.run_id = r.run_id
       WHERE job_name = ? AND slot IS NOT NULL`,
      key,
    );
    for (const row of rows) {
      const first = row.slot - (row.slots - 1) * periodOf(row);
      if (first !== Date.parse(row.first_scheduled_at ?? textOf(row.slot)))
        report(['2: a record miscounts its slots'], key, row.slot);
      // What a clock that had leapt ahead has judged is to be judged again.
      const upTo = row.slots > 1 ? Math.min(row.slot, now) : row.slot;
      for (const at of slotsOf(row, first - 1, upTo)) entry(at).records.push(row);
    }
    const missed = await sql.all('SELECT * FROM dispatch_missed WHERE job_name = ?', key);
    const byHand = calls.filter((call) => !call.slot);
    const pauses = log.pauses.filter((each) => each.job === null || each.job === key);
    for (const slot of slots.values()) {
      const [record] = slot.records;
      const { due = slot.at, isRerun } = JSON.parse((record?.slots === 1 && record.data) || '{}');
      const near = due - clockError;
      Object.assign(slot, {
        ...{ due, isRerun, record, reason: record?.reason, isOwing: owing.get(key).has(slot.at) },
        runs: slot.calls.filter(({ state }) => state),
        isMissed: missed.some((row) => (row.first_slot <= slot.at && slot.at <= row.slot) || row.due === due),
        isRestarted: !(slot.at > since.get(key)),
        wasEverRestarted: log.plans.some(
          ({ jobs }) => jobs[key].schedule !== job.schedule || !jobs[key].enabled,
        ),
        isPaused: pauses.some(({ from, until }) => near <= until && from <= due + job.window + clockError),
        wasEverPaused: pauses.some(({ until }) => near <= until),
        isClosed: job.onWorkdays && log.plans.some((each) => !isWorkday(each, due)),
        // A manual run that was cut off after its claim sent nothing, and still may have run for all the store knows.
        hasStandIn: log.ticks.some(
          (tick) => tick.kind === 'manual' && tick.job === key && tick.endedAt >= near,
        ),
        hasReceipt: job.isGuarded && !(log.forgottenAt >= near) && now - due < DAY - HOUR - clockError,
      });
    }
    return { job, slots, byHand };
  }

  /** Which slots a tick that met no fault must have left with a record. */
  function noteOwing(key, now) {
    const plan = log.plans.at(-1);
    const job = plan.jobs[key];
    if (!job.enabled) return;
    // A restarted job goes on from its cursor, if a fast clock has left that a little ahead.
    if (!since.has(key)) since.set(key, now + Math.min(log.mostAhead, HOUR));
    for (const at of slotsOf(job, since.get(key), job.move ? now + 9 * DAY : now)) {
      const isOwn = log.plans.every((each) => dueOf(each, job, at) > since.get(key));
      const mayWait = job.after && at === latestSlot(job, now) && now - at <= job.window + MINUTE;
      if (isOwn && dueOf(plan, job, at) <= now && !mayWait) owing.get(key).add(at);
    }
  }

  return {
    broken,
    noteRestart: (key) => since.delete(key),
    noteClock(now, skew) {
      clockError = Math.max(clockError, Math.abs(skew) + MINUTE);
      log.mostAhead = Math.max(log.mostAhead, skew);
      // These are to come again, and an edit may yet take them away.
      for (const slots of skew < 0 ? owing.values() : [])
        for (const at of slots) if (at > now + skew - 2 * MINUTE) slots.delete(at);
    },

    async judgeCalm(now, status) {
      for (; callsJudged < log.calls.length; callsJudged++) {
        const call = log.calls[callsJudged];
        report(checkCall(call, log.calls.slice(0, callsJudged), log), call.job, call.slot);
      }
      lost = [];
      for (const key of JOBS) {
        noteOwing(key, now);
        const { job, slots, byHand } = await readSlots(key, now);
        const all = [...slots.values()];
        for (const slot of all) report(checkSlot(slot, job, all, now, log), key, slot.at);

        const neverRan = all.filter((slot) => shouldHaveRun(slot) && slot.runs.length === 0);
        lost.push(...neverRan.map((slot) => ({ ...slot, job: key })));
        // A call in doubt is a failure until the job next runs, which after a fast clock may be for an earlier slot.
        const standing = neverRan.filter(({ reason }) => log.mostAhead === 0 || !IN_DOUBT.includes(reason));
        const latest = Math.max(...standing.map(({ due }) => due));
        const mayHaveRunSince =
          byHand.some((call) => call.latestClock >= latest) ||
          all.some(
            ({ due, reason, calls }) => due > latest && (calls.length > 0 || IN_DOUBT.includes(reason)),
          );
        const isUnhealthy = status.problems.some(({ job_name }) => job_name === job.name);
        if (job.enabled && standing.length > 0 && !mayHaveRunSince && !isUnhealthy)
          report(['6: status is healthy after a loss'], key, latest);
      }
    },

    /** After a backfill of each job's last `count` slots. */
    async judgeMadeUp(now, count) {
      const upstream = new Map();
      for (const key of JOBS) {
        const { job, slots } = await readSlots(key, now);
        const wasEdited = log.plans.some(({ jobs }) => jobs[key].schedule !== job.schedule);
        for (const at of wasEdited ? [] : slotsOf(job, now - count * periodOf(job), now)) {
          const slot = slots.get(at);
          const before =
            job.after && upstream.get(job.after).get(latestSlot(log.plans.at(-1).jobs[job.after], at));
          const isFree =
            slot?.isOwing && !slot.isClosed && !slot.hasStandIn && (!job.after || before?.reason === 'ok');
          const wasRerun = log.ticks.some((tick) => tick.again && tick.job === key);
          if (
            isFree &&
            !wasRerun &&
            slot.due <= now &&
            ['misfire', 'paused', 'upstream', 'unreachable', 'maintenance'].includes(slot.reason)
          )
            report(['2: a backfill left a slot that never ran'], key, at);
        }
        upstream.set(key, slots);
      }
    },

    async judgeEnd() {
      const heard = log.heard.map(({ at, text }) => ({ at, text: text.replace(/V\d+/g, '') }));
      for (const key of JOBS) {
        // Slots that fall due together are one call, and so one loss.
        const own = [
          ...new Map(lost.filter(({ job }) => job === key).map((slot) => [slot.due, slot])).values(),
        ];
        const inDoubt = own.filter(({ reason, isMissed }) => IN_DOUBT.includes(reason) && !isMissed);
        const counts = untold({
          slots: { [key]: own.map(({ due }) => due - clockError) },
          inDoubt: inDoubt.map(({ due }) => ({ job: key, slot: due - clockError })),
          ...{ requests: [], heard },
        });
        if (counts.untold > 0) report(['6: a loss was never told'], key, own[0].at);
      }
      for (const { hasFailedToCommit, isKilled, error, entries } of log.ticks) {
        const hasSaidSo = error || entries.some(({ event }) => event === 'error');
        if (hasFailedToCommit && !isKilled && !hasSaidSo) broken.push('5: a store failed in silence');
      }
      const tables = ['runs', 'results', 'unsettled', 'missed', 'told', 'alerts', 'manifests', 'audit'];
      const output = [log.heard, log.ticks.map(({ entries, error }) => [entries, error])];
      for (const table of tables) output.push(await sql.all(`SELECT * FROM dispatch_${table}`));
      const text = JSON.stringify(output);
      if (log.secrets.some((secret) => text.includes(secret))) broken.push('4: a secret was stored or shown');
    },

    /** What came up, so that a test can tell whether its stories prove anything. */
    async seen() {
      const rows = await sql.all('SELECT DISTINCT reason, `trigger` FROM dispatch_runs');
      const words = rows.flatMap(({ reason, trigger }) => [reason, trigger]);
      const isSettled = log.ticks.some(({ entries }) => entries.some(({ settled_by }) => settled_by));
      return isSettled ? [...words, 'receipt'] : words;
    },
  };
}

function shouldHaveRun({ isOwing, isPaused, isClosed, reason, hasStandIn, calls, isRerun }) {
  // `backfill --again` has taken it out of the ticks' hands, and tells its operator how that went.
  if (isRerun) return false;
  const mayHaveBeenOwed = calls.length > 0 || !['misfire', 'upstream'].includes(reason);
  return isOwing && !isPaused && !isClosed && reason !== 'merged' && !(hasStandIn && mayHaveBeenOwed);
}

/** What must be true of a slot once ticks have come to rest. */
function* checkSlot(slot, job, all, now, { plans, mostAhead }) {
  const { at, due, records, record, reason, calls, runs } = slot;
  const reruns = new Set(calls.filter(({ tick }) => tick.again).map(({ tick }) => tick)).size;
  const isInDoubt = IN_DOUBT.includes(reason);

  if (runs.length > 1 + reruns && !job.isIdempotent) yield '1: a slot ran twice';

  if (!record && (slot.isOwing || calls.length > 0)) yield '2: a slot has no record';
  // A restart of the job makes final what a fast clock has recorded.
  if (records.length > 1 && at <= now && !(mostAhead > 0 && slot.wasEverRestarted))
    yield '2: a slot has two records';
  if (!record) return;
  if (reason in ENDINGS && !runs.some(({ state }) => state === ENDINGS[reason]))
    yield `2: a record says ${reason}, and no handler ended so`;
  // Only a receipt can tell of a request that arrived after its record was written.
  const knownRuns = runs.filter(({ isLate }) => !isLate || slot.hasReceipt);
  if (knownRuns.length > 0 && !(reason in ENDINGS) && !isInDoubt && !slot.isRerun)
    yield `2: a slot ran, and its record says ${reason}`;
  if (reason === 'paused' && !slot.wasEverPaused) yield '2: a record names a pause that never was';
  if (
    reason === 'interrupted' &&
    !job.isGuarded &&
    calls.at(-1)?.state &&
    isUntroubled(calls.at(-1).tick) &&
    reruns === 0 &&
    !job.isIdempotent &&
    record.trigger === 'schedule'
  )
    yield '2: a call that ended is recorded as interrupted';

  if (shouldHaveRun(slot) && runs.length === 0 && !isInDoubt && !slot.isMissed)
    yield '6: a slot was lost, and is not noted as missed';

  if (job.move && record.slots === 1) {
    if (!plans.some((plan) => dueOf(plan, job, at) === due)) yield '7: no calendar had a slot due then';
    if (['holiday', 'weekend'].includes(reason)) yield '7: a closed day cost a run';
    const isCalled = (each) => each.due === due && each.runs.some(({ isScheduled }) => isScheduled);
    if (isCalled(slot) && all.some((each) => each !== slot && isCalled(each)))
      yield '7: two calls were due together';
  }

  if (isInDoubt && slot.hasReceipt) yield '8: a receipt could have settled it';
  const isItsTurn = due <= now && now - due <= job.window && (job.runsAll || at === latestSlot(job, now));
  const isSpent = isInDoubt || reason === 'maintenance' || record.trigger === 'backfill' || job.after;
  const wasHurried = mostAhead > 0 && slot.isMissed;
  if (
    !wasHurried &&
    isItsTurn &&
    !job.move &&
    shouldHaveRun(slot) &&
    runs.length === 0 &&
    !isSpent &&
    !slot.isRestarted
  )
    yield '8: a slot could still run, and has not';
}

function isUntroubled({ isKilled, storeFaults, isAloneInLanes }) {
  return !isKilled && storeFaults.length === 0 && isAloneInLanes;
}
