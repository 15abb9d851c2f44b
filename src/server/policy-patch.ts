/** The `schedule_policy` of a PATCH. A client may send back all that GET gave it, with what it wants changed. */
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { type Blackout, parseBlackout } from '../calendar/blackout.ts';
import { parseCountry } from '../calendar/workday.ts';
import { type BlackoutView, replaceBlackouts } from '../controls/blackouts.ts';
import { type PolicyPatch, patchPolicy, refuseDeadPolicy } from '../controls/policy.ts';
import { InputError, inField } from '../errors/expected.ts';
import { moveKeys } from '../manifest/calendar-schema.ts';
import type { Job } from '../manifest/manifest.ts';
import { blackoutSchema, daysSchema, modeSchema } from '../manifest/schema.ts';
import { choice, list, map, parsed, text } from '../manifest/values.ts';
import type { Rules } from '../plan/rules.ts';
import type { Change } from '../store/tables/audit.ts';
import { type JobView, viewPolicy } from '../views/jobs.ts';

const MAX_RANGES = 100;
const MANIFEST_ONLY = ['calendar', 'roll', 'offset', 'hours', 'country', 'timezone'] as const;

/** Of the keys that GET adds to a blackout, only `source` and `job_name` are read. */
const range = map({
  ...blackoutSchema.shape,
  source: z.nullish(choice('manifest', 'store')),
  job_name: z.nullish(text(128)),
  id: z.nullish(z.number()),
  by: z.nullish(z.string()),
  from: z.nullish(z.string()),
  until: z.nullish(z.string()),
});

export const policyPatchSchema = map({
  mode: z.nullish(modeSchema),
  days: z.nullish(daysSchema),
  blackout_ranges: z.nullish(list(range)),
  ...moveKeys,
  country: z.nullish(parsed('KR', parseCountry)),
  hours: z.nullish(text(64)),
  timezone: z.nullish(text(64)),
});

type Typed = z.output<typeof policyPatchSchema>;
type Shown = JobView['schedule_policy'];

export function policyChanges(job: Job, typed: Typed, rules: Rules, now: number): Change[] {
  const shown = viewPolicy(job, rules);
  refuseManifestOnly(typed, shown);
  const patch = patchOf(typed, shown);
  refuseDeadPolicy(job, patch, rules, now);
  const changes = [patchPolicy(job, patch)];
  if (typed.blackout_ranges !== undefined)
    changes.push(replaceBlackouts(job, ownBlackouts(job, typed.blackout_ranges ?? [], shown)));
  return changes;
}

function refuseManifestOnly(typed: Typed, shown: Shown): void {
  const key = MANIFEST_ONLY.find((each) => typed[each] != null && typed[each] !== shown[each]);
  if (!key) return;
  const field = `schedule_policy.${key}`;
  throw new InputError(`${field}: expected ${shown[key]}, since only the manifest can change it`, field);
}

/** A value that was only sent back must not become an override, which would outrank later edits of the manifest. */
function patchOf(typed: Typed, shown: Shown): PolicyPatch {
  const isSentBack = MANIFEST_ONLY.some((key) => key in typed);
  return {
    mode: isSentBack && typed.mode === shown.mode ? undefined : typed.mode,
    days: isSentBack && isDeepStrictEqual(typed.days, shown.days) ? undefined : typed.days,
  };
}

/** GET also lists the manifest's blackouts, and those of every job. They are not this job's to replace. */
function ownBlackouts(job: Job, ranges: z.output<typeof range>[], shown: Shown): Blackout[] {
  const own: Blackout[] = [];
  for (const [index, typed] of ranges.entries()) {
    const field = `schedule_policy.blackout_ranges[${index}]`;
    if (!isInherited(typed)) {
      own.push(inField(`${field}.end`, () => parseBlackout(typed, job.timezone)));
    } else if (!shown.blackout_ranges.some((each) => isInherited(each) && isSameRange(each, typed))) {
      const message = `${field}: expected it unchanged, since it is the manifest's or holds for every job`;
      throw new InputError(message, field);
    }
  }
  const field = 'schedule_policy.blackout_ranges';
  if (own.length > MAX_RANGES) throw new InputError(`${field}: expected at most ${MAX_RANGES} ranges`, field);
  return own;
}

function isInherited({ source, job_name }: z.output<typeof range>): boolean {
  return source === 'manifest' || (source === 'store' && job_name === null);
}

function isSameRange(shown: BlackoutView, { start, end, note = null }: z.output<typeof range>): boolean {
  return shown.start === start && shown.end === end && shown.note === note;
}
