import { dayInWords } from '../time/day-words.ts';

/** From times as records show them. Undefined when the slot did not move. */
export function describeMove(slot: {
  scheduled_at: string | null;
  due_at: string | null;
}): string | undefined {
  const { scheduled_at, due_at } = slot;
  return scheduled_at && scheduled_at !== due_at
    ? `moved from ${dayInWords(scheduled_at.slice(0, 10))}`
    : undefined;
}
