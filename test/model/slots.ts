/** All that is known of each slot of a job: what the API got, what the store says, and what may excuse a loss. */
import { DAY, HOUR, isWorkday, MINUTE, periodOf, slotsOf, textOf } from './jobs.ts';

const IN_DOUBT = ['timeout', 'connection-lost', 'interrupted'];

/** `owing` has the slots that must have a record by `now`. */
export async function readSlots(sql, log, key, owing, now) {
  const slots = new Map();
  const entry = (at) => slots.get(at) ?? slots.set(at, { at, records: [], calls: [] }).get(at);
  for (const at of owing) entry(at).isOwing = true;
  for (const call of log.calls) if (call.job === key && call.slot) entry(call.slot).calls.push(call);
  const rows = await sql.all(
    `SELECT slot, slots, schedule, reason, attempts, \`trigger\`, first_scheduled_at, finished_at, data
     FROM dispatch_runs r LEFT JOIN dispatch_run_details d ON d.run_id = r.run_id
     WHERE job_name = ? AND slot IS NOT NULL`,
    key,
  );
  for (const row of rows) {
    const first = row.slot - (row.slots - 1) * periodOf(row);
    entry(row.slot).isMiscounted ||= first !== Date.parse(row.first_scheduled_at ?? textOf(row.slot));
    // What a clock that had leapt ahead has skipped is to be judged again.
    const upTo = row.slots > 1 ? Math.min(row.slot, now) : row.slot;
    for (const at of slotsOf(row, first - 1, upTo)) entry(at).records.push(row);
  }

  const missed = await sql.all('SELECT first_slot, slot, due FROM dispatch_missed WHERE job_name = ?', key);
  const job = log.plans.at(-1).jobs[key];
  const pauses = log.pauses.filter((pause) => pause.job === null || pause.job === key);
  const manualRuns = log.ticks.filter((tick) => tick.kind === 'manual' && tick.job === key);
  for (const slot of slots.values()) {
    if (log.mostAhead > HOUR) slot.records = withoutStaleSkip(slot.records);
    const [record] = slot.records;
    const { due = slot.at, isRerun } = JSON.parse((record?.slots === 1 && record.data) || '{}');
    const [earliest, latest] = [due - log.clockError, due + job.window + log.clockError];
    Object.assign(slot, {
      ...{ due, isRerun, record, reason: record?.reason, isInDoubt: IN_DOUBT.includes(record?.reason) },
      runs: slot.calls.filter(({ state }) => state),
      isMissed: missed.some((row) => (row.first_slot <= slot.at && slot.at <= row.slot) || row.due === due),
      isPaused: pauses.some(({ from, until }) => from <= latest && earliest <= until),
      wasPausedSince: pauses.some(({ until }) => earliest <= until),
      isClosed: job.onWorkdays && log.plans.some((plan) => !isWorkday(plan, due)),
      // One that died after its claim sent nothing, and still may have run for all that the store knows.
      hasManualRunSince: manualRuns.some(({ endedAt }) => endedAt >= earliest),
      hasReceipt: job.isGuarded && !(log.forgottenAt >= earliest) && now - earliest < DAY - HOUR,
    });
    slot.isLost = slot.runs.length === 0 && shouldHaveRun(slot);
  }
  return slots;
}

/** Not promised: a slot that was skipped on time by a clock that stayed ahead gets a second record once that is set back. */
function withoutStaleSkip(records) {
  const isOnTime = ({ slot, finished_at }) => Date.parse(finished_at) - slot <= 2 * MINUTE;
  const stale = records.find((row) => row.slots === 1 && row.attempts === 0 && isOnTime(row));
  return records.length > 1 ? records.filter((row) => row !== stale) : records;
}

function shouldHaveRun({ isOwing, isPaused, isClosed, isRerun, reason, calls, hasManualRunSince }) {
  // A manual run stands in for a slot that is owed. `backfill --again` tells its operator how it went.
  const mayHaveBeenOwed = calls.length > 0 || !['misfire', 'upstream'].includes(reason);
  const isInOtherHands = isRerun || (hasManualRunSince && mayHaveBeenOwed);
  return isOwing && !isPaused && !isClosed && reason !== 'merged' && !isInOtherHands;
}
