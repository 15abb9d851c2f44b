import type { Command } from 'commander';
import type { Mode, Policy } from '../../calendar/open-day.ts';
import { parseWeekdays } from '../../calendar/weekdays.ts';
import { patchPolicy, refuseDeadPolicy } from '../../controls/policy.ts';
import { InputError } from '../../errors/expected.ts';
import { quote } from '../../errors/quote.ts';
import { findJob } from '../../manifest/manifest.ts';
import { policyOf } from '../../plan/rules.ts';
import { action, define, type Flags, parseFlag } from '../command.ts';
import { control, targetOf } from '../control.ts';
import { loadSettings, withRules } from '../load.ts';
import { answer } from '../output.ts';
import { describePolicy } from '../wording.ts';

interface PolicyFlags extends Flags {
  mode?: string;
  days?: string;
  reset?: boolean;
}

export function register(program: Command): void {
  define(
    program,
    'policy <job>',
    "Show or override a job's policy.",
    'policy checkSignup --mode workday --days mon,wed',
  )
    .option('--mode <mode>', 'workday or always')
    .option('--days <days>', 'such as mon,wed or mon-fri or 월,수')
    .option('--reset', "go back to the manifest's")
    .action(action(policy));
}

async function policy(flags: PolicyFlags, name: string): Promise<void> {
  const settings = loadSettings(flags, 'operates');
  const job = findJob(settings, name);
  const { mode, days, reset } = flags;
  const isOverride = mode !== undefined || days !== undefined;
  if (reset && isOverride) throw new InputError('--reset cannot be combined with --mode or --days.');

  if (!reset && !isOverride) {
    const shown = await withRules(settings, (rules) => {
      const own = findJob(rules.settings, name);
      return { ...policyOf(own, rules), overridden: rules.controls.policies.has(own.id) };
    });
    const origin = shown.overridden
      ? `overridden; the manifest says ${describePolicy(job.policy)}`
      : 'as in the manifest';
    return answer(flags, { job_name: job.name, ...shown, manifest: job.policy }, () => [
      `${job.name}: ${describePolicy(shown)}, ${origin}`,
    ]);
  }
  const patch = reset
    ? { mode: null, days: null }
    : { mode: parseMode(mode), days: parseFlag('--days', days, (text) => parseWeekdays([text])) };
  await withRules(settings, (rules, _, now) =>
    refuseDeadPolicy(findJob(rules.settings, name), patch, rules, now),
  );
  return control(flags, {
    target: targetOf(settings),
    job,
    change: (own) => patchPolicy(own, patch),
    wording: (entry) =>
      entry
        ? `${job.name} is now ${describePolicy(entry.after as Policy)}; it was ${describePolicy(entry.before as Policy)}.`
        : `${job.name} has that policy already.`,
  });
}

function parseMode(text: string | undefined): Mode | undefined {
  if (text === undefined || text === 'workday' || text === 'always') return text;
  throw new InputError(`--mode: expected workday or always, found ${quote(text)}`);
}
