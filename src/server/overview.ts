/** The console's first screen in one reply, whose size does not grow with the number of jobs. */

import { type PauseView, pauseOf, viewPause } from '../controls/pauses.ts';
import { type ExplainedRecord, explainRecord } from '../explain/causes.ts';
import type { Facts } from '../health/facts.ts';
import { type Finding, type FindingJson, findingJsonOf, kindOf } from '../health/finding.ts';
import { checkJobs } from '../health/job-findings.ts';
import { findingsOf, oneForEachJob, type Status, summaryOf } from '../health/status.ts';
import { groupBy } from '../lists/group-by.ts';
import type { Job } from '../manifest/manifest.ts';
import { isInForce } from '../record/controls.ts';
import { hasResult } from '../record/run.ts';
import { firesAtMostDaily } from '../schedule/cadence.ts';
import { readRuns } from '../store/tables/runs.ts';
import type { JobView } from '../views/jobs.ts';
import { resolveName } from '../views/named-job.ts';
import { searchJobs, showJobs } from './job-views.ts';
import { type Context, type RequestContext, withOpenStore } from './route.ts';

export const SHOWS = ['all', 'trouble', 'running', 'paused', 'disabled'] as const;
export type Show = (typeof SHOWS)[number];

export interface ShownFinding extends FindingJson {
  /** What `message` says before its details. */
  text: string;
}

/** Findings that have one cause, or else one code. */
export interface FindingGroup {
  key: string;
  is_problem: boolean;
  cause: string | null;
  count: number;
  first: ShownFinding[];
}

export interface JobRow extends JobView {
  fires_at_most_daily: boolean;
  last_result: ExplainedRecord | null;
  /** Its problems. */
  findings: ShownFinding[];
}

export interface Overview extends Omit<Status, 'problems' | 'warnings'> {
  read_only: boolean;
  /** The pause of every job. */
  pause: PauseView | null;
  /** Whether any job is called through a guard. */
  guarded: boolean;
  findings: FindingGroup[];
  /** The names of the jobs that are being called. */
  running: string[];
  /** Of the jobs that match the search. `paused` are those with a pause of their own. */
  counts: Record<Show, number>;
  page: number;
  pages: number;
  /** Those in trouble first, and then in manifest order. */
  jobs: JobRow[];
}

export interface JobQuery {
  job?: string | undefined;
  q?: string | undefined;
  show?: Show | undefined;
  page?: number | undefined;
  limit?: number | undefined;
}

const PAGE_SIZE = 25;
const FINDINGS_SHOWN = 3;

export async function overviewOf(request: RequestContext, facts: Facts, query: JobQuery): Promise<Overview> {
  const { snapshot, now, isReadOnly } = request;
  const { show = 'all', limit = PAGE_SIZE } = query;
  // While the store is down, there are findings and no jobs.
  const context = facts.storeError ? undefined : await withOpenStore(request);
  // While the manifest is refused, the jobs of the last valid one are shown, and so is their trouble.
  const ofLastJobs = context && !facts.rules ? checkJobs(facts, context.rules) : [];
  const findings = oneForEachJob([...findingsOf(facts), ...ofLastJobs]);
  const problems = groupBy(findings.filter(isProblem), ({ job }) => job?.id);
  const calls = facts.running.filter(({ claim }) => claim && claim.deadline > now);
  const running = new Set(calls.map(({ jobId }) => jobId));
  const paused = new Set(
    facts.controls.pauses.filter((pause) => isInForce(pause, now)).map(({ job }) => job),
  );

  const found = context ? await findJobs(context, query) : [];
  const trouble = found.filter(({ id }) => problems.has(id));
  const lists: Record<Show, Job[]> = {
    all: [...trouble, ...found.filter(({ id }) => !problems.has(id))],
    trouble,
    running: found.filter(({ id }) => running.has(id)),
    paused: found.filter(({ id }) => paused.has(id)),
    disabled: found.filter(({ enabled }) => !enabled),
  };
  const pages = Math.ceil(lists[show].length / (limit || Infinity)) || 1;
  const page = Math.min(query.page ?? 1, pages);
  const chosen = lists[show].slice((page - 1) * limit, page * limit);

  const pause = pauseOf(facts.controls.pauses, null, now);
  return {
    ...summaryOf(facts, findings),
    read_only: isReadOnly,
    pause: pause ? viewPause(pause, facts.inspection.site.timezone) : null,
    guarded: snapshot.settings.jobs.some(({ guardPath }) => guardPath),
    findings: await groupFindings(context, facts, findings),
    running: calls.map(({ jobName }) => jobName),
    counts: Object.fromEntries(SHOWS.map((each) => [each, lists[each].length])) as Overview['counts'],
    page,
    pages,
    jobs: context ? await rowsOf(context, facts, chosen, problems) : [],
  };
}

async function findJobs({ store, snapshot, rules }: Context, { job, q }: JobQuery): Promise<Job[]> {
  const { jobs } = rules.settings;
  const named = job && (await resolveName(store.sql, snapshot, job));
  return searchJobs(named ? jobs.filter(({ id }) => id === named.id) : jobs, q);
}

async function rowsOf(
  context: Context,
  facts: Facts,
  jobs: Job[],
  problems: Map<string | undefined, Finding[]>,
): Promise<JobRow[]> {
  const { sql } = context.store;
  const views = await showJobs(context, jobs);
  const latestRuns = await readRuns(
    sql,
    views.flatMap(({ last_result }) => last_result?.run_id ?? []),
  );
  const rows: JobRow[] = [];
  for (const [index, view] of views.entries()) {
    const { id, schedule } = jobs[index] as Job;
    const latest = latestRuns.get(view.last_result?.run_id ?? '');
    rows.push({
      ...view,
      fires_at_most_daily: firesAtMostDaily(schedule),
      last_result: latest && hasResult(latest) ? await explainRecord(sql, latest, context.now) : null,
      findings: await showFindings(context, facts, problems.get(id) ?? []),
    });
  }
  return rows;
}

/** Problems come before warnings. */
async function groupFindings(
  context: Context | undefined,
  facts: Facts,
  findings: Finding[],
): Promise<FindingGroup[]> {
  const groups: FindingGroup[] = [];
  for (const [key, alike] of groupBy(findings, ({ cause, code }) => cause?.key ?? code)) {
    groups.push({
      key,
      is_problem: alike.some(isProblem),
      cause: alike[0]?.cause?.text ?? null,
      count: alike.length,
      first: await showFindings(context, facts, alike.slice(0, FINDINGS_SHOWN)),
    });
  }
  return groups.sort((a, b) => Number(b.is_problem) - Number(a.is_problem));
}

/** A tick knows only that it found a slot too late. The store can also say what kept the ticks away. */
function showFindings(
  context: Context | undefined,
  facts: Facts,
  findings: Finding[],
): Promise<ShownFinding[]> {
  const show = async (finding: Finding): Promise<ShownFinding> => {
    const shown = { ...findingJsonOf(finding, facts.inspection.site.timezone), text: finding.text };
    const missed = finding.job && facts.problems.get(finding.job.id)?.missed?.last;
    if (!context || !missed?.cause || !hasResult(missed)) return shown;
    const { cause } = await explainRecord(context.store.sql, missed, facts.now);
    return cause ? { ...shown, text: shown.text.replace(`misfire: ${missed.cause}`, () => cause) } : shown;
  };
  return Promise.all(findings.map(show));
}

function isProblem({ code }: Finding): boolean {
  return kindOf(code).isProblem;
}
