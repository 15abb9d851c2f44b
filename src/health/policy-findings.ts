import { jobCommand } from '../errors/job-command.ts';
import { NO_OPEN_SLOT, neverRunsFrom } from '../manifest/never-runs.ts';
import { calendarOf, policyOf, type Rules } from '../plan/rules.ts';
import type { Facts } from './facts.ts';
import type { Finding } from './finding.ts';

export function* checkPolicies({ now }: Facts, rules: Rules): Generator<Finding> {
  const neverRuns = neverRunsFrom(now);
  for (const job of rules.settings.jobs) {
    if (!job.enabled || !neverRuns(job, policyOf(job, rules), calendarOf(job, rules))) continue;
    const text = `is enabled but never runs: ${NO_OPEN_SLOT}`;
    yield { code: 'never-runs', job, text, command: jobCommand('policy', job.name) };
  }
}
