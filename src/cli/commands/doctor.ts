import type { Command } from 'commander';
import { diagnose } from '../../doctor/doctor.ts';
import { secretsOf } from '../../env/env.ts';
import { accountOf } from '../../install/crontab/table.ts';
import { inspect } from '../../manifest/settings.ts';
import { action, define, type Flags } from '../command.ts';
import { EXIT } from '../exit.ts';
import { answer, hide } from '../output.ts';

export function register(program: Command): void {
  define(program, 'doctor', 'Check the whole set-up as a tick will see it. It calls no job.', 'doctor')
    .option('--user <name>', "check this user's crontab or unit (as root)")
    .action(action(doctor));
}

async function doctor(flags: Flags & { user?: string }): Promise<number> {
  hide(secretsOf(inspect(flags, 'preview').env));
  const account = await accountOf(flags.user);
  const checks = await diagnose({ ...flags, home: account.home }, account, Date.now());
  answer(flags, checks, () =>
    checks.flatMap(({ check, status, message, fix }) => [
      `${status.toUpperCase().padEnd(6)}${check.padEnd(15)}${message}`,
      fix && `${''.padEnd(21)}fix: ${fix}`,
    ]),
  );
  return checks.some(({ status }) => status === 'fail') ? EXIT.failed : EXIT.done;
}
