import type { JobState } from '../record/cursor.ts';
import type { Slot } from '../record/slot.ts';
import { nextSlot, timetableOf } from '../schedule/slots.ts';

/**
 * For an instant of today's schedule that has no run. False when the store shows that another schedule was in force,
 * which had no slot then. Runs from before `prunedBefore` may be gone.
 */
export function mayHaveBeenSlot(
  { at, due }: Slot,
  { cursor, runs }: JobState,
  prunedBefore: number,
): boolean {
  if (!cursor?.isEnabled || due >= cursor.startsAt) return true;
  if (due >= Math.max(cursor.enabledAt, prunedBefore)) return false;
  const before = runs.findLast(({ slot }) => slot.at < at);
  return !before || nextSlot(timetableOf(before), at - 1, at) === at;
}
