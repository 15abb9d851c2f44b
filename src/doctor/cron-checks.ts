/** The checks of `doctor` that concern cron. */
import { existsSync, readdirSync } from 'node:fs';
import { readTextOrEmpty } from '../env/text-file.ts';
import { findBlock, isCurrent } from '../install/crontab/block.ts';
import { describeDuplicate, findDuplicates } from '../install/crontab/duplicate-lines.ts';
import type { Account, Line } from '../install/crontab/table.ts';
import type { Settings } from '../manifest/settings.ts';
import type { Site } from '../manifest/site.ts';
import { type Diagnosis, fail, ok, warn } from './check.ts';

export function checkBlock(lines: Line[], site: Site, account: Account): Diagnosis {
  const block = findBlock(lines, site);
  if (!block) return fail(`the crontab of ${account.name} has no block "${site.name}"`, 'dispatch install');
  if (isCurrent(lines, block, site)) {
    return block.storeId
      ? ok(`the block "${site.name}" is installed and current`)
      : warn('the line names no store, so it would not notice if this one vanished', 'dispatch install');
  }
  return fail(
    `the block "${block.name}" is not what install would write now`,
    'see `dispatch install --dry-run`, then install',
  );
}

export function checkDaemon(): Diagnosis {
  if (!existsSync('/proc/self')) return warn('not checked, since this system has no /proc');
  const isRunning = readdirSync('/proc').some((pid) =>
    /^\d+ \(crond?\) [^Z]/.test(readTextOrEmpty(`/proc/${pid}/stat`)),
  );
  return isRunning
    ? ok('it is running')
    : fail('no cron daemon is running', 'systemctl enable --now cron (crond on Amazon Linux)');
}

export function checkDuplicateLines(lines: Line[], settings: Settings, now: number): Diagnosis {
  const { own, elsewhere, warnings } = findDuplicates(lines, settings, now);
  const duplicates = [
    ...own.map((duplicate) => `in the crontab, ${describeDuplicate(duplicate)}`),
    ...elsewhere,
  ];
  if (duplicates.length > 0) {
    return fail(
      duplicates.join('; '),
      "remove them; `dispatch install --replace` comments out those of the user's crontab",
    );
  }
  if (warnings.length > 0) return warn(warnings.join('; '), 'see `dispatch import --check`');
  return ok('no other line calls this host');
}
