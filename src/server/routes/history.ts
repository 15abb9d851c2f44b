import * as z from 'zod/mini';
import { map, matching, parsed, refined, text } from '../../config/values.ts';
import { inField } from '../../errors/expected.ts';
import { resolveName } from '../../operate/named-job.ts';
import { jsonOf } from '../../record/json.ts';
import { parseOutcome } from '../../record/reasons.ts';
import { listAudit } from '../../store/tables/audit.ts';
import { countRuns, listRuns, type TimelineCell } from '../../store/tables/runs.ts';
import { DAY, floorTo, MINUTE } from '../../time/duration.ts';
import { parseSince } from '../../time/moment.ts';
import { formatInstant } from '../../time/zone.ts';
import { route } from '../route.ts';
import * as reply from '../schemas.ts';

export interface Timeline {
  /** When each bucket starts. */
  buckets: string[];
  cells: TimelineCell[];
}

const PAGE = {
  cursor: z.optional(refined(matching(/^\d{1,15}$/, 'the next_cursor of the page before'), Number)),
  limit: z.optional(refined(matching(/^([1-9]\d?|[1-4]\d\d|500)$/, 'a whole number from 1 to 500'), Number)),
};
const PAGE_SIZE = 50;
const BUCKET = 30 * MINUTE;

export const HISTORY_ROUTES = [
  route({
    method: 'GET',
    path: '/api/runs',
    summary: 'Records, skips included, newest first',
    returns: 'runs, and next_cursor, which is null on the last page',
    reply: reply.pageOf('runs', reply.record),
    input: map({
      job: z.optional(text(128)),
      outcome: z.optional(parsed('an outcome', parseOutcome)),
      since: z.optional(text(64)),
      ...PAGE,
    }),
    async handle({ snapshot, now }, { job, outcome, since: typed, cursor: before, limit = PAGE_SIZE }) {
      const since = typed
        ? inField('since', () => parseSince(typed, snapshot.settings.site.timezone, now))
        : undefined;
      const { sql } = (await snapshot.open).store;
      const { runs, cursor } = await listRuns(sql, {
        job: job && (await resolveName(sql, snapshot, job)).id,
        outcome,
        since,
        before,
        limit,
      });
      return { runs: runs.map(jsonOf), next_cursor: cursor?.toString() ?? null };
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
    summary: 'How many records of each job and outcome fall in each half hour of the last 24',
    returns: 'buckets, and cells that point into them',
    reply: z.looseObject({ buckets: z.array(reply.text), cells: z.array(z.looseObject({})) }),
    async handle({ snapshot, now }): Promise<Timeline> {
      const from = floorTo(now, BUCKET) + BUCKET - DAY;
      const zone = snapshot.settings.site.timezone;
      const { store, rules } = await snapshot.open;
      const names = new Map(rules.settings.jobs.map(({ id, name }) => [id, name]));
      const cells = await countRuns(store.sql, from, from + DAY, BUCKET);
      return {
        buckets: Array.from({ length: DAY / BUCKET }, (_, index) =>
          formatInstant(from + index * BUCKET, zone),
        ),
        cells: cells.map((cell) => ({ ...cell, job_name: names.get(cell.job_name) ?? cell.job_name })),
      };
    },
  }),
];
