import * as z from 'zod/mini';
import { inField } from '../../errors/expected.ts';
import { explainRecord } from '../../explain/causes.ts';
import { choice, map, matching, parsed, refined, text } from '../../manifest/values.ts';
import { jsonOf } from '../../record/json.ts';
import { parseOutcome } from '../../record/reasons.ts';
import { listAudit } from '../../store/tables/audit.ts';
import { listHistory } from '../../store/tables/history.ts';
import { DAY, floorTo } from '../../time/duration.ts';
import { parseDate, parseEnd, parseSince, parseSpan } from '../../time/moment.ts';
import { resolveName } from '../../views/named-job.ts';
import { numeral, route } from '../route.ts';
import * as reply from '../schemas.ts';
import { BUCKET, timelineOf } from '../timeline.ts';

const PAGE = {
  cursor: z.optional(refined(matching(/^\d{1,15}$/, 'the next_cursor of the page before'), Number)),
  limit: z.optional(numeral(1, 500)),
};
const PAGE_SIZE = 50;

export const HISTORY_ROUTES = [
  route({
    method: 'GET',
    path: '/api/runs',
    summary: 'Records, skips included, newest first',
    returns: 'runs, and next_cursor, which is null on the last page',
    reply: reply.pageOf('runs', z.union([reply.record, reply.explainedRecord])),
    input: map({
      job: z.optional(text(128)),
      outcome: z.optional(parsed('an outcome', parseOutcome)),
      since: z.optional(text(64)),
      from: z.optional(text(64)),
      to: z.optional(text(64)),
      with: z.optional(choice('causes')),
      ...PAGE,
    }),
    async handle(
      { snapshot, now },
      { job, outcome, since, from, to, cursor: before, limit = PAGE_SIZE, ...query },
    ) {
      const { site } = snapshot.settings;
      const instantOf = (field: string, typed: string | undefined, parse: typeof parseSince) =>
        typed === undefined ? undefined : inField(field, () => parse(typed, site.timezone, now));
      const { sql } = (await snapshot.open).store;
      const { runs, cursor } = await listHistory(sql, {
        job: job && (await resolveName(sql, snapshot, job)).id,
        since: instantOf('since', since, parseSince),
        dueFrom: instantOf('from', from, parseSince),
        dueBefore: instantOf('to', to, parseEnd),
        outcome,
        before,
        limit,
      });
      return {
        runs: query.with
          ? await Promise.all(runs.map((record) => explainRecord(sql, record, now)))
          : runs.map(jsonOf),
        next_cursor: cursor?.toString() ?? null,
      };
    },
  }),
  route({
    method: 'GET',
    path: '/api/audit',
    summary: 'Changes to the controls, newest first',
    returns: 'entries, and next_cursor, which is null on the last page',
    reply: reply.pageOf('entries', reply.auditEntry),
    input: map(PAGE),
    async handle({ snapshot }, { cursor, limit = PAGE_SIZE }) {
      const found = await listAudit((await snapshot.open).store.sql, limit + 1, cursor);
      return {
        entries: found.slice(0, limit),
        next_cursor: found.length > limit ? String(found[limit - 1]?.id) : null,
      };
    },
  }),
  route({
    method: 'GET',
    path: '/api/timeline',
    summary: "Each job's outcomes by half hour, on a date or in the last 24 hours",
    returns:
      'buckets, cells that point into them, and the spans of outages, pauses, blackouts and missed slots',
    reply: reply.timeline,
    input: map({ date: z.optional(parsed('a date', parseDate)), jobs: z.optional(text(16_000)) }),
    async handle({ snapshot, now }, { date, jobs }) {
      const { store, rules } = await snapshot.open;
      const end = floorTo(now, BUCKET) + BUCKET;
      const day = date ? parseSpan(date, rules.settings.site.timezone) : { from: end - DAY, until: end };
      const names = new Set(jobs?.normalize().split(','));
      const chosen =
        jobs === undefined ? undefined : rules.settings.jobs.filter(({ name }) => names.has(name));
      return timelineOf(store.sql, rules, { day, chosen, now });
    },
  }),
];
