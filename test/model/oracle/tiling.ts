/** Under `every_slot: true`, the periods of a job's wanted slots have no gap and no overlap. */
import { textOf } from '../schedule.ts';

export function* checkTiling(job) {
  const slots = job.ordered.filter((slot) => slot.isWanted || isUnclear(slot, job)).map(withPeriod);
  for (const slot of slots) yield* checkSent(slot);
  // A clock that had leapt ahead may have sent periods for time that has not come.
  if (!job.isEverySlot || job.log.wasClockAhead) return;

  slots.sort((a, b) => a.latestEnd - b.latestEnd || a.at - b.at);
  // A clock that has gone back past an edit gives the new schedule slots in time that the old one has covered.
  if (job.log.clockWrongUntil === 0 || !job.wasEverEdited) yield* checkOverlaps(slots);
  const own = slots.filter(({ predatesStory }) => !predatesStory);
  let ends = [];
  for (const [index, slot] of own.entries()) {
    const { at, period, latestEnd } = slot;
    if (period && ends.length > 0 && !ends.includes(period.start)) {
      const isGap = period.start > ends.at(-1);
      const isExcused = isGap
        ? followsUnseenSlots(slot, job)
        : mayHaveBeenSentFirst(slot, own.slice(0, index), job);
      if (!isExcused)
        yield `${isGap ? 'a gap lies before' : 'an earlier period overlaps'} a period: ${textOf(at)}`;
    }
    const end = period?.end ?? latestEnd;
    if (!isUnclear(slot, job)) ends = [end];
    else if (ends.length > 0) ends.push(end);
  }
}

function* checkOverlaps(slots) {
  const sent = slots.filter(({ period }) => period && period.start < period.end);
  for (const [index, { at, period }] of sent.entries())
    if (period.start < sent[index - 1]?.period.end) yield `two periods that were sent overlap: ${textOf(at)}`;
}

/** An edit can add slots inside a period that was sent already. They get only the time that it has left. */
function mayHaveBeenSentFirst({ period }, earlier, job) {
  const ends = earlier.map(({ latestEnd }) => latestEnd);
  return job.wasEverEdited && (ends.includes(period.start) || period.start < ends[0]);
}

/** A run by hand takes its own slot alone. If the job is then disabled, no tick records the slots before it. */
function followsUnseenSlots({ records }, job) {
  return job.wasDisabled && records.at(-1).trigger !== 'schedule';
}

/** A pause hides whether its slot was closed too, where the manifests of that time differ on it. */
function isUnclear({ state, reason, mayBeClosed, isSurelyClosed }, job) {
  const mayWaitForClosed = job.upstream && job.wasChainEverUnclear;
  return state === 'skipped' && reason === 'paused' && !isSurelyClosed && (mayBeClosed || mayWaitForClosed);
}

/** A slot has a period in its records from its first call on. */
function withPeriod(slot) {
  const [{ period_start, period_end }] = slot.records;
  const period = period_start && { start: Date.parse(period_start), end: Date.parse(period_end) };
  return { ...slot, period, latestEnd: Math.min(slot.at, slot.due) };
}

function* checkSent({ at, calls, period, readings }) {
  for (const { headers } of calls.filter(({ isForgotten }) => !isForgotten)) {
    const start = Date.parse(headers['x-dispatch-period-start']);
    const end = Date.parse(headers['x-dispatch-period-end']);
    if (start !== period?.start || end !== period?.end) yield `a period has changed: ${textOf(at)}`;
    if (end < start || readings.every(({ due }) => end > Math.min(at, due)))
      yield `a period ends at the wrong time: ${textOf(at)}`;
  }
}
