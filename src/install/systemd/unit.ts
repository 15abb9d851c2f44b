/** The unit that runs `dispatch run` for a manifest: root's in the system's folder, anyone else's in their own. */
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readTextOrEmpty } from '../../env/text-file.ts';
import { ownUser } from '../../env/user.ts';
import { InputError } from '../../errors/expected.ts';
import type { Site } from '../../manifest/site.ts';
import type { Account } from '../crontab/table.ts';
import {
  arePathsOf,
  findInstallation,
  type Installation,
  isOfAnotherProject,
  pathsFor,
  pathsIn,
} from '../installation.ts';

export type Scope = 'system' | 'user';

export interface Unit extends Installation {
  scope: Scope;
  /** As `systemctl` knows it. */
  id: string;
  path: string;
  text: string;
  /** The user that a system unit runs as. */
  user: string | undefined;
}

/** The only variables that a unit inherits. */
export const UNIT_ENVIRONMENT = { PATH: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' };

const HEADING = '# Written by `dispatch install --systemd`. Add to it with `systemctl edit`.';
const MAX_ID = 255;

export function ownScope(): Scope {
  return process.getuid?.() === 0 ? 'system' : 'user';
}

export function renderUnit(site: Site, account: Account, scope: Scope, paths = pathsFor(site)): Unit {
  const id = `dispatch-${escapeName(site.name)}.service`;
  if (id.length > MAX_ID) throw new InputError("The manifest's `name` is too long for a unit. Shorten it.");
  if (/['"\\\p{Cc}]/u.test(paths.node))
    throw new InputError(
      `systemd runs no program with a quote or a backslash in its path. Move ${paths.node}.`,
    );
  const { node, binary, manifest, env, runtimeDir } = paths;
  const words = [binary, 'run', '--manifest', manifest, '--env', env, '--runtime-dir', runtimeDir];
  const isSystem = scope === 'system';
  const lines = [
    HEADING,
    '[Unit]',
    `Description=dispatch ${site.name}`,
    ...(isSystem ? ['After=network.target remote-fs.target time-sync.target'] : []),
    // Like cron, it never gives up.
    'StartLimitIntervalSec=0',
    '',
    '[Service]',
    ...(isSystem ? [`User=${account.name}`] : []),
    `Environment=DISPATCH_STORE_ID=${site.storeId ?? ''}`,
    // Variables are filled in everywhere but in the program's own path.
    `ExecStart=${quoteWord(node)} ${words.map((word) => quoteWord(word.split('$').join('$$'))).join(' ')}`,
    'Restart=always',
    'RestartSec=10',
    // Only dispatch gets SIGTERM. It ends its own children after the grace period of the calls in flight.
    'KillMode=mixed',
    'UMask=0077',
    'SyslogIdentifier=dispatch',
    '',
    '[Install]',
    `WantedBy=${isSystem ? 'multi-user' : 'default'}.target`,
  ];
  return parseUnit(scope, id, `${lines.join('\n')}\n`);
}

/** Whether a unit is what `install` would write, apart from its store and the links in its paths. */
export function isCurrentUnit({ text, scope, paths, storeId }: Unit, site: Site, account: Account): boolean {
  if (!paths || !arePathsOf(site, paths)) return false;
  return text === renderUnit({ ...site, storeId }, account, scope, paths).text;
}

/** This manifest's unit, or else one that has its name. */
export function findUnit(site: Site, account: Account): Unit | undefined {
  const system = unitsOf('system');
  const visible =
    ownScope() === 'system'
      ? system
      : [...unitsOf('user'), ...system.filter(({ user }) => user === account.name)];
  return findInstallation(visible, site);
}

export function findOwnUnit(site: Site, account: Account): Unit | undefined {
  const unit = findUnit(site, account);
  return unit && !isOfAnotherProject(unit, site) ? unit : undefined;
}

function folderOf(scope: Scope): string {
  if (scope === 'system') return '/etc/systemd/system';
  const { XDG_CONFIG_HOME, HOME } = process.env;
  return join(XDG_CONFIG_HOME || join(HOME || ownUser().home, '.config'), 'systemd/user');
}

function unitsOf(scope: Scope): Unit[] {
  const folder = folderOf(scope);
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((id) => /^dispatch-.*\.service$/.test(id))
    .map((id) => parseUnit(scope, id, readTextOrEmpty(join(folder, id))))
    .filter(({ text }) => text.startsWith(HEADING));
}

function parseUnit(scope: Scope, id: string, text: string): Unit {
  const settingOf = (start: string) => new RegExp(`^${start}(.+)$`, 'm').exec(text)?.[1];
  const words = settingOf('ExecStart=')?.match(/"(?:[^"\\]|\\.)*"|\S+/g) ?? [];
  return {
    scope,
    id,
    text,
    path: join(folderOf(scope), id),
    name: settingOf('Description=dispatch ') ?? '',
    user: settingOf('User='),
    storeId: settingOf('Environment=DISPATCH_STORE_ID='),
    paths: pathsIn(words.map(unquoteWord)),
  };
}

/** JSON's escapes are systemd's too. */
function quoteWord(word: string): string {
  return /^[\w./-]+$/.test(word) ? word : JSON.stringify(word).replaceAll('%', '%%');
}

function unquoteWord(word: string): string {
  try {
    return JSON.parse(word).replace(/([%$])\1/g, '$1');
  } catch {
    return word;
  }
}

/** A unit's name is ASCII. These are the escapes of `systemd-escape`. */
function escapeName(name: string): string {
  return encodeURIComponent(name).replace(/%(..)/g, (_, code) => `\\x${code.toLowerCase()}`);
}
