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
  if (!block)
    return fail(
      `the crontab of ${account.name} has no block "${site.name}", so cron starts no tick`,
      'dispatch install',
    );
  if (isCurrent(lines, block, site)) {
    return block.storeId
      ? ok(`the block "${site.name}" is installed and current`)
      : warn(
          'the line names no store, so if the store were lost, ticks would go on with an empty one',
          'dispatch install',
        );
  }
  return fail(
    `the block "${block.name}" is not what install would write now, so its ticks may use other files`,
    'look at `dispatch install --dry-run`, then run `dispatch install`',
  );
}

export function checkDaemon(): Diagnosis {
  if (!existsSync('/proc/self')) return warn('not checked, since this system has no /proc');
  const isRunning = readdirSync('/proc').some((pid) =>
    /^\d+ \(crond?\) [^Z]/.test(readTextOrEmpty(`/proc/${pid}/stat`)),
  );
  return isRunning
    ? ok('a cron daemon is running')
    : fail(
        'no cron daemon is running, so no tick starts',
        'sudo systemctl enable --now cron (crond on Amazon Linux)',
      );
}

export function checkDuplicateLines(lines: Line[], settings: Settings, now: number): Diagnosis {
  const { own, elsewhere, warnings } = findDuplicates(lines, settings, now);
  const duplicates = [
    ...own.map((duplicate) => `in the crontab, ${describeDuplicate(duplicate)}`),
    ...elsewhere,
  ];
  if (duplicates.length > 0) {
    return fail(
      `jobs would run twice: ${duplicates.join('; ')}`,
      "remove those lines; in the user's crontab, `dispatch install --replace` comments them out",
    );
  }
  if (warnings.length > 0)
    return warn(warnings.join('; '), 'compare the lines with the jobs: `dispatch import --check`');
  return ok('no other crontab line calls this host');
}
