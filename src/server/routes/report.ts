import * as z from 'zod/mini';
import { InputError } from '../../errors/expected.ts';
import type { Job } from '../../manifest/manifest.ts';
import { choice, map } from '../../manifest/values.ts';
import { csvOf } from '../../report/csv.ts';
import { readReport } from '../../report/report.ts';
import { NAME, NAMES, TIME } from '../fields.ts';
import { searchJobs } from '../job-views.ts';
import { csvReply } from '../replies.ts';
import { route } from '../route.ts';
import * as reply from '../schemas.ts';

export const REPORT_ROUTE = route({
  method: 'GET',
  path: '/api/report',
  summary: 'What became of every slot in a month or a range, as `dispatch report` says',
  returns: 'ok, and each job with its totals and slots. With format=csv, a row for each slot',
  reply: reply.report,
  input: map({
    month: TIME,
    from: TIME,
    to: TIME,
    jobs: NAMES,
    q: NAME,
    format: z.optional(choice('json', 'csv')),
  }),
  async handle({ snapshot, store, now }, { jobs, q, format, ...range }) {
    const { settings } = snapshot;
    const names = [...(jobs?.split(',') ?? []), ...(q ? namesMatching(settings.jobs, q) : [])];
    const report = await readReport(store, settings, { ...range, names, prefix: '' }, now).catch(blameJobs);
    return format === 'csv' ? csvReply(csvOf(report)) : report;
  },
});

/** A whole name means that job alone. What matches nothing may be a job that has left the manifest. */
function namesMatching(jobs: Job[], q: string): string[] {
  const names = searchJobs(jobs, q).map(({ name }) => name);
  return names.length === 0 || names.includes(q.normalize()) ? [q] : names;
}

/** Too many slots, or no job to report on, is the request's fault and not the server's. */
function blameJobs(error: unknown): never {
  throw error instanceof InputError && !error.field ? new InputError(error.message, 'jobs') : error;
}
