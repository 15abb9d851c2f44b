import { formatInstant } from '../time/zone.ts';
import type { RecordJson } from './json.ts';

/** What a tick has to say that is not about one slot. */
export interface TickEvent {
  event:
    | 'lock-busy'
    | 'manifest-refused'
    | 'error'
    | 'warning'
    | 'alert'
    | 'cursor-reset'
    | 'calendar-unknown'
    | 'calendar-synced';
  at: string;
  message: string;
  lane?: string;
}

/** A line of the log. */
export type Entry = RecordJson | TickEvent;

export function eventAt(
  now: number,
  zone: string,
  event: TickEvent['event'],
  message: string,
  lane?: string,
): TickEvent {
  return { event, at: formatInstant(now, zone), message, ...(lane === undefined ? {} : { lane }) };
}

export function isRecord(entry: Entry): entry is RecordJson {
  return 'run_id' in entry;
}
