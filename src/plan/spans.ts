/** The slots after a cursor, in the order in which they fall due. */
import type { Job } from '../manifest/manifest.ts';
import { type Cursor, isOwnSlot } from '../record/cursor.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { countSlots, nextSlot, previousSlot, slotsAfter } from '../schedule/slots.ts';
import { nextClosureEdge } from './closure-edges.ts';
import { jobUnder, reachOf, slotOf } from './due.ts';
import { controlEdges, type Rules } from './rules.ts';

/** Consecutive slots that every rule treats alike. A slot that can move is a span by itself. */
export interface Span {
  /** The job, with the schedule that made the slots. */
  job: Job;
  first: Slot;
  last: Slot;
  count: number;
  /** Whether it is one of the cursor's kept slots. */
  isKept?: boolean;
}

/**
 * Those that are due by `dueBy`. It costs a step for each day, pause and blackout, however many slots there are. A span
 * also ends before each instant of `findEdges`, which is called only if a span could have several slots.
 */
export function* spansAfter(
  job: Job,
  cursor: Cursor,
  rules: Rules,
  dueBy: number,
  findEdges: () => number[] = () => [],
): Generator<Span> {
  const kept = cursor.kept
    .map((slot) => keptSpan(jobUnder(job, slot), slot.at, rules))
    .filter(({ first }) => first.due <= dueBy)
    .sort((a, b) => a.first.due - b.first.due);
  const own = job.move
    ? movingSpans(job, cursor, rules, dueBy)
    : fixedSpans(job, cursor, rules, dueBy, findEdges);
  for (const span of own) {
    while (kept[0] && kept[0].first.due <= span.first.due) yield* kept.splice(0, 1);
    yield span;
  }
  yield* kept;
}

/** The cursor once a span has its run. */
export function cursorPast(cursor: Cursor, { last, isKept }: Span, now: number): Cursor {
  const acks = cursor.acks?.filter(({ slot }) => slot !== last.at);
  const moved = { ...cursor, movedAt: now, acks: acks?.length ? acks : undefined };
  return isKept
    ? { ...moved, kept: cursor.kept.filter(({ at }) => at !== last.at) }
    : { ...moved, upTo: last.at };
}

export function spanOfOne(job: Job, slot: Slot): Span {
  return { job, first: slot, last: slot, count: 1 };
}

function keptSpan(job: Job, at: number, rules: Rules): Span {
  return { ...spanOfOne(job, slotOf(job, at, rules)), isKept: true };
}

function* movingSpans(job: Job, cursor: Cursor, rules: Rules, dueBy: number): Generator<Span> {
  for (const at of slotsAfter(job, cursor.upTo, reachOf(job, dueBy, rules))) {
    const slot = slotOf(job, at, rules);
    if (slot.due > dueBy) return;
    if (isOwnSlot(cursor, slot)) yield spanOfOne(job, slot);
  }
}

function* fixedSpans(
  job: Job,
  cursor: Cursor,
  rules: Rules,
  dueBy: number,
  findEdges: () => number[],
): Generator<Span> {
  const { upTo, startsAt, aheadFrom = startsAt } = cursor;
  let first = nextSlot(job, Math.max(upTo, Math.min(startsAt, aheadFrom) - 1), dueBy);
  if (first === undefined) return;
  // In most ticks one slot is due, and no edge need be found.
  if (nextSlot(job, first, dueBy) === undefined) return yield spanOfOne(job, slotAt(first));
  const latestFirst = [...findEdges(), ...controlEdges(job, rules)].sort((a, b) => b - a);
  while (first !== undefined) {
    while ((latestFirst.at(-1) ?? Infinity) <= first) latestFirst.pop();
    const until = Math.min(dueBy + 1, latestFirst.at(-1) ?? Infinity, nextClosureEdge(job, first, rules));
    const last: number = previousSlot(job, until - 1, first - 1) ?? first;
    const count = last === first ? 1 : countSlots(job, first - 1, last);
    yield { job, first: slotAt(first), last: slotAt(last), count };
    first = nextSlot(job, last, dueBy);
  }
}
