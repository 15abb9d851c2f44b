import { resolve } from 'node:path';
import type { Command } from 'commander';
import { InputError, inField } from '../../errors/expected.ts';
import { lanesOf } from '../../manifest/manifest.ts';
import { backUpStore } from '../../store/backup.ts';
import { copyStore } from '../../store/copy.ts';
import { addressOf } from '../../store/engine/mysql.ts';
import { parseWait } from '../../time/duration.ts';
import { action, define, type Flags } from '../command.ts';
import { loadSettings } from '../load.ts';
import { answer } from '../output.ts';

export function register(program: Command): void {
  const store = define(program, 'store', 'Back the store up, or move it.', 'store backup dispatch-backup.db');
  define(
    store,
    'backup <file>',
    'Write the SQLite store to a new file, while ticks go on.',
    'store backup dispatch-backup.db',
  ).action(action(backup));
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

async function copy(flags: Flags & { wait: string }): Promise<void> {
  const { site, env, jobs } = loadSettings(flags, 'operates');
  if (!env.storeUrl) throw new InputError(`DISPATCH_STORE_URL is not set. Add it to ${site.envFile.path}.`);
  const wait = inField('--wait', () => parseWait(flags.wait));
  const rows = await copyStore(site, env.storeUrl, {
    lanes: lanesOf(jobs),
    purpose: 'dispatch store copy',
    wait,
    timezone: site.timezone,
  });
  const target = addressOf(env.storeUrl);
  const counts = Object.entries(rows ?? {})
    .filter(([, count]) => count > 0)
    .map(([table, count]) => `${table} ${count}`);
  answer(flags, { copied: rows !== undefined, target, rows: rows ?? {} }, () => [
    rows ? `Copied to ${target}: ${counts.join(', ') || 'no rows'}.` : `This store is in ${target} already.`,
    'The SQLite file is kept, and is no longer used.',
  ]);
}
