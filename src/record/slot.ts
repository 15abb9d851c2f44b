/** One firing of a schedule. */
export interface Slot {
  /** The schedule's own instant. It is the slot's identity: its claim and its key never move. */
  at: number;
  /** When it is to be called. Lateness, pauses, blackouts and the calendar are evaluated here. */
  due: number;
}

export function slotAt(at: number): Slot {
  return { at, due: at };
}
