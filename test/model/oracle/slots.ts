/** Joins all that is known of each slot of a job: its records, its calls, and what the manifests made of it. */
import {
  DAY,
  dayOf,
  firesAt,
  instantsOf,
  isRare,
  MINUTE,
  moveOf,
  sharePeriod,
  shortest,
  slotAt,
  slotsDue,
} from '../schedule.ts';

/** `known` has the job's `records`, newest first, its `upstream` job, and the job as it was read `before`. */
export function readJob(known) {
  const { key, log, records, upstream, before } = known;
  const job = { ...log.jobs()[key], ...known, slots: new Map() };
  job.calls = log.calls.filter((call) => call.job === key);
  job.isPaused = log.pausesOf(key).some(({ until }) => until > known.now);
  job.versions = log.versionsOf(key, log.reviewedAt + 1);
  job.wasEdited = differ(job.versions);
  job.wasEverEdited = differ(log.versionsOf(key));
  // It is then open which slot a slot waited for, or was the latest, at the moment of a call.
  job.isChainUnclear =
    job.wasEdited || Boolean(upstream && (upstream.isChainUnclear || upstream.wasDisabled));
  job.wasChainEverUnclear = job.isChainUnclear || before?.wasChainEverUnclear;
  job.wasDisabled = log.versionsOf(key).some(({ enabled }) => !enabled);

  for (const record of records) {
    for (const at of instantsIn(record, job)) {
      if (!job.slots.has(at)) job.slots.set(at, readSlot(at, record, job));
      job.slots.get(at).records.push(record);
    }
  }
  job.ordered = [...job.slots.values()].sort((a, b) => a.due - b.due || a.at - b.at);
  const missed = job.ordered.filter(({ state }) => state === 'missed').map(({ due }) => due);
  job.everMissed = new Set([...(before?.everMissed ?? []), ...missed]);
  return job;
}

function differ(versions) {
  return new Set(versions.map((version) => JSON.stringify(version))).size > 1;
}

/** One record may stand for a span of slots. A span that no schedule fits stands for none, so they count as lost. */
function instantsIn({ scheduled_at, first_scheduled_at, slots }, { key, log }) {
  if (scheduled_at === null) return [];
  const last = Date.parse(scheduled_at);
  if (slots === 1) return [last];
  const first = Date.parse(first_scheduled_at);
  const spans = log.versionsOf(key).map((version) => instantsOf(version, first - 1, last));
  return spans.findLast((span) => span.length === slots && span[0] === first && span.at(-1) === last) ?? [];
}

/** Its `readings` are what each manifest that may have had a say made of it. */
function readSlot(at, { state, reason, slots, due_at }, job) {
  const before = job.before?.slots.get(at);
  // A clock that goes back can take a slot back, which is then decided again.
  const wasClockRight = job.log.clockWrongUntil < job.log.reviewedAt;
  const wasSettled = wasClockRight && before && before.state !== 'pending' && before.due <= job.before.now;
  const readings = [...(before?.readings ?? []), ...(wasSettled ? [] : readingsOf(at, job))];
  const slot = {
    at,
    due: slots === 1 ? Date.parse(due_at) : at,
    state,
    reason,
    before,
    readings,
    records: [],
  };
  // A backfill, or a clock that is behind, can add single slots from before the story.
  slot.predatesStory = slot.due < job.log.plans[0].from - MINUTE;
  slot.day = readings[0]?.day;
  slot.cadence = shortest(readings.map(({ cadence }) => cadence));
  slot.calls = job.calls.filter((call) => call.slot === at);
  slot.started = slot.calls.filter(({ handler }) => handler);
  slot.mayBeClosed = readings.some(({ isClosed }) => isClosed);
  slot.isSurelyClosed = readings.every(({ isClosed }) => isClosed);
  const waitsForClosed = () => job.upstream && !isRare(job) && awaitedBy(slot, job)?.isClosed;
  slot.isClosed =
    state === 'skipped' && Boolean(slot.mayBeClosed || reason === 'upstream' || waitsForClosed());
  slot.isWanted = !slot.isClosed && reason !== 'merged' && reason !== 'superseded';
  return slot;
}

/** A slot that has outlived its schedule may follow the calendar of any manifest since. */
function readingsOf(at, { key, log, versions }) {
  const makers = versions.filter((version) => firesAt(version, at));
  // A manifest with a frequent schedule has no roll, and that holds for the old schedule's slots too.
  const unrolled = versions.some((version) => !moveOf(version))
    ? makers.map((each) => ({ ...each, move: undefined }))
    : [];
  if (makers.length > 0) return [...makers, ...unrolled].map((version) => slotAt(version, at));
  const all = log.versionsOf(key);
  const oldMakers = all.filter((version) => firesAt(version, at));
  return oldMakers.flatMap(({ schedule, zone }) =>
    all.map((each) => slotAt({ ...each, schedule, zone }, at)),
  );
}

/** The slot of the other job that a slot waits for, under `after`. It may not be due yet, and so have no state. */
export function awaitedBy(slot, job) {
  const { upstream, now } = job;
  const time = isRare(job) && isRare(upstream) ? 'at' : 'due';
  const isTaken = (other) => upstream.ordered.some((past) => past.isWanted && sharePeriod(past, other));
  const ahead =
    time === 'at' ? slotsDue(upstream, now, now + 30 * DAY).filter((other) => !isTaken(other)) : [];
  const isPassedOver = (other) =>
    other.reason === 'superseded' ||
    (other.isClosed && !isRare(upstream) && dayOf(job, other.due) < dayOf(job, slot.due));
  return [...upstream.ordered, ...ahead]
    .filter((other) => other[time] <= slot[time])
    .sort((a, b) => a[time] - b[time])
    .map((other) => (other.reason === 'merged' && servingSlot(other, upstream)) || other)
    .findLast((other) => !isPassedOver(other));
}

/** The slot whose call serves a merged one. */
function servingSlot(merged, { ordered }) {
  return ordered.find(({ due, reason }) => due === merged.due && reason !== 'merged');
}
