import { isInForce } from '../record/controls.ts';
import { formatInstant } from '../time/zone.ts';
import type { Facts } from './facts.ts';
import {
  checkCalendar,
  checkJobs,
  checkLocks,
  checkPauses,
  checkTicks,
  type Finding,
  PROBLEMS,
} from './findings.ts';

export interface Status {
  healthy: boolean;
  name: string;
  environment: string;
  timezone: string;
  checked_at: string;
  last_tick_at: string | null;
  /** Whether every job is paused at once. */
  paused: boolean;
  problems: Finding[];
  warnings: Finding[];
}

export function statusOf(facts: Facts): Status {
  const { inspection, controls, rules, now, tick } = facts;
  const { name, environment, timezone } = inspection.site;
  const findings = [...checkTicks(facts)];
  if (rules) {
    for (const check of [checkJobs, checkLocks, checkCalendar, checkPauses])
      findings.push(...check(facts, rules));
  }
  const isProblem = ({ code }: Finding) => PROBLEMS.some((problem) => problem === code);
  return {
    healthy: !findings.some(isProblem),
    name,
    environment,
    timezone,
    checked_at: formatInstant(now, timezone),
    last_tick_at: tick ? formatInstant(tick.at, timezone) : null,
    paused: controls.pauses.some((pause) => pause.job === null && isInForce(pause, now)),
    problems: findings.filter(isProblem),
    warnings: findings.filter((finding) => !isProblem(finding)),
  };
}
