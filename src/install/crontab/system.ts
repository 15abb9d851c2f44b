/** What cron reads beside a user's crontab. */
import { existsSync, readdirSync } from 'node:fs';
import { parse } from 'dotenv';
import { readTextOrEmpty } from '../../env/text-file.ts';
import { readEntries } from '../../import/entries.ts';
import { type Inspection, inspect, type Purpose } from '../../manifest/settings.ts';
import type { Locations } from '../../manifest/site.ts';
import type { Line } from './table.ts';

interface SystemTable {
  path: string;
  lines: string[];
  /** False for a file that cronie would run and this host's cron ignores. */
  isRun: boolean;
}

const DROP_INS = '/etc/cron.d';
const RUN_BY_DEBIAN = /^[\w-]+$/;
const IGNORED_BY_CRONIE = /^[.#]|(~|\.rpm(save|orig|new))$/;

export function readSystemTables(): SystemTable[] {
  // Debian's daemon is called cron.
  const isCronie = ['/usr/sbin/crond', '/usr/bin/crond'].some(existsSync);
  const dropIns = (existsSync(DROP_INS) ? readdirSync(DROP_INS) : [])
    .filter((name) => !IGNORED_BY_CRONIE.test(name))
    .map((name) => ({ path: `${DROP_INS}/${name}`, isRun: isCronie || RUN_BY_DEBIAN.test(name) }));
  return [{ path: '/etc/crontab', isRun: true }, ...dropIns].map((table) => ({
    ...table,
    lines: readTextOrEmpty(table.path).split('\n'),
  }));
}

/** A tick inherits the variables of PAM and of the crontab, and none of the shell that installs it. */
export function cronEnvironment(lines: Line[]): Record<string, string> {
  return {
    PATH: '/usr/bin:/bin',
    ...parse(readTextOrEmpty('/etc/environment')),
    ...Object.fromEntries(readEntries(lines.map(({ text }) => text)).variables),
  };
}

/** The configuration as a tick will find it. */
export function inspectAsCron(locations: Locations, lines: Line[], purpose: Purpose = 'calls'): Inspection {
  const inspection = inspect(locations, purpose, cronEnvironment(lines));
  const problems = inspection.problems.map((problem) =>
    problem.file === 'the process environment'
      ? { ...problem, file: 'the crontab or /etc/environment' }
      : problem,
  );
  return { ...inspection, problems };
}
