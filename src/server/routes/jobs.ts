import * as z from 'zod/mini';
import { acknowledge, acknowledgeSlot } from '../../controls/ack.ts';
import { resume } from '../../controls/pauses.ts';
import { policyOfPreference, preferenceOf, refuseDeadPolicy, setPreference } from '../../controls/policy.ts';
import { ifOpen, ifPause, ifPolicy } from '../../controls/unchanged.ts';
import { InputError, inField } from '../../errors/expected.ts';
import { explainNamed } from '../../explain/ask.ts';
import { daysSchema, modeSchema } from '../../manifest/schema.ts';
import { settingsOf } from '../../manifest/settings.ts';
import { choice, expecting, flag, list, map, refined, text } from '../../manifest/values.ts';
import { readSituations } from '../../tick/read-state.ts';
import { parseInstant, parseSpan } from '../../time/moment.ts';
import { findNamedSlot } from '../../views/named-slot.ts';
import { upcomingSlots } from '../../views/upcoming.ts';
import { IF_PAUSE, NOTE, numeral, PARAMS, TIME, WAIT } from '../fields.ts';
import { showJobs } from '../job-views.ts';
import { openSlotsOf } from '../open-slots.ts';
import { policyChanges, policyPatchSchema } from '../policy-patch.ts';
import { type Context, commit, jobOf, route } from '../route.ts';
import { planRun, runJob } from '../run-job.ts';
import * as reply from '../schemas.ts';
import { pauseFrom } from './controls.ts';

const QUERY_FLAG = z.optional(refined(choice('true', 'false'), (typed) => typed === 'true'));
const IF_POLICY = z.optional(map({ mode: modeSchema, days: z.nullable(daysSchema) }));
/** What a `schedule_policy` of null means. */
const RESET = { mode: null, days: null, blackout_ranges: null };

export const JOB_ROUTES = [
  route({
    method: 'GET',
    path: '/api/scheduler/jobs',
    summary: 'Every job, with its effective schedule_policy',
    returns: 'A list of jobs, as `dispatch list --json` prints',
    reply: z.array(reply.job),
    handle: (context) => showJobs(context, context.rules.settings.jobs),
  }),
  route({
    method: 'GET',
    path: '/api/scheduler/jobs/{name}',
    summary: 'One job',
    returns: 'The job',
    reply: reply.job,
    handle: showJob,
  }),
  route({
    method: 'GET',
    path: '/api/scheduler/jobs/{name}/next',
    summary: "A job's coming slots, with those that will be skipped",
    returns: 'What `dispatch next --json` prints',
    reply: z.array(reply.upcoming),
    input: map({ count: numeral(1, 500) }),
    async handle(context, { count = 5 }) {
      const { snapshot, store, rules, now } = context;
      // Under a refused manifest nothing is coming, and this says why.
      settingsOf(snapshot.inspection);
      const jobs = [jobOf(context)];
      return upcomingSlots(store.sql, await readSituations(store.sql, rules, jobs, now), count);
    },
  }),
  route({
    method: 'GET',
    path: '/api/scheduler/jobs/{name}/explain',
    summary: "Why a job's slot ran, did not or will not. By default, the latest",
    returns: 'What `dispatch explain --json` prints',
    reply: reply.explanation,
    input: map({ at: TIME }),
    handle({ id, snapshot, store, now }, { at }) {
      const span =
        at === undefined ? undefined : inField('at', () => parseSpan(at, snapshot.settings.site.timezone));
      return explainNamed(store.sql, snapshot.inspection, { typed: id, span, now });
    },
  }),
  route({
    method: 'GET',
    path: '/api/scheduler/jobs/{name}/open',
    summary: "A job's slots that failed or were missed, and are neither backfilled nor acknowledged",
    returns: 'Their total, and the oldest of them',
    reply: reply.openSlots,
    input: map({ limit: numeral(0, 500) }),
    handle: (context, { limit = 50 }) => openSlotsOf(context.store.sql, jobOf(context), limit, context.now),
  }),
  route({
    method: 'PATCH',
    path: '/api/scheduler/jobs/{name}',
    summary: "Override a job's policy key by key, where null resets, or pause or resume it",
    returns: 'The job as it now is',
    reply: reply.job,
    input: map({
      schedule_policy: z.nullish(policyPatchSchema),
      paused: z.optional(flag),
      // Every policy is checked, so it has no effect. Clients may still send it.
      strict: z.optional(flag),
      until: TIME,
      note: NOTE,
      if_pause: IF_PAUSE,
      if_policy: IF_POLICY,
    }),
    async handle(context, { schedule_policy: patch, paused, strict, if_pause, if_policy, ...fields }) {
      const job = jobOf(context);
      const stray = Object.keys(fields)[0];
      if (stray && !paused) throw new InputError(`${stray}: expected only with "paused": true`, stray);
      const changes = [ifPause(job, if_pause), ifPolicy(job, if_policy)];
      if (patch !== undefined)
        changes.push(...policyChanges(job, patch ?? RESET, context.rules, context.now));
      if (paused !== undefined) changes.push(paused ? pauseFrom(context, job, fields) : resume(job));
      return showJob((await commit(context, ...changes)).changed);
    },
  }),
  route({
    method: 'GET',
    path: '/api/scheduler/jobs/{name}/run',
    summary: 'What running a job now would do. It calls nothing',
    returns: 'The slot that it would serve, if any, and why it would be skipped, if it would',
    reply: reply.runPlan,
    input: map({ force: QUERY_FLAG, with_params: QUERY_FLAG }),
    handle: (context, { force, with_params }) =>
      planRun(context, jobOf(context), { force, params: with_params ? {} : undefined }),
  }),
  route({
    method: 'POST',
    path: '/api/scheduler/jobs/{name}/run',
    summary: 'Run a job now, as `dispatch --job` does',
    returns: 'Its record, whether it is PASS, SKIP or FAIL',
    reply: reply.explainedRecord,
    input: map({
      force: z.optional(flag),
      note: NOTE,
      wait: WAIT,
      params: PARAMS,
      if_slot: z.nullish(text(64)),
    }),
    handle(context, { if_slot: typed, ...options }) {
      const job = jobOf(context);
      const if_slot = typed == null ? typed : inField('if_slot', () => parseInstant(typed, job.timezone));
      return runJob(context, job, { ...options, if_slot });
    },
  }),
  route({
    method: 'POST',
    path: '/api/scheduler/jobs/{name}/ack',
    summary: "Clear a job's failed and missed slots, or one slot, from the status, as `dispatch ack` does",
    returns: 'The audit entry as `change`, which is null when no problem was open',
    reply: z.looseObject({ change: z.nullable(reply.auditEntry) }),
    input: map({ note: NOTE, slot: TIME, if_open: z.optional(text(64)) }),
    async handle(context, { note, slot: typed, if_open }) {
      const job = jobOf(context);
      const { store, rules, now } = context;
      const slot =
        typed === undefined ? undefined : await findNamedSlot(store.sql, { job, rules, now }, 'slot', typed);
      const change = slot
        ? acknowledgeSlot(job, slot, note || null, rules.settings.history.enabled)
        : acknowledge(job, note || null);
      const { entry } = await commit(context, ifOpen(job, slot, if_open), change);
      return { change: entry ?? null };
    },
  }),
  route({
    method: 'GET',
    path: '/api/preferences/{name}',
    summary: "A job's mode and days, as a preference",
    returns: 'schedule_type and schedule_days',
    reply: reply.preference,
    handle: (context) => preferenceOf(jobOf(context), context.rules),
  }),
  route({
    method: 'PUT',
    path: '/api/preferences/{name}',
    summary: "Set a job's mode and days from a preference",
    returns: 'schedule_type and schedule_days',
    reply: reply.preference,
    input: map({
      schedule_type: choice('workday', 'everyday', 'weekdays', 'weekends', 'custom'),
      schedule_days: z.nullish(list(text(64)).check(z.maxLength(7, expecting('at most 7 days')))),
      if_policy: IF_POLICY,
    }),
    async handle(context, { schedule_type, schedule_days, if_policy }) {
      const job = jobOf(context);
      const preference = { schedule_type, schedule_days: schedule_days ?? [] };
      refuseDeadPolicy(job, policyOfPreference(preference), context.rules, context.now);
      const { changed } = await commit(context, ifPolicy(job, if_policy), setPreference(job, preference));
      return preferenceOf(job, changed.rules);
    },
  }),
];

async function showJob(context: Context) {
  const [view] = await showJobs(context, [jobOf(context)]);
  return view;
}
