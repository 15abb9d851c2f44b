/** Why a past slot was not to run, as far as the manifest and the controls still tell. Old records do not say. */
import { covers, type Interval, intervalOf } from '../../../calendar/blackout.ts';
import { findCalendar } from '../../../calendar/holidays.ts';
import { whyClosed } from '../../../calendar/open-day.ts';
import type { RunOfSlot } from '../../../record/run.ts';
import { addDays, dateAt, startOfDate } from '../../../time/zone.ts';
import { readControls } from '../../tables/controls.ts';
import { readHolds } from '../../tables/periods.ts';
import type { OldStore } from './old-store.ts';

export interface SkipRules {
  /** Whether the calendar or the policy's days rule out the run's slot that is due then. */
  isClosed(run: RunOfSlot, due: number): boolean;
  /** Whether a pause, a blackout or a hold covers it. */
  isHeld(due: number): boolean;
  /** The first instant after `due` at which either answer can change. */
  nextChange(run: RunOfSlot, due: number): number;
}

/** Gives the rules of the job with an id. `names` has the id of each name that is not itself one. */
export async function readSkipRules(
  old: OldStore,
  names: Map<string, string>,
): Promise<(id: string) => SkipRules> {
  const { settings } = old;
  const { pauses, blackouts, policies, synced } = await readControls(old.queries);
  const holds = await readHolds(old.queries);
  const jobs = new Map(settings?.jobs.map((job) => [names.get(job.id) ?? job.id, job]));

  const skipRulesOf = (id: string): SkipRules => {
    const job = jobs.get(id);
    const isOwn = (control: { job: string | null }) => control.job === null || control.job === id;
    const calendar = settings && job && { ...findCalendar(settings.calendars, job.calendar), synced };
    const days = policies.get(id)?.days ?? job?.policy.days ?? null;
    const allBlackouts = job
      ? [...(settings?.blackouts ?? []), ...job.blackouts, ...blackouts.filter(isOwn)]
      : [];
    const held: Interval[] = [
      ...holds,
      ...pauses.filter(isOwn).map(({ from, until }) => ({ from, until: until ?? Infinity })),
      ...allBlackouts.map((blackout) => intervalOf(blackout, job?.timezone ?? 'UTC')),
    ];
    return {
      isClosed: ({ mode, timezone }, due) =>
        calendar !== undefined && whyClosed({ mode, days }, calendar, dateAt(due, timezone)) !== undefined,
      isHeld: (due) => held.some((interval) => covers(interval, due)),
      nextChange({ timezone }, due) {
        const edges = held.flatMap(({ from, until }) => [from, until]).filter((edge) => edge > due);
        return Math.min(startOfDate(addDays(dateAt(due, timezone), 1), timezone), ...edges);
      },
    };
  };
  const known = new Map<string, SkipRules>();
  return (id) => {
    const rules = known.get(id) ?? skipRulesOf(id);
    known.set(id, rules);
    return rules;
  };
}
