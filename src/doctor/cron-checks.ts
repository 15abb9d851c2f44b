/** The checks of `doctor` that concern cron. */
import { existsSync, readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { realPath } from '../config/links.ts';
import type { Settings } from '../config/settings.ts';
import type { Site } from '../config/site.ts';
import { findBlock, isCurrent } from '../crontab/block.ts';
import { describeDuplicate, surveyHost } from '../crontab/duplicate-lines.ts';
import { cronEnvironment, readIfAllowed } from '../crontab/system.ts';
import type { Account, Line } from '../crontab/table.ts';
import { REBUILD_SQLITE } from '../store/engine/sqlite.ts';
import { SECOND } from '../time/duration.ts';
import { type Diagnosis, fail, ok, warn } from './check.ts';

const CHECK_NODE = fileURLToPath(new URL('../../bin/check-node.js', import.meta.url));

const LOAD_SQLITE = `new (require('module').createRequire(process.argv[1])('better-sqlite3'))(':memory:');
for (const path of process.argv.slice(1)) fs.accessSync(path, fs.constants.R_OK)`;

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

/** Runs the line's own Node, as the crontab's user and with cron's variables. */
export async function checkNode(lines: Line[], site: Site, { name, uid, gid }: Account): Promise<Diagnosis> {
  const paths = findBlock(lines, site)?.paths;
  const node = paths?.node ?? process.execPath;
  const asCron = execa({
    ...(uid === process.getuid?.() ? {} : { uid, gid }),
    cwd: '/',
    env: cronEnvironment(lines),
    extendEnv: false,
    timeout: 20 * SECOND,
    reject: false,
  });
  const fault = /^Node \d.*/.exec((await asCron(node, [CHECK_NODE])).stderr ?? '');
  if (fault) return fail(fault[0], 'install dispatch again with that Node, then run `dispatch install`');
  if (!paths) return warn('not checked, since no line is installed', 'dispatch install');
  const gone = [node, paths.binary].find((path) => !existsSync(path));
  if (gone) return fail(`the line runs ${gone}, which is gone`, 'dispatch install');
  const { failed, stderr, code } = await asCron(node, [
    '-e',
    LOAD_SQLITE,
    realPath(paths.binary),
    paths.manifest,
  ]);
  if (!failed) return ok(`${node} loads SQLite`);
  const cause = /^\w*Error: .*/m.exec(stderr ?? '')?.[0] ?? code ?? 'it failed';
  return fail(
    `as ${name}, ${node} cannot load dispatch: ${cause}`,
    `let ${name} read Node, dispatch and the manifest; ${REBUILD_SQLITE}`,
  );
}

export function checkDaemon(): Diagnosis {
  if (!existsSync('/proc/self')) return warn('not checked, since this system has no /proc');
  const isRunning = readdirSync('/proc').some((pid) =>
    /^\d+ \(crond?\) [^Z]/.test(readIfAllowed(`/proc/${pid}/stat`)),
  );
  return isRunning
    ? ok('it is running')
    : fail('no cron daemon is running', 'systemctl enable --now cron (crond on Amazon Linux)');
}

export function checkDuplicateLines(lines: Line[], settings: Settings, now: number): Diagnosis {
  const { own, elsewhere, warnings } = surveyHost(lines, settings, now);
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
