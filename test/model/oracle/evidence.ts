/** What the history and the log have of a slot, or else of a job's latest slots, as lines of JSON. */
import { textOf } from '../schedule.ts';

const LATEST = 12;

export function evidenceOf({ log, now, versions, slots, records, calls, key }, at) {
  const slot = slots.get(at);
  const alerts = log.alerts.filter((alert) => alert.text.includes(key)).slice(-3);
  return [
    { now: textOf(now), lastReview: textOf(log.reviewedAt) },
    ...versions,
    ...(slot?.records ?? records.slice(0, LATEST)).toReversed(),
    ...(slot?.calls ?? calls.slice(-LATEST)).map(describeCall),
    ...alerts.map((alert) => ({ ...alert, at: textOf(alert.at) })),
  ].map((line) => JSON.stringify(line, (_, value) => value ?? undefined));
}

function describeCall({ at, slot, headers, fault, handler, isHeard, isLate, isForgotten, process }) {
  const { kind, isKilled, storeFaults, isAloneInLanes } = process;
  return {
    calledAt: textOf(at),
    slot: slot && textOf(slot),
    rerun: headers['x-dispatch-rerun'],
    fault,
    handler,
    isHeard,
    isLate,
    isForgotten,
    process: { kind, startedAt: textOf(process.startedAt), isKilled, storeFaults, isAloneInLanes },
  };
}
