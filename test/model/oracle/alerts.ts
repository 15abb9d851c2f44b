/** No loss is silent: `status` shows it, and the receiver hears of it. */
import { tallyAlerts } from '../../chaos/alerts-tally.ts';
import { cadenceOf } from '../schedule.ts';
import { wasRestored } from './states.ts';

const LOST = ['missed', 'failed', 'unknown'];

export function* checkAlerts(job, { problems }) {
  const { log, ordered, records } = job;
  if (!job.enabled) return;
  const hasProblem = problems.some(({ code, job_name }) => job_name === job.name && code !== 'never-runs');
  const last = ordered.findLast(
    ({ state, due }) => !['skipped', 'pending'].includes(state) && due <= job.now,
  );
  const extraPasses = records.filter(({ scheduled_at, state }) => !scheduled_at && state === 'passed');
  const isCovered = extraPasses.some(({ started_at }) => Date.parse(started_at) >= last?.due);
  if (last && isLost(last) && last.due > log.clockWrongUntil && !isCovered && !hasProblem)
    yield `status is healthy, and the last slot is ${last.state}`;
  const countsEverySlot = log
    .versionsOf(job.key)
    .every((version) => version.runsAll || cadenceOf(version) !== 'none');
  const isOpen = (slot) => isLost(slot) && slot.due > log.clockWrongUntil;
  if (countsEverySlot && ordered.some(isOpen) && !hasProblem)
    yield 'status is healthy, and a slot is still open';
  if (hasProblem && !records.some(({ outcome, state }) => outcome === 'FAIL' || LOST.includes(state)))
    yield 'status has a problem with a job that lost nothing';

  for (const slot of ordered) {
    const isNews = ['failed', 'unknown'].includes(slot.state) && slot.before?.state !== slot.state;
    // What a wrong clock has recorded counts once its time has come. That of a slot from before the story never does.
    const hasCome = !slot.predatesStory && slot.due <= job.now;
    if (isNews && hasCome && slot.records[0].trigger === 'schedule' && !isAlerted(slot, job))
      yield `a slot is ${slot.state}, and that was not alerted`;
  }
}

/** A slot from before the job's start is unknown too, if a backfill of it was turned away. Nothing was lost there. */
function isLost({ state, records }) {
  return LOST.includes(state) && (state !== 'unknown' || records.some(({ outcome }) => outcome === 'FAIL'));
}

function isAlerted(slot, job) {
  const { alerts, reviewedAt, clockWrongUntil } = job.log;
  const isAboutRestore = ({ at, text }) => at >= reviewedAt && /back in time/.test(text);
  if (wasRestored(slot, job) && alerts.some(isAboutRestore)) return true;
  const since = slot.due > clockWrongUntil ? Math.max(reviewedAt, slot.due) : reviewedAt;
  return countNotAlerted(job, [since], [{ job: job.key, slot: since }]) === 0;
}

/** After the daily reminder, the missed slots that were alerted add up to those that the reviews saw. */
export function* checkMissedAlerted(job) {
  if (countNotAlerted(job, [...job.everMissed], []) > 0) yield 'a missed slot was never alerted';
}

function countNotAlerted({ key, log }, slots, inDoubt) {
  // A job that was renamed has its first name, with a version after it.
  const heard = log.alerts.map(({ at, text }) => ({ at, text: text.replace(/V\d+/g, '') }));
  return tallyAlerts({ slots: { [key]: slots }, requests: [], inDoubt, heard }).notAlerted;
}
