import * as z from 'zod/mini';
import { previewBackfill } from '../../backfill/result.ts';
import { InputError } from '../../errors/expected.ts';
import { expecting, flag, map, text } from '../../manifest/values.ts';
import { backfill, parseBackfillRange } from '../../run/backfill.ts';
import { NOTE, PARAMS, TIME, WAIT } from '../fields.ts';
import { jobOf, route } from '../route.ts';
import { requestOf } from '../run-job.ts';
import * as reply from '../schemas.ts';

export const BACKFILL_ROUTES = [
  route({
    method: 'POST',
    path: '/api/scheduler/jobs/{name}/backfill',
    summary: "Call a job's past slots, as `dispatch backfill` does",
    returns: 'The records of the calls, the slots that were left, and why it stopped early, if it did',
    reply: reply.backfill,
    input: map({
      from: text(64),
      to: TIME,
      again: z.optional(z.literal([true, false, 'open'], expecting('true, false or "open"'))),
      params: PARAMS,
      dry_run: z.optional(flag),
      note: NOTE,
      wait: WAIT,
    }),
    async handle(context, { again = false, dry_run, note, wait, params, ...range }) {
      if (params && again === 'open')
        throw new InputError('again: expected true or false with params, which close no open slot', 'again');
      const { store, rules, now, author } = context;
      const job = jobOf(context);
      const asked = {
        ...parseBackfillRange(job, range, ['from', 'to'], now),
        name: job.name,
        again,
        params,
        note: note || null,
      };
      return dry_run
        ? previewBackfill(store.sql, rules, asked, now)
        : backfill(requestOf(context, wait), asked, author());
    },
  }),
];
