/** No slot vanishes, and a job with a cadence has one wanted slot in each day, week or month, whatever was edited. */
import {
  cadenceOf,
  DAY,
  firesAt,
  instantsOf,
  moveOf,
  sharePeriod,
  slotAt,
  slotsDue,
  textOf,
} from '../schedule.ts';

export function* checkPeriods(job) {
  const { log, now, before, versions } = job;
  // What a clock that had leapt ahead has recorded may be taken back, and is then expected when its time comes.
  for (const { at, due } of before?.ordered ?? [])
    if (!job.slots.has(at) && due <= before.now) yield `a slot has vanished from the history: ${textOf(at)}`;

  // An edit of the calendar can move a slot to before the last review.
  const from = (before?.now ?? log.reviewedAt) - (job.wasEdited && versions.every(moveOf) ? 10 * DAY : 0);
  for (const slot of versions.flatMap((version) => slotsDue(version, from, now))) {
    if (!job.slots.has(slot.at) && isCertain(slot, job)) yield `a slot has no record: ${textOf(slot.at)}`;
    if (slot.cadence !== 'none' && isPeriodEmpty(slot, job))
      yield `a ${slot.cadence} has no run: ${textOf(slot.at)}`;
  }
  yield* checkDoubles(job);
}

function* checkDoubles(job) {
  const wanted = job.ordered.filter(({ isWanted, cadence }) => isWanted && cadence !== 'none');
  // After a restore nobody knows which schedule's slot ran, so both may be unknown. The handlers are counted then.
  const counted = wanted.filter(({ records }) => records.every(({ reason }) => reason !== 'restored'));
  const forgotten = job.calls.filter(({ handler, suspectedSlot }) => handler && suspectedSlot);
  const isByTick = ({ process, isForgotten }) => process.kind === 'tick' && !isForgotten;
  const ran = wanted.filter(({ started }) => started.some(isByTick));
  for (const slot of wanted) {
    const isRival = (other) => other.at !== slot.at && sharePeriod(other, slot);
    if (counted.includes(slot) && counted.some(isRival))
      yield `a ${slot.cadence} has two wanted slots: ${textOf(slot.at)}`;
    if (ran.includes(slot) && [...ran, ...forgotten.map((call) => call.suspectedSlot)].some(isRival))
      yield `a ${slot.cadence} ran twice: ${textOf(slot.at)}`;
    if (!slot.before && !hasRightToStay(slot, job)) yield `a slot outlived its schedule: ${textOf(slot.at)}`;
  }
  if (new Set(ran.map(({ due }) => due)).size < ran.length) yield 'two calls were due together';
}

/** An old schedule's slot stays only in place of an earlier one of a new schedule. */
function hasRightToStay(slot, { log, key, versions }) {
  const isEarlier = (version) =>
    slot.readings.some((reading) => slotsInPeriod(version, reading).some(({ at }) => at < slot.at));
  return versions.some((version) => firesAt(version, slot.at)) || log.versionsOf(key).some(isEarlier);
}

/** Whether every manifest that could have had a say has the slot, after the job's start and due by now. */
function isCertain({ at }, job) {
  const { log, key } = job;
  const dues = log.versionsOf(key).map((version) => slotAt(version, at).due);
  const versions = log.versionsOf(key, Math.min(...dues), Math.max(...dues));
  const isDue = Math.min(...dues) > log.enabledSince(key) && slotAt(job, at).due <= job.now;
  // A slot that is ahead under the old schedule and past under the new one is dropped, unless both have a cadence.
  const mayBeDropped = new Set(dues).size > 1 && versions.some((version) => cadenceOf(version) === 'none');
  return isDue && !mayBeDropped && versions.every((version) => firesAt(version, at));
}

/** Whether each manifest of that period had an open slot in it, all are due, and the history has none of them. */
function isPeriodEmpty(slot, { log, key, now, ordered }) {
  if (ordered.some((other) => other.reason !== 'superseded' && sharePeriod(other, slot))) return false;
  const dues = log.versionsOf(key).flatMap((version) => slotsInPeriod(version, slot).map(({ due }) => due));
  const from = Math.min(...dues);
  const isOpen = (other) => other.cadence === slot.cadence && !other.isClosed;
  const hasOpenSlot = (version) => slotsInPeriod(version, slot).some(isOpen);
  return (
    from > log.enabledSince(key) && Math.max(...dues) <= now && log.versionsOf(key, from).every(hasOpenSlot)
  );
}

function slotsInPeriod(version, slot) {
  if (cadenceOf(version) === 'none') return [];
  const around = instantsOf(version, slot.at - 32 * DAY, slot.at + 32 * DAY).map((at) => slotAt(version, at));
  return around.filter((other) => sharePeriod(other, slot));
}
