import type { Command } from 'commander';
import { DEFAULT_CALENDAR } from '../../calendar/holidays.ts';
import { type JobView, viewJobs } from '../../views/jobs.ts';
import { action, define, type Flags } from '../command.ts';
import { loadSettings, withRules } from '../load.ts';
import { answer } from '../output.ts';
import { table } from '../table.ts';
import { describePolicy, describeValues, noteOnState, shortTime } from '../wording.ts';

export function register(program: Command): void {
  define(program, 'list', 'Show each job, its last result and its next run.', 'list').action(action(list));
}

async function list(flags: Flags): Promise<void> {
  const settings = loadSettings(flags, 'preview');
  const jobs = await withRules(settings, (rules, sql, now) => viewJobs(sql, rules, rules.settings.jobs, now));
  const { timezone } = settings.site;
  const rows = jobs.map((job) => [
    job.name,
    job.schedule_in_words,
    describeRules(job),
    describeState(job),
    describeLast(job),
    describeNext(job, timezone),
  ]);
  const header = ['JOB', 'SCHEDULE', 'POLICY', 'STATE', 'LAST', `NEXT (${timezone})`];
  answer(flags, jobs, () => table(header, rows, 'The manifest has no jobs.'));
}

function describeRules({ schedule_policy, policy_overridden, after, async, params }: JobView): string {
  const names = Object.keys(params);
  return [
    describePolicy(schedule_policy),
    schedule_policy.hours && `hours ${schedule_policy.hours}`,
    schedule_policy.calendar !== DEFAULT_CALENDAR.name && `calendar ${schedule_policy.calendar}`,
    policy_overridden && 'overridden',
    after.length > 0 && `after ${after.join(' and ')}`,
    async && `async for up to ${async.deadline}`,
    names.length > 0 && `params ${names.join(' and ')}`,
  ]
    .filter(Boolean)
    .join(', ');
}

function describeState({ state, waiting_for, running_since }: JobView): string {
  if (running_since) return `running since ${shortTime(running_since)}`;
  return waiting_for.length > 0 ? `waits for ${waiting_for.join(' and ')}` : state;
}

function describeLast({ last_result }: JobView): string | null {
  if (!last_result) return null;
  const { outcome, reason, result } = last_result;
  const notes = [noteOnState(last_result), result && describeValues(result)].filter(Boolean).join(', ');
  return notes ? `${outcome} ${reason} (${notes})` : `${outcome} ${reason}`;
}

function describeNext(
  { next_run, next_run_projected, schedule_policy }: JobView,
  zone: string,
): string | null {
  const time = schedule_policy.timezone === zone ? shortTime(next_run) : next_run;
  return time && next_run_projected ? `${time} (projected)` : time;
}
