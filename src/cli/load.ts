/** How commands get at the configuration and the store. */

import { existsSync } from 'node:fs';
import type { Blackout } from '../calendar/blackout.ts';
import { type Calendar, DEFAULT_CALENDAR, findCalendar } from '../calendar/holidays.ts';
import { secretsOf } from '../env/env.ts';
import { ConfigError, formatProblem } from '../manifest/problem.ts';
import { type Inspection, inspect, type Purpose, type Settings, settingsOf } from '../manifest/settings.ts';
import { type Locations, manifestPathOf } from '../manifest/site.ts';
import { blackoutsOf, type Rules } from '../plan/rules.ts';
import type { Sql } from '../store/engine/sql.ts';
import { withStore } from '../store/open.ts';
import { readRules } from '../tick/read-rules.ts';
import { DEFAULT_ZONE } from '../time/zone.ts';
import { hide, printWarning } from './output.ts';

/** Prints the configuration's warnings, and keeps its secrets out of all later output. */
export function announced(inspection: Inspection): Inspection {
  hide(secretsOf(inspection.env));
  for (const warning of inspection.warnings) printWarning(formatProblem(warning));
  return inspection;
}

export function loadSettings(locations: Locations, purpose: Purpose): Settings {
  return settingsOf(announced(inspect(locations, purpose)));
}

/** For a command that must work while the manifest is refused. It still has to know which store is meant. */
export function loadLeniently(locations: Locations): Inspection {
  const inspection = announced(inspect(locations, 'operates'));
  const { site, problems } = inspection;
  const isStoreUnknown =
    !existsSync(site.manifestPath) || problems.some(({ file }) => file !== site.manifestPath);
  if (isStoreUnknown) throw new ConfigError(problems);
  if (problems[0]) printWarning(`the manifest is refused, so nothing runs: ${formatProblem(problems[0])}`);
  return inspection;
}

/** The manifest's calendar, or the bundled one when no manifest is named or found. */
export async function loadCalendar({
  calendar: name,
  ...locations
}: Locations & { calendar?: string }): Promise<{ zone: string; calendar: Calendar; blackouts: Blackout[] }> {
  const isNamed = locations.manifest !== undefined || Boolean(process.env.DISPATCH_MANIFEST);
  if (!isNamed && name === undefined && !existsSync(manifestPathOf(locations)))
    return { zone: DEFAULT_ZONE, calendar: DEFAULT_CALENDAR, blackouts: [] };
  const settings = loadSettings(locations, 'preview');
  return withRules(settings, (rules) => ({
    zone: settings.site.timezone,
    calendar: findCalendar(rules.calendars, name),
    blackouts: blackoutsOf(undefined, rules),
  }));
}

/** Gives `use` the current rules, and the store to read. */
export function withRules<T>(
  settings: Settings,
  use: (rules: Rules, sql: Sql, now: number) => T | Promise<T>,
): Promise<T> {
  return withStore(settings, 'read', async ({ sql }) => {
    const now = Date.now();
    return use(await readRules(sql, settings, now), sql, now);
  });
}
