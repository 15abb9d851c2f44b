import { resolve } from 'node:path';
import type { Command } from 'commander';
import { installedSite } from '../../controls/installed.ts';
import { InputError, inField } from '../../errors/expected.ts';
import { lanesOf } from '../../manifest/manifest.ts';
import type { Settings } from '../../manifest/settings.ts';
import { backUpStore } from '../../store/backup.ts';
import { copyStore } from '../../store/copy.ts';
import { addressOf } from '../../store/engine/mysql.ts';
import type { Hold } from '../../store/locks/hold.ts';
import { noteRestoredStore, restoreStore } from '../../store/restore.ts';
import { parseWait } from '../../time/duration.ts';
import { formatInstant } from '../../time/zone.ts';
import { action, define, type Flags } from '../command.ts';
import { authorAt, withInstalledStore } from '../control.ts';
import { loadSettings } from '../load.ts';
import { answer, printWarning } from '../output.ts';

export function register(program: Command): void {
  const store = define(
    program,
    'store',
    'Back the store up, restore it, or move it.',
    'store backup dispatch-backup.db',
  );
  define(
    store,
    'backup <file>',
    'Write the SQLite store to a new file, while ticks go on.',
    'store backup dispatch-backup.db',
  ).action(action(backup));
  define(
    store,
    'restore [file]',
    'Put a backup in place of the SQLite store. With no file, note that MySQL has been restored.',
    'store restore dispatch-backup.db',
  )
    .option('--wait <duration>', 'how long to wait for running rounds', '10m')
    .action(action(restore));
  define(store, 'copy', "Move this host's SQLite store into the MySQL of DISPATCH_STORE_URL.", 'store copy')
    .option('--wait <duration>', 'how long to wait for running rounds', '10m')
    .action(action(copy));
}

async function backup(flags: Flags, name: string): Promise<void> {
  const { site, env } = loadSettings(flags, 'operates');
  if (env.storeUrl) {
    throw new InputError(
      `The store is in MySQL, at ${addressOf(env.storeUrl)}. Back it up there, with \`mysqldump --single-transaction\` or a snapshot.`,
    );
  }
  const file = resolve(name);
  const bytes = await backUpStore(site, file);
  answer(flags, { file, bytes }, () => [`Backed up to ${file}.`]);
}

async function restore(flags: Flags & { wait: string }, name: string | undefined): Promise<void> {
  const settings = loadSettings(flags, 'operates');
  const { site, env } = settings;
  const hold = holdOf(settings, flags, 'dispatch store restore');
  if (env.storeUrl && name !== undefined) {
    throw new InputError(
      `The store is in MySQL, at ${addressOf(env.storeUrl)}. Restore it there while no host ticks, and then run ` +
        '`dispatch store restore` with no file.',
    );
  }
  if (!env.storeUrl && name === undefined) {
    throw new InputError('The store is a SQLite file, so name the backup: `dispatch store restore FILE`.');
  }
  const author = () => authorAt(site);
  const { restore, file, kept } =
    name === undefined
      ? await withInstalledStore(settings, flags, (store) => noteRestoredStore(store, site, hold, author))
      : await restoreStore(await installedSite(settings, flags, printWarning), resolve(name), hold, author);
  const from = formatInstant(restore.from, site.timezone);
  const until = formatInstant(restore.until, site.timezone);
  answer(flags, { file, kept, forgotten_from: from, forgotten_until: until }, () => [
    file ? `Restored ${file}.` : 'The restore has been noted.',
    ...(kept ? [`The store that it replaced is kept in ${kept}.`] : []),
    `Slots that fell due from ${from} to ${until} are unknown, and no tick sends them again.`,
    'Controls that were set in that time are gone: set them again.',
  ]);
}

function holdOf({ jobs, site }: Settings, flags: { wait: string }, purpose: string): Hold {
  const wait = inField('--wait', () => parseWait(flags.wait));
  return { lanes: lanesOf(jobs), purpose, wait, timezone: site.timezone };
}

async function copy(flags: Flags & { wait: string }): Promise<void> {
  const settings = loadSettings(flags, 'operates');
  const { site, env } = settings;
  if (!env.storeUrl) throw new InputError(`DISPATCH_STORE_URL is not set. Add it to ${site.envFile.path}.`);
  const rows = await copyStore(site, env.storeUrl, holdOf(settings, flags, 'dispatch store copy'));
  const target = addressOf(env.storeUrl);
  const counts = Object.entries(rows ?? {})
    .filter(([, count]) => count > 0)
    .map(([table, count]) => `${table} ${count}`);
  answer(flags, { copied: rows !== undefined, target, rows: rows ?? {} }, () => [
    rows ? `Copied to ${target}: ${counts.join(', ') || 'no rows'}.` : `This store is in ${target} already.`,
    'The SQLite file is kept, and is no longer used.',
  ]);
}
