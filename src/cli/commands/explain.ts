import type { Command } from 'commander';
import { findJob } from '../../config/manifest.ts';
import { settingsOf } from '../../config/settings.ts';
import { inField } from '../../errors/expected.ts';
import { latestSpanOf } from '../../explain/either-time.ts';
import { type Explanation, explain } from '../../explain/explain.ts';
import { NEW_JOB } from '../../record/job-state.ts';
import { timetableOf } from '../../schedule/slots.ts';
import { withStore } from '../../store/open.ts';
import { readStates } from '../../store/tables/cursors.ts';
import { readRules } from '../../tick/read-rules.ts';
import { parseSpan } from '../../time/moment.ts';
import { action, define, type Flags } from '../command.ts';
import { loadLeniently } from '../load.ts';
import { answer } from '../output.ts';

export function register(program: Command): void {
  define(
    program,
    'explain <job>',
    'Say why a job ran, did not or will not.',
    'explain checkSignup --at "2026-02-16 13:00"',
  )
    .option(
      '--at <time>',
      "a slot's own or due time, or a date for that day's first slot (default: the latest slot)",
    )
    .action(action(run));
}

async function run(flags: Flags & { at?: string }, typed: string): Promise<void> {
  const inspection = loadLeniently(flags);
  const { settings, site } = inspection;
  const [name, now, { at }] = [typed.normalize(), Date.now(), flags];
  const explanation = await withStore(inspection, 'read', async ({ sql }) => {
    const job = settings?.jobs.find((each) => each.name === name);
    const id = job?.id ?? name;
    const state = (await readStates(sql, now)).get(id) ?? NEW_JOB;
    const timetable =
      !job && state.cursor ? timetableOf(state.cursor) : findJob(settingsOf(inspection), name);
    const current = job && settings && { job, rules: await readRules(sql, settings, now) };
    const question = { name, id, state, current, timetable, now };
    const span =
      at === undefined ? latestSpanOf(question) : inField('--at', () => parseSpan(at, site.timezone));
    return explain(sql, { ...question, span });
  });
  answer(flags, explanation, () => wording(explanation));
}

function wording({
  job_name,
  scheduled_at,
  at,
  answer,
  summary,
  rules,
  rules_from,
  ...rest
}: Explanation): string[] {
  return [
    `${job_name} at ${scheduled_at ?? at}: ${answer}`,
    summary,
    '',
    `Schedule:       ${rest.schedule}`,
    `Previous slot:  ${rest.previous_slot ?? 'none'}`,
    `Next slot:      ${rest.next_slot ?? 'none'}`,
    ...(rules_from
      ? ['', `The rules, ${rules_from === 'record' ? 'as the tick found them' : 'as they stand today'}:`]
      : []),
    ...rules.map(({ rule, passed, detail }) => (passed ? `  OK    ${rule}` : `  SKIP  ${rule}: ${detail}`)),
  ];
}
