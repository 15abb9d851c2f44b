import type { Command } from 'commander';
import { InputError } from '../../errors/expected.ts';
import { chosenJobs } from '../../manifest/manifest.ts';
import type { Settings } from '../../manifest/settings.ts';
import { NEW_JOB } from '../../record/cursor.ts';
import { describeMove } from '../../record/moved.ts';
import { readSituations } from '../../tick/read-state.ts';
import { parseInstant } from '../../time/moment.ts';
import { upcomingSlots } from '../../views/upcoming.ts';
import { action, define, type Flags, parseFlag, parseNumber } from '../command.ts';
import { loadSettings, withRules } from '../load.ts';
import { answer } from '../output.ts';
import { table } from '../table.ts';
import { describePeriod } from '../wording.ts';

const MAX_SLOTS = 100_000;

export function register(program: Command): void {
  define(
    program,
    'next [jobs...]',
    'Show the coming slots, and whether each will run.',
    'next checkSignup --count 10',
  )
    .option('--from <time>', 'start after this time, instead of now')
    .option('--count <n>', 'slots for each job', '5')
    .action(action(next));
}

async function next(flags: Flags & { from?: string; count: string }, names: string[]): Promise<void> {
  const settings = loadSettings(flags, 'preview');
  const jobsOf = (each: Settings) => (names.length > 0 ? chosenJobs(each, names) : each.jobs);
  const count = parseNumber('--count', flags.count, 1, MAX_SLOTS);
  if (count * jobsOf(settings).length > MAX_SLOTS)
    throw new InputError(`--count: expected at most ${MAX_SLOTS} slots over all jobs`);
  const after = parseFlag('--from', flags.from, (text) => parseInstant(text, settings.site.timezone));

  const slots = await withRules(settings, async (rules, sql, now) => {
    const jobs = jobsOf(rules.settings);
    // The stored runs describe the present, so they are ignored under --from.
    const situations =
      after === undefined
        ? await readSituations(sql, rules, jobs, now)
        : jobs.map((job) => ({ job, rules, now: after, state: NEW_JOB }));
    return upcomingSlots(after === undefined ? sql : undefined, situations, count);
  });
  const rows = slots.map((slot) => [
    slot.due_at,
    slot.job_name,
    slot.should_run ? 'RUN' : 'SKIP',
    slot.reason,
    [
      describeMove(slot),
      slot.projected && !slot.detail?.includes('projected') && 'projected',
      slot.detail,
      describePeriod(slot),
    ]
      .filter(Boolean)
      .join(', '),
  ]);
  answer(flags, slots, () => table(['DUE', 'JOB', 'WILL', 'REASON', 'DETAIL'], rows, 'No slot is coming.'));
}
