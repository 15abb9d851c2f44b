import * as z from 'zod/mini';
import { parseBlackout } from '../../calendar/blackout.ts';
import { findJob, type Job } from '../../config/manifest.ts';
import { blackoutSchema, daysSchema, modeSchema } from '../../config/schema.ts';
import { choice, expecting, flag, list, map, text } from '../../config/values.ts';
import { InputError, inField } from '../../errors/expected.ts';
import { acknowledge } from '../../operate/ack.ts';
import { replaceBlackouts } from '../../operate/blackouts.ts';
import { viewJobs } from '../../operate/jobs.ts';
import { resume } from '../../operate/pauses.ts';
import { patchPolicy, preferenceOf, setPreference } from '../../operate/policy.ts';
import type { Rules } from '../../plan/rules.ts';
import type { Store } from '../../store/store.ts';
import type { Change } from '../../store/tables/audit.ts';
import { type Context, route } from '../route.ts';
import { runJob } from '../run-job.ts';
import { PAUSE_FIELDS, pauseFrom } from './controls.ts';

const policyPatch = map({
  mode: z.nullish(modeSchema),
  days: z.nullish(daysSchema),
  blackout_ranges: z.nullish(list(blackoutSchema).check(z.maxLength(100, expecting('at most 100 ranges')))),
});

export const JOB_ROUTES = [
  route({
    method: 'GET',
    path: '/api/scheduler/jobs',
    summary: 'Every job, with its effective schedule_policy',
    returns: 'A list of jobs, as `dispatch list --json` prints',
    async handle({ snapshot, now }) {
      const { store, rules } = await snapshot.open;
      return viewJobs(store.sql, rules, rules.settings.jobs, now);
    },
  }),
  route({
    method: 'GET',
    path: '/api/scheduler/jobs/{name}',
    summary: 'One job',
    returns: 'The job',
    handle: async (context) => viewJob(context, await context.snapshot.open),
  }),
  route({
    method: 'PATCH',
    path: '/api/scheduler/jobs/{name}',
    summary: "Override a job's policy key by key, where null resets, or pause or resume it",
    returns: 'The job as it now is',
    input: map({ schedule_policy: z.nullish(policyPatch), paused: z.optional(flag), ...PAUSE_FIELDS }),
    async handle(context, { schedule_policy: patch, paused, ...fields }) {
      const job = await jobOf(context);
      const stray = Object.keys(fields)[0];
      if (stray && !paused) throw new InputError(`${stray}: expected only with "paused": true`, stray);
      const changes =
        patch === undefined
          ? []
          : policyChanges(job, patch ?? { mode: null, days: null, blackout_ranges: null });
      if (paused !== undefined) changes.push(paused ? pauseFrom(context, job, fields) : resume(job));
      return viewJob(context, await context.change(...changes));
    },
  }),
  route({
    method: 'POST',
    path: '/api/scheduler/jobs/{name}/run',
    summary: 'Run a job now, as `dispatch --job` does',
    returns: 'Its record, whether it is PASS, SKIP or FAIL',
    input: map({ force: z.optional(flag) }),
    handle: async (context, { force = false }) => runJob(context, (await jobOf(context)).name, force),
  }),
  route({
    method: 'POST',
    path: '/api/scheduler/jobs/{name}/ack',
    summary: "Clear a job's failure or missed slot from the status, as `dispatch ack` does",
    returns: 'The audit entry as `change`, which is null when nothing stood',
    input: map({ note: PAUSE_FIELDS.note }),
    async handle(context, { note }) {
      const { entries } = await context.change(acknowledge(await jobOf(context), note || null));
      return { change: entries[0] ?? null };
    },
  }),
  route({
    method: 'GET',
    path: '/api/preferences/{name}',
    summary: "A job's mode and days, as a preference",
    returns: 'schedule_type and schedule_days',
    handle: async (context) => preferenceOf(await jobOf(context), (await context.snapshot.open).rules),
  }),
  route({
    method: 'PUT',
    path: '/api/preferences/{name}',
    summary: "Set a job's mode and days from a preference",
    returns: 'schedule_type and schedule_days',
    input: map({
      schedule_type: choice('workday', 'everyday', 'weekdays', 'weekends', 'custom'),
      schedule_days: z.nullish(list(text(64)).check(z.maxLength(7, expecting('at most 7 days')))),
    }),
    async handle(context, { schedule_type, schedule_days }) {
      const job = await jobOf(context);
      const { rules } = await context.change(
        setPreference(job, { schedule_type, schedule_days: schedule_days ?? [] }),
      );
      return preferenceOf(job, rules);
    },
  }),
];

async function jobOf({ snapshot, id }: Context): Promise<Job> {
  return findJob((await snapshot.open).rules.settings, id);
}

async function viewJob({ id, now }: Context, { store, rules }: { store: Store; rules: Rules }) {
  return (await viewJobs(store.sql, rules, [findJob(rules.settings, id)], now))[0];
}

function policyChanges(
  job: Job,
  { blackout_ranges: ranges, ...patch }: z.output<typeof policyPatch>,
): Change[] {
  if (ranges === undefined) return [patchPolicy(job, patch)];
  const blackouts = (ranges ?? []).map((range, index) =>
    inField(`schedule_policy.blackout_ranges[${index}].end`, () => parseBlackout(range, job.timezone)),
  );
  return [patchPolicy(job, patch), replaceBlackouts(job, blackouts)];
}
