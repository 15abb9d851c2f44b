/** The slots of a run, which are many when it is a span. They follow the schedule that made them. */
import { countSlots, nextSlot, previousSlot, slotsAfter, timetableOf } from '../schedule/slots.ts';
import type { RunOfSlot } from './run.ts';
import { type Slot, slotAt } from './slot.ts';

export function firstSlotOf({ firstAt, slot }: RunOfSlot): Slot {
  return firstAt === undefined ? slot : slotAt(firstAt);
}

/** Those whose own instants lie from `from` to `to`. */
export function* slotsOf(run: RunOfSlot, from = 0, to = Infinity): Generator<Slot> {
  const { firstAt, slot } = run;
  if (firstAt === undefined) {
    if (slot.at >= from && slot.at <= to) yield slot;
    return;
  }
  for (const at of slotsAfter(timetableOf(run), Math.max(from, firstAt) - 1, Math.min(to, slot.at))) {
    yield slotAt(at);
  }
}

export function includesSlot(run: RunOfSlot, at: number): boolean {
  return !slotsOf(run, at, at).next().done;
}

/** The slots that are due up to an instant, and the rest. If there are both, the rest gets a new id. */
export function splitRun(
  run: RunOfSlot,
  instant: number,
  newId: () => string,
): { earlier?: RunOfSlot; later?: RunOfSlot } {
  const { firstAt, slot, count } = run;
  if (slot.due <= instant) return { earlier: run };
  if (firstAt === undefined || firstAt > instant) return { later: run };
  const timetable = timetableOf(run);
  const lastEarlier = previousSlot(timetable, instant, firstAt - 1) ?? firstAt;
  const firstLater = nextSlot(timetable, instant, slot.at) ?? slot.at;
  const countEarlier = countSlots(timetable, firstAt - 1, lastEarlier);
  return {
    earlier: withSlots(run, firstAt, lastEarlier, countEarlier),
    later: withSlots({ ...run, runId: newId() }, firstLater, slot.at, count - countEarlier),
  };
}

/** One slot as a run of its own, and what is left of its span on either side. */
export function takeSlot(
  run: RunOfSlot,
  { due }: Slot,
  newId: () => string,
): { taken: RunOfSlot; rest: RunOfSlot[] } {
  const { earlier, later: fromSlot = run } = splitRun(run, due - 1, newId);
  const { earlier: taken = fromSlot, later } = splitRun(fromSlot, due, newId);
  return { taken, rest: [earlier, later].filter((piece) => piece !== undefined) };
}

function withSlots(run: RunOfSlot, firstAt: number, lastAt: number, count: number): RunOfSlot {
  return { ...run, slot: slotAt(lastAt), firstAt: firstAt < lastAt ? firstAt : undefined, count };
}
