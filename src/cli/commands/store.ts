import { resolve } from 'node:path';
import type { Command } from 'commander';
import { installedSite } from '../../controls/installed.ts';
import { readEnvFile } from '../../env/env-file.ts';
import { parseStoreUrl } from '../../env/urls.ts';
import { InputError, inField } from '../../errors/expected.ts';
import { lanesOf } from '../../manifest/manifest.ts';
import type { Settings } from '../../manifest/settings.ts';
import { addressOf, describeServer, engineOf } from '../../net/database-url.ts';
import { backUpStore } from '../../store/backup.ts';
import { copyStore, describeStore, type Route } from '../../store/copy.ts';
import { sqlitePath } from '../../store/engine/sqlite-store.ts';
import type { Hold } from '../../store/locks/hold.ts';
import { noteRestoredStore, restoreStore } from '../../store/restore.ts';
import { parseWait } from '../../time/duration.ts';
import { formatInstant } from '../../time/zone.ts';
import { action, define, type Flags } from '../command.ts';
import { authorAt, withInstalledStore } from '../control.ts';
import { loadSettings } from '../load.ts';
import { answer, hide, printWarning } from '../output.ts';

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
    'Put a backup in place of the SQLite store. With no file, note that a store on a server has been restored.',
    'store restore dispatch-backup.db',
  )
    .option('--wait <duration>', 'how long to wait for running jobs', '10m')
    .action(action(restore));
  define(
    store,
    'copy',
    "Move this host's SQLite store into the database of DISPATCH_STORE_URL.",
    'store copy',
  )
    .option(
      '--to <target>',
      'move the present store instead: to `sqlite`, or to the URL in the variable of this name',
    )
    .option('--wait <duration>', 'how long to wait for running jobs', '10m')
    .action(action(copy));
}

async function backup(flags: Flags, name: string): Promise<void> {
  const { site, env } = loadSettings(flags, 'operates');
  if (env.storeUrl) {
    const dump = engineOf(env.storeUrl) === 'mysql' ? 'mysqldump --single-transaction' : 'pg_dump';
    throw new InputError(
      `The store is in ${describeServer(env.storeUrl)}. Back it up there, with \`${dump}\` or a snapshot.`,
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
      `The store is in ${describeServer(env.storeUrl)}. Restore it there while no host ticks, and then run ` +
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
    kept && `The store that it replaced is kept in ${kept}.`,
    `Slots that fell due from ${from} to ${until} are unknown, and no tick sends them again. After the next tick, \`dispatch status\` names their jobs.`,
    'Pauses, blackouts and policy overrides that were set in that time are gone: set them again.',
    'If you use named tokens, `dispatch token list` shows any that must be added again.',
  ]);
}

function holdOf({ jobs, site }: Settings, flags: { wait: string }, purpose: string): Hold {
  const wait = inField('--wait', () => parseWait(flags.wait));
  return { lanes: lanesOf(jobs), purpose, wait, timezone: site.timezone };
}

async function copy(flags: Flags & { wait: string; to?: string }): Promise<void> {
  const settings = loadSettings(flags, 'operates');
  const { site } = settings;
  const route = routeOf(settings, flags.to);
  // A SQLite store in another runtime directory would be one that the installed line never reads.
  if (flags.to && !(route.from && route.to))
    await installedSite({ site, env: { storeUrl: undefined } }, flags, printWarning);
  const rows = await copyStore(site, route, holdOf(settings, flags, 'dispatch store copy'));
  const target = route.to ? addressOf(route.to) : sqlitePath(site);
  const counts = Object.entries(rows ?? {})
    .filter(([, count]) => count > 0)
    .map(([table, count]) => `${table} ${count}`);
  const nextStep = route.to
    ? `Nothing runs on a host until its DISPATCH_STORE_URL is the URL of ${flags.to}.`
    : `Nothing runs until DISPATCH_STORE_URL is removed from ${site.envFile.path}. Other hosts cannot use this store.`;
  answer(flags, { copied: rows !== undefined, target, rows: rows ?? {} }, () => [
    rows ? `Copied to ${target}: ${counts.join(', ') || 'no rows'}.` : `This store is in ${target} already.`,
    `The store in ${describeStore(route.from, site)} is kept, and is no longer used.`,
    flags.to && nextStep,
  ]);
}

function routeOf({ site, env }: Settings, to: string | undefined): Route {
  if (to === undefined) {
    if (env.storeUrl) return { from: undefined, to: env.storeUrl };
    throw new InputError(`DISPATCH_STORE_URL is not set. Add it to ${site.envFile.path}.`);
  }
  if (to.toLowerCase() !== 'sqlite') return { from: env.storeUrl, to: urlIn(to, site.envFile.path) };
  if (env.storeUrl) return { from: env.storeUrl, to: undefined };
  throw new InputError(
    'Nothing was copied: the store is in SQLite already, since DISPATCH_STORE_URL is not set.',
  );
}

/** A URL on the command line would show its password to every user of the host. */
function urlIn(variable: string, envFile: string): string {
  if (!/^[A-Za-z_]\w*$/.test(variable))
    throw new InputError(
      '--to: expected `sqlite`, or the name of a variable that holds the URL, such as NEW_STORE.',
    );
  const values = { ...process.env, ...readEnvFile(envFile).values };
  const url = Object.hasOwn(values, variable) && values[variable];
  if (!url) throw new InputError(`--to: ${variable} is not set. Export it, or add it to ${envFile}.`);
  hide([url]);
  return inField(variable, () => parseStoreUrl(url, (note) => printWarning(`${variable}: ${note}`)));
}
