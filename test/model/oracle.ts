/**
 * The eight promises, judged from what the API ran, what the receiver heard and the rows of the store. Nothing here
 * or in its imports is the product's code. A finding starts with the number of its promise in docs/guarantees.md.
 */
import { untold } from '../chaos/untold.ts';
import { checkCall } from './call-checks.ts';
import { DAY, dueOf, HOUR, JOBS, latestSlot, MINUTE, periodOf, slotsOf, textOf } from './jobs.ts';
import { checkMadeUp, checkSlot } from './slot-checks.ts';
import { readSlots } from './slots.ts';

const TABLES_WITH_WORDS = ['runs', 'results', 'unsettled', 'missed', 'told', 'alerts', 'manifests', 'audit'];

export function createOracle(log, sql) {
  const broken = [];
  /** For each job: the slots that must have a record, and from when its present schedule is known to hold. */
  const [owing, since] = [new Map(JOBS.map((key) => [key, new Set()])), new Map()];
  let [callsJudged, jobs] = [0, new Map()];
  const report = (findings, key, slot) => {
    for (const text of findings) broken.push(`${text} (${key}${slot ? ` ${textOf(slot)}` : ''})`);
  };

  /** Ticks that met no fault have left each slot up to now with a record, but for one that waits for its upstream. */
  function noteOwing(key, job, now) {
    // A restarted job goes on from its cursor, if a fast clock has left that a little ahead.
    if (!since.has(key)) since.set(key, now + Math.min(log.mostAhead, HOUR));
    for (const at of slotsOf(job, since.get(key), job.move ? now + 9 * DAY : now)) {
      const isOwn = log.plans.every((plan) => dueOf(plan, job, at) > since.get(key));
      const mayWait = job.after && at === latestSlot(job, now) && now - at <= job.window + MINUTE;
      if (isOwn && dueOf(log.plans.at(-1), job, at) <= now && !mayWait) owing.get(key).add(at);
    }
  }

  async function readJobs(now) {
    jobs = new Map();
    for (const [key, job] of Object.entries(log.plans.at(-1).jobs)) {
      if (job.enabled) noteOwing(key, job, now);
      jobs.set(key, {
        ...{ key, job, log, now, since: since.get(key), upstream: jobs.get(job.after) },
        slots: await readSlots(sql, log, key, owing.get(key), now),
        wasRestarted: log.plans.some(({ jobs }) => jobs[key].schedule !== job.schedule || !jobs[key].enabled),
      });
    }
    return jobs.values();
  }

  return {
    broken,
    noteRestart: (key) => since.delete(key),
    noteClock(now, skew) {
      log.hasClockStepped = true;
      log.clockError = Math.max(log.clockError, Math.abs(skew) + MINUTE);
      log.mostAhead = Math.max(log.mostAhead, skew);
      // These are to come again, and an edit may yet take them away.
      for (const slots of skew < 0 ? owing.values() : [])
        for (const at of slots) if (at > now + skew - 2 * MINUTE) slots.delete(at);
    },
    /** When every fault has been mended, and ticks have come to rest. */
    async judgeCalm(now, status) {
      for (; callsJudged < log.calls.length; callsJudged++) {
        const call = log.calls[callsJudged];
        report(checkCall(call, log.calls.slice(0, callsJudged), log), call.job, call.slot);
      }
      for (const around of await readJobs(now)) {
        for (const slot of around.slots.values()) report(checkSlot(slot, around), around.key, slot.at);
        report(checkStatus(around, status), around.key);
      }
    },
    /** After a backfill of each job's last `count` slots. */
    async judgeMadeUp(now, count) {
      for (const around of await readJobs(now))
        report(checkMadeUp(slotsOf(around.job, now - count * periodOf(around.job), now), around), around.key);
    },
    /** When the alerts have had time to tell all that the last calm found. */
    async judgeEnd() {
      for (const around of jobs.values()) report(checkTold(around), around.key);
      for (const { hasFailedToCommit, isKilled, error, entries } of log.ticks) {
        const hasSaidSo = error || entries.some(({ event }) => event === 'error');
        if (hasFailedToCommit && !isKilled && !hasSaidSo)
          broken.push('5: the store failed, and nothing said so');
      }
      const output = [log.heard, log.ticks.map(({ entries, error }) => [entries, error])];
      for (const table of TABLES_WITH_WORDS) output.push(await sql.all(`SELECT * FROM dispatch_${table}`));
      const text = JSON.stringify(output);
      if (log.secrets.some((secret) => text.includes(secret))) broken.push('4: a secret was stored or shown');
    },
    /** What came up, so that a test can tell whether its stories prove anything. */
    seen() {
      const entries = log.ticks.flatMap(({ entries }) => entries);
      const words = entries.flatMap(({ reason, trigger, settled_by, event }) => [
        reason,
        trigger,
        settled_by,
        event,
      ]);
      return [...new Set(words)].filter(Boolean);
    },
  };
}

function* checkStatus({ key, job, slots, log }, { problems }) {
  const all = [...slots.values()];
  // A call in doubt is a failure until the job next runs, which under a wrong clock may be for an earlier slot.
  const last = all
    .filter(({ isLost, isInDoubt }) => isLost && !(isInDoubt && log.hasClockStepped))
    .reduce((latest, { due }) => Math.max(latest, due), 0);
  const mayHaveRunSince =
    all.some(({ due, isInDoubt, calls }) => due > last && (calls.length > 0 || isInDoubt)) ||
    log.calls.some((call) => call.job === key && !call.slot && call.latestClock >= last);
  if (job.enabled && last > 0 && !mayHaveRunSince && !problems.some(({ job_name }) => job_name === job.name))
    yield '6: status is healthy after a loss';
}

function* checkTold({ key, slots, log }) {
  // Slots that fall due together are one call, and so one loss.
  const lost = new Map(
    [...slots.values()].filter(({ isLost }) => isLost).map((slot) => [slot.due - log.clockError, slot]),
  );
  const counts = untold({
    slots: { [key]: [...lost.keys()] },
    requests: [],
    inDoubt: [...lost].flatMap(([slot, each]) =>
      each.isInDoubt && !each.isMissed ? { job: key, slot } : [],
    ),
    // A job that was renamed is told of under its first name, with a version after it.
    heard: log.heard.map(({ at, text }) => ({ at, text: text.replace(/V\d+/g, '') })),
  });
  if (counts.untold > 0) yield '6: a loss was never told';
}
