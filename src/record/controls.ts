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

export interface Controls {
  pauses: Pause[];
  blackouts: StoredBlackout[];
  policies: ReadonlyMap<string, PolicyOverride>;
  synced: ReadonlyMap<number, HolidayYear>;
}

export function isInForce({ lifted, until }: Pause, now: number): boolean {
  return !lifted && (until === null || until > now);
}

export const NO_CONTROLS: Controls = { pauses: [], blackouts: [], policies: new Map(), synced: new Map() };
