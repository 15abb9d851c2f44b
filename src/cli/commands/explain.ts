import type { Command } from 'commander';
import { explainNamed } from '../../explain/ask.ts';
import type { Explanation } from '../../explain/explain.ts';
import { withStore } from '../../store/open.ts';
import { parseSpan } from '../../time/moment.ts';
import { action, define, type Flags, parseFlag } from '../command.ts';
import { loadLeniently } from '../load.ts';
import { answer, type OptionalLine } from '../output.ts';
import { describeValues } from '../wording.ts';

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
  const span = parseFlag('--at', flags.at, (text) => parseSpan(text, inspection.site.timezone));
  const explanation = await withStore(inspection, 'read', ({ sql }) =>
    explainNamed(sql, inspection, { typed, span, now: Date.now() }),
  );
  answer(flags, explanation, () => wording(explanation));
}

function wording(explanation: Explanation): OptionalLine[] {
  const { job_name, scheduled_at, at, period_start, period_end, record, rules, rules_from } = explanation;
  return [
    `${job_name} at ${scheduled_at ?? at}: ${explanation.answer}`,
    explanation.summary,
    '',
    `Schedule:       ${explanation.schedule}`,
    record && `State:          ${record.state}`,
    period_start && `Period:         ${period_start} to ${period_end}`,
    record?.result && `Result:         ${describeValues(record.result)}`,
    record?.error_message && `Handler said:   ${record.error_message}`,
    `Previous slot:  ${explanation.previous_slot ?? 'none'}`,
    `Next slot:      ${explanation.next_slot ?? 'none'}`,
    ...(rules_from
      ? ['', `The rules, as ${rules_from === 'record' ? 'the tick found them' : 'they are today'}:`]
      : []),
    ...rules.map(({ rule, passed, detail }) => (passed ? `  OK    ${rule}` : `  SKIP  ${rule}: ${detail}`)),
  ];
}
