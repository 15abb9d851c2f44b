import { intervalOf } from '../calendar/blackout.ts';
import type { Job } from '../manifest/manifest.ts';
import type { SkipCause } from '../record/reasons.ts';
import { countSlots, nextSlot, previousSlot } from '../schedule/slots.ts';
import { addDays, dateAt, startOfDate } from '../time/zone.ts';
import { blackoutsOf, policyOf, type Rules, skipCauseOfSlot } from './rules.ts';

/** Consecutive slots that the rules judge alike. */
export interface Span {
  first: number;
  last: number;
  count: number;
  /** Undefined when they let them run. */
  cause: SkipCause | undefined;
}

/**
 * For a job whose slots do not move. It costs a step for each day, pause and blackout, however many slots there
 * are. A span also ends before each of `edges`.
 */
export function* spansOf(
  job: Job,
  rules: Rules,
  after: number,
  upTo: number,
  edges: number[] = [],
): Generator<Span> {
  const { mode, days } = policyOf(job, rules);
  const changes = [
    ...edges,
    ...rules.controls.pauses.flatMap(({ from, until }) => [from, until ?? Infinity]),
    ...blackoutsOf(job, rules).flatMap((blackout) => Object.values(intervalOf(blackout, job.timezone))),
  ].filter((instant) => instant > after && instant <= upTo);

  for (let first = nextSlot(job, after, upTo); first !== undefined; ) {
    const from = first;
    const midnight =
      mode === 'always' && !days
        ? Infinity
        : startOfDate(addDays(dateAt(from, job.timezone), 1), job.timezone);
    const end = Math.min(upTo + 1, midnight, ...changes.filter((instant) => instant > from)) - 1;
    const last = previousSlot(job, end, from - 1) ?? from;
    yield { first, last, count: countSlots(job, from - 1, last), cause: skipCauseOfSlot(job, from, rules) };
    first = nextSlot(job, last, upTo);
  }
}
