/** What operators have changed on top of the manifest. */
import type { Blackout } from '../calendar/blackout.ts';
import type { HolidayYear } from '../calendar/holidays.ts';
import type { Mode } from '../calendar/open-day.ts';
import type { Weekday } from '../calendar/weekdays.ts';

export interface Pause {
  id: number;
  /** Null for every job. */
  job: string | null;
  from: number;
  until: number | null;
  /** Whether `until` was set by a resume. */
  lifted: boolean;
  by: string;
  note: string | null;
}

export interface StoredBlackout extends Blackout {
  id: number;
  job: string | null;
  by: string;
}

export interface Preference {
  schedule_type: 'workday' | 'everyday' | 'weekdays' | 'weekends' | 'custom';
  schedule_days: string[];
}

export interface PolicyOverride {
  mode?: Mode | undefined;
  days?: Weekday[] | undefined;
  /** The words that `mode` and `days` were set with, since several come to the same thing. */
  preference?: Preference | undefined;
}

/** A time that the store has forgotten, since it was put back from a backup. */
export interface Restore {
  /** The last write that the backup has. */
  from: number;
  /** When the restore was noticed. */
  until: number;
  /** When the first tick came after that. The manifest that it read may have been in force all along. */
  firstTickAt?: number | undefined;
  /** The IDs of the guards' receipts that the backup knows. Absent until the backup's own runs have been marked. */
  receiptsIds?: string[] | undefined;
}

export interface Controls {
  pauses: Pause[];
  blackouts: StoredBlackout[];
  policies: ReadonlyMap<string, PolicyOverride>;
  synced: ReadonlyMap<number, HolidayYear>;
  /** The latest, if there has been one. */
  restore?: Restore | undefined;
}

export function isInForce({ lifted, until }: Pause, now: number): boolean {
  return !lifted && (until === null || until > now);
}

export const NO_CONTROLS: Controls = { pauses: [], blackouts: [], policies: new Map(), synced: new Map() };
