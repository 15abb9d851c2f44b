import * as z from 'zod/mini';
import { InputError, inField } from '../../errors/expected.ts';
import { explainRecord } from '../../explain/causes.ts';
import type { Job } from '../../manifest/manifest.ts';
import { choice, map, matching, parsed, refined, text } from '../../manifest/values.ts';
import { jsonOf } from '../../record/json.ts';
import { parseOutcome } from '../../record/reasons.ts';
import type { Queries } from '../../store/engine/sql.ts';
import { listAudit } from '../../store/tables/audit.ts';
import { type HistoryFilter, listHistory, listHistoryByDue } from '../../store/tables/history.ts';
import { DAY, floorTo } from '../../time/duration.ts';
import { parseDate, parseEnd, parseSince, parseSpan } from '../../time/moment.ts';
import { type NamedJob, resolveName } from '../../views/named-job.ts';
import { NAME, NAMES, numeral, TIME } from '../fields.ts';
import { searchJobs } from '../job-views.ts';
import { route } from '../route.ts';
import * as reply from '../schemas.ts';
import { BUCKET, timelineOf } from '../timeline.ts';

const A_CURSOR = 'the next_cursor of the page before';
const LIMIT = numeral(1, 500);
const PAGE_SIZE = 50;

export const HISTORY_ROUTES = [
  route({
    method: 'GET',
    path: '/api/runs',
    summary: 'Records, skips included, newest first',
    returns: 'runs, and next_cursor, which is null on the last page',
    reply: reply.pageOf('runs', z.union([reply.record, reply.explainedRecord])),
    input: map({
      job: NAME,
      q: NAME,
      run_id: z.optional(text(64)),
      outcome: z.optional(parsed('an outcome', parseOutcome)),
      since: TIME,
      from: TIME,
      to: TIME,
      with: z.optional(choice('causes')),
      order: z.optional(choice('written', 'due')),
      cursor: z.optional(matching(/^\d{1,15}(-\d{1,15})?$/, A_CURSOR)),
      limit: LIMIT,
    }),
    async handle({ snapshot, store: { sql }, rules, now }, query) {
      const { site } = snapshot.settings;
      const instantOf = (field: 'since' | 'from' | 'to', parse: typeof parseSince) => {
        const typed = query[field];
        return typed === undefined ? undefined : inField(field, () => parse(typed, site.timezone, now));
      };
      const filter: HistoryFilter = {
        job: query.job && (await resolveName(sql, snapshot, query.job)).id,
        jobs: query.q
          ? idsMatching(await resolveName(sql, snapshot, query.q), rules.settings.jobs)
          : undefined,
        runId: query.run_id,
        outcome: query.outcome,
        since: instantOf('since', parseSince),
        dueFrom: instantOf('from', parseSince),
        dueBefore: instantOf('to', parseEnd),
        limit: query.limit ?? PAGE_SIZE,
      };
      const list = query.order === 'due' ? pageByDue : pageByWriting;
      const { runs, next_cursor } = await list(sql, filter, query.cursor?.split('-').map(Number));
      return {
        runs: query.with
          ? await Promise.all(runs.map((record) => explainRecord(sql, record, now)))
          : runs.map(jsonOf),
        next_cursor,
      };
    },
  }),
  route({
    method: 'GET',
    path: '/api/audit',
    summary: 'Changes to the controls, newest first',
    returns: 'entries, and next_cursor, which is null on the last page',
    reply: reply.pageOf('entries', reply.auditEntry),
    input: map({ cursor: z.optional(refined(matching(/^\d{1,15}$/, A_CURSOR), Number)), limit: LIMIT }),
    async handle({ store }, { cursor, limit = PAGE_SIZE }) {
      const found = await listAudit(store.sql, limit + 1, cursor);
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
      'buckets, cells that point into them, the spans of outages, pauses, blackouts and missed slots, and every job that failed',
    reply: reply.timeline,
    input: map({ date: z.optional(parsed('a date', parseDate)), jobs: NAMES }),
    handle({ store, rules, now }, { date, jobs }) {
      const end = floorTo(now, BUCKET) + BUCKET;
      const day = date ? parseSpan(date, rules.settings.site.timezone) : { from: end - DAY, until: end };
      const names = new Set(jobs?.normalize().split(','));
      const chosen =
        jobs === undefined ? undefined : rules.settings.jobs.filter(({ name }) => names.has(name));
      return timelineOf(store.sql, rules, { day, chosen, now });
    },
  }),
];

/** A whole name means that job alone. It may also be of a job that has left the manifest. */
function idsMatching({ id, name, job }: NamedJob, jobs: Job[]): string[] {
  return job ? [id] : [id, ...searchJobs(jobs, name).map((each) => each.id)];
}

async function pageByWriting(queries: Queries, filter: HistoryFilter, cursor: number[] | undefined) {
  if (cursor && cursor.length !== 1) throw new InputError(`cursor: expected ${A_CURSOR}`, 'cursor');
  const page = await listHistory(queries, { ...filter, before: cursor?.[0] });
  return { runs: page.runs, next_cursor: page.cursor?.toString() ?? null };
}

/** A cursor is a due time and an id. The time alone gives all that was due before it. */
async function pageByDue(queries: Queries, filter: HistoryFilter, [due, id = 0]: number[] = []) {
  const { runs, next } = await listHistoryByDue(queries, filter, due === undefined ? undefined : { due, id });
  return { runs, next_cursor: next ? `${next.due}-${next.id}` : null };
}
