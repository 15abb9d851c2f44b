import type { Command } from 'commander';
import { secretsOf } from '../../env/env.ts';
import { counting } from '../../errors/counting.ts';
import { lintManifest } from '../../manifest/lint.ts';
import { notesOn } from '../../manifest/notes.ts';
import { formatProblem } from '../../manifest/problem.ts';
import { inspect } from '../../manifest/settings.ts';
import { lintAfter } from '../../plan/lint-after.ts';
import { makeRules } from '../../plan/rules.ts';
import { NO_CONTROLS } from '../../record/controls.ts';
import { action, define, type Flags } from '../command.ts';
import { EXIT } from '../exit.ts';
import { answer, hide } from '../output.ts';

export function register(program: Command): void {
  define(program, 'validate', 'Check the manifest and the env file.', 'validate --strict')
    .option('--strict', 'fail on warnings too, though not on notes')
    .action(action(validate));
}

function validate(flags: Flags & { strict?: boolean }): number {
  const { site, env, settings, problems: errors, locate, ...rest } = inspect(flags, 'preview');
  hide(secretsOf(env));
  const now = Date.now();
  const lints = settings
    ? [...lintManifest(settings, now), ...lintAfter(makeRules(settings, NO_CONTROLS, now), now)]
    : [];
  const warnings = [...rest.warnings, ...lints.map(locate)];
  const notes = [...rest.notes, ...(settings ? notesOn(settings).map(locate) : [])];
  const ok = errors.length === 0 && !(flags.strict && warnings.length > 0);
  answer(
    flags,
    { ok, manifest: site.manifestPath, jobs: settings?.jobs.length ?? null, errors, warnings, notes },
    () => [
      ...errors.map((error) => `error: ${formatProblem(error)}`),
      ...warnings.map((warning) => `warning: ${formatProblem(warning)}`),
      ...notes.map((note) => `note: ${formatProblem(note)}`),
      settings
        ? `${ok ? 'OK' : 'FAIL'}  ${counting(settings.jobs.length, 'job')}, ${counting(warnings.length, 'warning')}`
        : `FAIL  ${counting(errors.length, 'error')}; nothing runs until the manifest is mended`,
    ],
  );
  return ok ? EXIT.done : EXIT.usage;
}
