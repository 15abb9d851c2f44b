import * as z from 'zod/mini';
import { parseBlackout } from '../../calendar/blackout.ts';
import { addBlackout, listBlackouts, refuseIdleBlackout, removeBlackout } from '../../controls/blackouts.ts';
import { pause, resume } from '../../controls/pauses.ts';
import { ifPause } from '../../controls/unchanged.ts';
import { InputError, inField } from '../../errors/expected.ts';
import { findJob, type Job } from '../../manifest/manifest.ts';
import { blackoutSchema } from '../../manifest/schema.ts';
import { flag, map, text } from '../../manifest/values.ts';
import type { Change } from '../../store/tables/audit.ts';
import { parseUntil } from '../../time/moment.ts';
import { IF_PAUSE, NOTE, numeral, TIME } from '../fields.ts';
import { type Context, commit, route } from '../route.ts';
import * as reply from '../schemas.ts';

export const CONTROL_ROUTES = [
  route({
    method: 'GET',
    path: '/api/blackouts',
    summary: "Every blackout, the manifest's too",
    returns: 'A list of blackouts',
    reply: z.array(reply.blackout),
    handle: ({ rules }) => listBlackouts(rules),
  }),
  route({
    method: 'POST',
    path: '/api/blackouts',
    summary: 'Add a blackout for one job, or for all',
    returns: 'The blackout, with its id',
    reply: reply.blackout,
    status: 201,
    input: map({ ...blackoutSchema.shape, job: z.nullish(text(128)), strict: z.optional(flag) }),
    async handle(context, { job: name, strict, ...range }) {
      const { rules, now } = context;
      const { settings } = rules;
      const blackout = inField('end', () => parseBlackout(range, settings.site.timezone));
      const job = name == null ? undefined : findJob(settings, name);
      if (strict) refuseIdleBlackout(job, blackout, rules, now);
      return (await commit(context, addBlackout(job, blackout))).entry?.after;
    },
  }),
  route({
    method: 'DELETE',
    path: '/api/blackouts/{id}',
    summary: 'Remove a stored blackout',
    returns: 'The blackout that was removed',
    reply: reply.blackout,
    async handle(context) {
      const { id, rules } = context;
      if (!/^\d{1,15}$/.test(id)) throw new InputError('id: expected a whole number', 'id');
      return (await commit(context, removeBlackout(Number(id), rules.settings.jobs))).entry?.before;
    },
  }),
  route({
    method: 'PUT',
    path: '/api/pause',
    summary: 'Pause every job',
    returns: 'The pause',
    reply: reply.pause,
    input: map({ until: TIME, note: NOTE, if_pause: IF_PAUSE }),
    handle: async (context, { if_pause, ...fields }) =>
      (await commit(context, ifPause(null, if_pause), pauseFrom(context, null, fields))).entry?.after,
  }),
  route({
    method: 'DELETE',
    path: '/api/pause',
    summary: 'End the pause of every job',
    returns: 'The pause that was ended, or null',
    reply: z.nullable(reply.pause),
    input: map({ if_pause: numeral(1, Number.MAX_SAFE_INTEGER) }),
    handle: async (context, { if_pause }) =>
      (await commit(context, ifPause(null, if_pause), resume(null))).entry?.after ?? null,
  }),
];

export function pauseFrom(
  { snapshot, now }: Context,
  job: Job | null,
  { until, note }: { until?: string | undefined; note?: string | undefined },
): Change {
  const end = until ? inField('until', () => parseUntil(until, snapshot.settings.site.timezone, now)) : null;
  return pause(job, end, note || null);
}
