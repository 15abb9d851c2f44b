import type { Days } from './days.ts';

/** When a schedule fires. The lists are sorted. */
export interface Pattern extends Days {
  seconds: number[];
  minutes: number[];
  hours: number[];
  /** Across a clock change a fixed-time job runs once, and a wildcard job follows the clock. */
  timing: 'fixed' | 'wildcard';
}
