import { isInForce } from '../record/controls.ts';
import { durationOf } from '../record/record.ts';
import type { JobResult } from '../store/tables/results.ts';
import { SECOND } from '../time/duration.ts';
import type { Facts } from './facts.ts';
import { PROBLEMS } from './findings.ts';
import { statusOf } from './status.ts';

/** A sample without a value is left out. */
type Sample = [labels: Record<string, string>, value: number | boolean | undefined];

/** The Prometheus text format. The label is `job_name`, since Prometheus keeps `job` for the scrape. */
export function metricsOf(facts: Facts): string {
  const { inspection, results, controls, tick, now } = facts;
  const status = statusOf(facts);
  const paused = new Set(controls.pauses.filter((pause) => isInForce(pause, now)).map(({ job }) => job));

  const gauge = (name: string, help: string, samples: Sample[]) => [
    `# HELP dispatch_${name} ${help}`,
    `# TYPE dispatch_${name} gauge`,
    ...samples
      .filter(([, value]) => value !== undefined)
      .map(
        ([labels, value]) =>
          `dispatch_${name}{${formatLabels({ manifest: status.name, ...labels })}} ${Number(value)}`,
      ),
  ];
  const perJob = (value: (result: JobResult | undefined, id: string) => Sample[1]) =>
    (inspection.settings?.jobs ?? []).map(
      ({ id, name }): Sample => [{ job_name: name }, value(results.get(id), id)],
    );
  const seconds = (ms: number | null | undefined) => (ms == null ? undefined : ms / SECOND);

  return [
    ...gauge('healthy', 'Whether status finds no problem.', [[{}, status.healthy]]),
    ...gauge(
      'problems',
      'Problems by cause.',
      PROBLEMS.map((code) => [{ code }, status.problems.filter((problem) => problem.code === code).length]),
    ),
    ...gauge('warnings', 'How many warnings status gives.', [[{}, status.warnings.length]]),
    ...gauge('last_tick_timestamp_seconds', 'When the last tick began.', [[{}, seconds(tick?.at)]]),
    ...gauge(
      'job_failing',
      'Whether the latest run failed.',
      perJob((result) => Boolean(result?.failure)),
    ),
    ...gauge(
      'job_paused',
      'Whether a pause is in force.',
      perJob((_, id) => paused.has(id) || paused.has(null)),
    ),
    ...gauge(
      'job_last_record_timestamp_seconds',
      'When the latest record was finished.',
      perJob((result) => seconds(result?.latest.finishedAt)),
    ),
    ...gauge(
      'job_last_duration_seconds',
      'How long the call of the latest record took.',
      perJob((result) => seconds(result && durationOf(result.latest))),
    ),
    '',
  ].join('\n');
}

/** Names hold no quote, backslash or line break, so nothing needs escaping. */
function formatLabels(labels: Record<string, string>): string {
  return Object.entries(labels)
    .map(([name, value]) => `${name}="${value}"`)
    .join(',');
}
