import { isDeepStrictEqual } from 'node:util';
import { type Mode, whyClosed } from '../calendar/open-day.ts';
import { isWeekend, parseWeekdays, WEEKDAYS, type Weekday } from '../calendar/weekdays.ts';
import { InputError, inField } from '../errors/expected.ts';
import type { Job } from '../manifest/manifest.ts';
import { calendarOf, overridden, policyOf, type Rules } from '../plan/rules.ts';
import type { PolicyOverride, Preference } from '../record/controls.ts';
import { nextSlot } from '../schedule/slots.ts';
import type { Change } from '../store/tables/audit.ts';
import { readPolicies, writePolicy } from '../store/tables/controls.ts';
import { parseSpan } from '../time/moment.ts';
import { addDays, dateAt } from '../time/zone.ts';

/** A key that is absent stays as it is, and null gives it back to the manifest. */
export interface PolicyPatch {
  mode?: Mode | null | undefined;
  days?: Weekday[] | null | undefined;
}

/** A date of the year has met every weekday by then. */
const LOOK_AHEAD_DAYS = 12 * 366;

const DAYS_OF: Partial<Record<Preference['schedule_type'], Weekday[]>> = {
  everyday: [...WEEKDAYS],
  weekdays: WEEKDAYS.filter((day) => !isWeekend(day)),
  weekends: WEEKDAYS.filter(isWeekend),
};

export function patchPolicy(job: Job, patch: PolicyPatch): Change {
  return override(job, (old) => patched(old, patch));
}

/** Refuses a patch after which none of the job's slots would fall on an open day, or move to one. */
export function refuseDeadPolicy(job: Job, patch: PolicyPatch, rules: Rules, now: number): void {
  const policy = overridden(job, patched(rules.controls.policies.get(job.id) ?? {}, patch));
  const today = dateAt(now, job.timezone);
  for (let days = 0; days < LOOK_AHEAD_DAYS; days++) {
    const date = addDays(today, days);
    if (whyClosed(policy, calendarOf(job, rules), date)) continue;
    const { from, until } = parseSpan(date, job.timezone);
    if (job.move || nextSlot(job, from - 1, until - 1) !== undefined) return;
  }
  throw new InputError(
    `${job.name} would never run: its schedule has no slot on a day that this policy allows. To stop it, pause it.`,
    'schedule_policy',
  );
}

/** `workday` may be narrowed by days, and `custom` must be. The other types name their days themselves. */
export function setPreference(job: Job, preference: Preference): Change {
  const { schedule_type: type, schedule_days: typed } = preference;
  const given =
    typed.length > 0 || type === 'custom' ? inField('schedule_days', () => parseWeekdays(typed)) : undefined;
  const implied = DAYS_OF[type];
  if (given && implied && !isDeepStrictEqual(given, implied)) {
    throw new InputError(
      `schedule_days: ${type} means ${implied.join(', ')}; use custom for other days`,
      'schedule_days',
    );
  }
  const mode = type === 'workday' ? 'workday' : 'always';
  return override(job, () => ({ mode, days: given ?? implied ?? [...WEEKDAYS], preference }));
}

export function preferenceOf(job: Job, rules: Rules): Preference {
  const stored = rules.controls.policies.get(job.id)?.preference;
  if (stored) return stored;
  const { mode, days } = policyOf(job, rules);
  if (mode === 'workday') return { schedule_type: 'workday', schedule_days: days ?? [] };
  const named = (['everyday', 'weekdays', 'weekends'] as const).find((type) =>
    isDeepStrictEqual(DAYS_OF[type], days ?? WEEKDAYS),
  );
  return { schedule_type: named ?? 'custom', schedule_days: named ? [] : (days ?? []) };
}

function patched(old: PolicyOverride, { mode, days }: PolicyPatch): PolicyOverride {
  if (mode === undefined && days === undefined) return old;
  return {
    mode: mode === undefined ? old.mode : (mode ?? undefined),
    days: days === undefined ? old.days : (days ?? undefined),
  };
}

function override(job: Job, update: (old: PolicyOverride) => PolicyOverride): Change {
  return async (tx) => {
    const old = (await readPolicies(tx)).get(job.id) ?? {};
    const next = update(old);
    if (JSON.stringify(next) === JSON.stringify(old)) return [];
    await writePolicy(tx, job.id, next);
    return [
      { action: 'policy', job_name: job.name, before: overridden(job, old), after: overridden(job, next) },
    ];
  };
}
