import type { Job } from '../manifest/manifest.ts';
import { isInForce } from '../record/controls.ts';
import { DURATION_BOUNDS, EMPTY_SUMMARY, type Summary, type Totals } from '../record/summary.ts';
import { SECOND } from '../time/duration.ts';
import type { Facts } from './facts.ts';
import { type Code, KINDS, kindOf } from './finding.ts';
import { findingsOf, statusOf } from './status.ts';

/** One without a value is left out. */
type Sample = { value: number | boolean | undefined; labels?: Record<string, string>; suffix?: string };
type Metric = [name: string, type: 'gauge' | 'counter' | 'histogram', help: string, samples: Sample[]];

/** The Prometheus text format. The label is `job_name`, since Prometheus keeps `job` for the scrape. */
export function metricsOf(facts: Facts): string {
  const { inspection, jobs: stored, controls, nextRuns, tick, now } = facts;
  const status = statusOf(facts);
  const findings = findingsOf(facts);
  const paused = new Set(controls.pauses.filter((pause) => isInForce(pause, now)).map(({ job }) => job));
  const having = (code: Code) => status.problems.filter((problem) => problem.code === code);
  const codes = (Object.keys(KINDS) as Code[]).filter((code) => kindOf(code).isProblem);
  const jobsWith = (code: Code) =>
    new Set(findings.filter((each) => each.code === code).map(({ job }) => job?.name));
  const failed = jobsWith('job-failed');
  const missed = jobsWith('job-missed');

  const perJob = (samplesOf: (summary: Summary | undefined, job: Job) => Sample[]) =>
    ((facts.rules ?? inspection).settings?.jobs ?? []).flatMap((job) =>
      samplesOf(stored.get(job.id)?.summary, job).map((each) => ({
        ...each,
        labels: { job_name: job.name, ...each.labels },
      })),
    );
  const gauge = (name: string, help: string, value: Sample['value']): Metric => [
    name,
    'gauge',
    help,
    [{ value }],
  ];
  const jobGauge = (
    name: string,
    help: string,
    value: (summary: Summary | undefined, job: Job) => Sample['value'],
  ): Metric => [`job_${name}`, 'gauge', help, perJob((summary, job) => [{ value: value(summary, job) }])];

  const metrics: Metric[] = [
    gauge('healthy', 'Whether status finds no problem.', status.healthy),
    [
      'problems',
      'gauge',
      'Problems by cause.',
      codes.map((code) => ({ labels: { code }, value: having(code).length })),
    ],
    gauge('warnings', 'How many warnings status gives.', status.warnings.length),
    gauge('last_tick_timestamp_seconds', 'When the last tick began.', seconds(tick?.at)),
    jobGauge('failing', 'Whether job-failed is open.', (_, { name }) => failed.has(name)),
    jobGauge('missed', 'Whether job-missed is open.', (_, { name }) => missed.has(name)),
    jobGauge('paused', 'Whether a pause is in force.', (_, { id }) => paused.has(id) || paused.has(null)),
    jobGauge('last_record_timestamp_seconds', 'When the latest record was finished.', (summary) =>
      seconds(summary?.latest?.finishedAt),
    ),
    jobGauge('last_success_timestamp_seconds', 'When a run last passed.', (summary) =>
      seconds(summary?.passedAt),
    ),
    jobGauge('next_run_timestamp_seconds', 'When the next slot that will run is due.', (_, job) =>
      seconds(nextRuns?.get(job.id)),
    ),
    jobGauge('last_duration_seconds', 'How long the call of the latest record took.', (summary) =>
      seconds(summary?.latest?.duration),
    ),
    [
      'runs_total',
      'counter',
      'Records made.',
      perJob((summary) => countsOf((summary ?? EMPTY_SUMMARY).totals)),
    ],
    // Zeros from a store that is down would read as a reset, and then as a leap.
    [
      'run_duration_seconds',
      'histogram',
      'How long calls took.',
      perJob((summary) => (summary?.latest ? histogramOf(summary.totals) : [])),
    ],
  ];
  return `${metrics.flatMap((metric) => linesOf(metric, status.name)).join('\n')}\n`;
}

function countsOf({ records }: Totals): Sample[] {
  return Object.entries(records).map(([key, value]) => {
    const [outcome = '', reason = ''] = key.split(' ');
    return { labels: { outcome, reason }, value };
  });
}

function histogramOf({ calls, callsMs }: Totals): Sample[] {
  let count = 0;
  const buckets = DURATION_BOUNDS.map((bound, index) => {
    count += calls[index] ?? 0;
    return { suffix: '_bucket', labels: { le: bound === Infinity ? '+Inf' : String(bound) }, value: count };
  });
  return [...buckets, { suffix: '_sum', value: seconds(callsMs) }, { suffix: '_count', value: count }];
}

/** Names hold no quote, backslash or line break, so nothing needs escaping. */
function linesOf([name, type, help, samples]: Metric, manifest: string): string[] {
  const lines = samples.flatMap(({ value, labels, suffix = '' }) => {
    const pairs = Object.entries({ manifest, ...labels }).map(([label, text]) => `${label}="${text}"`);
    return value === undefined ? [] : `dispatch_${name}${suffix}{${pairs.join(',')}} ${Number(value)}`;
  });
  return [`# HELP dispatch_${name} ${help}`, `# TYPE dispatch_${name} ${type}`, ...lines];
}

function seconds(ms: number | null | undefined): number | undefined {
  return ms == null ? undefined : ms / SECOND;
}
