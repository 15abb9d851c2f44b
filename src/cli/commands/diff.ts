import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import type { Command } from 'commander';
import { counting } from '../../errors/counting.ts';
import { InputError } from '../../errors/expected.ts';
import { hostsAround } from '../../hosts/arrive.ts';
import { identifyAmong } from '../../hosts/identities.ts';
import { formatValue, type KeyEdit } from '../../manifest/edits.ts';
import { manifestOf } from '../../manifest/outline.ts';
import { inspect, inspectSource, readManifest, type Settings, settingsOf } from '../../manifest/settings.ts';
import { parseYaml } from '../../manifest/yaml.ts';
import type { Queries } from '../../store/engine/sql.ts';
import { withStore } from '../../store/open.ts';
import { readHosts, readOutline } from '../../store/tables/hosts.ts';
import { DAY } from '../../time/duration.ts';
import { formatInstant } from '../../time/zone.ts';
import { type Diff, diffManifests, type JobDiff } from '../../views/diff.ts';
import { action, define, type Flags, parseNumber } from '../command.ts';
import { EXIT } from '../exit.ts';
import { loadSettings } from '../load.ts';
import { answer } from '../output.ts';
import { shortTime } from '../wording.ts';

const TIMES_SHOWN = 3;
const TODAY = { twice: 'would run twice today', 'not-at-all': 'would not run at all today' };

export function register(program: Command): void {
  define(
    program,
    'diff [old]',
    'Compare the manifest with a file, or with the one that the last tick used: exit 1 if they differ.',
    'diff',
    'diff /tmp/main.yaml --days 90',
  )
    .option('--days <n>', 'how far ahead to compare the runs', '35')
    .action(action(run));
}

async function run(flags: Flags & { days: string }, file: string | undefined): Promise<number> {
  const days = parseNumber('--days', flags.days, 1, 3660);
  const loaded = loadSettings(flags, 'preview');
  // Where there is no env file, as in CI, a destructive job's runs must not be hidden by the flag's default.
  const env = existsSync(loaded.site.envFile.path)
    ? loaded.env
    : { ...loaded.env, destructive: 'true' as const };
  const settings = { ...loaded, env };
  const now = Date.now();
  const diff = await withStore(settings, 'read', async ({ sql }) => {
    const old = await (file === undefined ? lastUsed(sql, settings, flags) : fromFile(sql, file, flags));
    const span = { from: now, until: now + days * DAY };
    return diffManifests(sql, { ...old, settings: { ...old.settings, env } }, settings, span);
  });
  const warnings = [...diff.warnings, ...diff.jobs.flatMap(warningsOf)];
  const differs = diff.keys.length + diff.jobs.length > 0;
  answer(flags, { ...jsonOf(diff), warnings }, () => [
    ...diff.keys.map(describeKey),
    ...diff.jobs.flatMap(describeJob),
    ...warnings.map((warning) => `WARN  ${warning}`),
    differs ? `Runs are compared for the next ${days} days.` : 'The manifests do not differ.',
  ]);
  return differs ? EXIT.failed : EXIT.done;
}

async function lastUsed(queries: Queries, settings: Settings, flags: Flags) {
  const { self, others } = await hostsAround(queries, hostname(), settings);
  const host = self ?? others[0];
  const outline = host && (await readOutline(queries, host));
  if (!outline) {
    throw new InputError(
      'No tick has stored a manifest here. Name the file to compare with: dispatch diff OLD',
    );
  }
  const source = parseYaml('');
  const data = manifestOf(outline);
  return {
    outline,
    settings: settingsOf(
      inspectSource({ ...source, data, peek: (key) => data[key] }, flags, 'preview', process.env),
    ),
  };
}

async function fromFile(queries: Queries, file: string, flags: Flags) {
  const own = inspect({ manifest: file }, 'preview');
  // A copy that was taken out of version control has its calendar files where the manifest has them.
  const inPlace = () => inspectSource(readManifest(file), flags, 'preview', process.env).settings;
  const settings = own.settings ?? (own.calendarFiles.size > 0 ? inPlace() : undefined) ?? settingsOf(own);
  const { outline } = await identifyAmong(queries, settings, await readHosts(queries));
  return { settings, outline };
}

function jsonOf({ keys, jobs }: Diff) {
  const namesOf = (edits: KeyEdit[]) => edits.map(({ key }) => key);
  return {
    keys: namesOf(keys),
    jobs: jobs.map(({ name, change, timezone, gained, lost, superseded, kept, today, keys: own }) => ({
      job_name: name,
      change,
      // A job that was not edited itself is changed by the manifest's own keys.
      keys: namesOf(own.length === 0 && change === 'changed' ? keys : own),
      gained: gained.map((due) => formatInstant(due, timezone)),
      lost: lost.map((due) => formatInstant(due, timezone)),
      superseded: superseded.map((due) => formatInstant(due, timezone)),
      kept: kept.map((due) => formatInstant(due, timezone)),
      today: today ?? null,
    })),
  };
}

function describeJob({ name, change, keys, timezone, gained, lost, superseded, kept }: JobDiff): string[] {
  const runs = (verb: string, times: number[], noun = 'run') => {
    const shown = times.slice(0, TIMES_SHOWN).map((due) => shortTime(formatInstant(due, timezone)));
    const more = times.length > TIMES_SHOWN ? ', …' : '';
    return times.length > 0 ? [`  ${verb} ${counting(times.length, noun)}: ${shown.join(', ')}${more}`] : [];
  };
  return [
    `${change} ${name}`,
    ...keys.map((key) => `  ${describeKey(key)}`),
    ...runs('gains', gained),
    ...runs('loses', lost),
    ...runs('keeps from the old schedule', kept),
    ...runs('skips as superseded', superseded, 'slot'),
  ];
}

function describeKey({ key, before, after }: KeyEdit): string {
  return `${key}: ${formatValue(before)} -> ${formatValue(after)}`;
}

function warningsOf({ name, today, cutAt, timezone }: JobDiff): string[] {
  return [
    ...(today ? [`${name} ${TODAY[today]}.`] : []),
    ...(cutAt
      ? [`${name} has so many slots that they were compared only up to ${formatInstant(cutAt, timezone)}.`]
      : []),
  ];
}
