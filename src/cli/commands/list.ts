import type { Command } from 'commander';
import { DEFAULT_CALENDAR } from '../../calendar/holidays.ts';
import { viewJobs } from '../../views/jobs.ts';
import { action, define, type Flags } from '../command.ts';
import { loadSettings, withRules } from '../load.ts';
import { answer } from '../output.ts';
import { table } from '../table.ts';
import { describePolicy, shortTime } from '../wording.ts';

export function register(program: Command): void {
  define(program, 'list', 'Show each job, its last result and its next run.', 'list').action(action(list));
}

async function list(flags: Flags): Promise<void> {
  const settings = loadSettings(flags, 'preview');
  const jobs = await withRules(settings, (rules, sql, now) => viewJobs(sql, rules, rules.settings.jobs, now));
  const rows = jobs.map(
    ({
      name,
      schedule_in_words,
      schedule_policy,
      policy_overridden,
      state,
      after,
      waiting_for,
      last_result,
      next_run,
      next_run_projected,
    }) => [
      name,
      schedule_in_words,
      [
        describePolicy(schedule_policy),
        schedule_policy.calendar !== DEFAULT_CALENDAR.name && `calendar ${schedule_policy.calendar}`,
        policy_overridden && 'overridden',
        after.length > 0 && `after ${after.join(' and ')}`,
      ]
        .filter(Boolean)
        .join(', '),
      waiting_for.length > 0 ? `waits for ${waiting_for.join(' and ')}` : state,
      last_result && `${last_result.outcome} ${last_result.reason}`,
      next_run &&
        (schedule_policy.timezone === settings.site.timezone ? shortTime(next_run) : next_run) +
          (next_run_projected ? ' (projected)' : ''),
    ],
  );
  const header = ['JOB', 'SCHEDULE', 'POLICY', 'STATE', 'LAST', `NEXT (${settings.site.timezone})`];
  answer(flags, jobs, () => table(header, rows, 'The manifest has no jobs.'));
}
