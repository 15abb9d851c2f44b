import { lstatSync } from 'node:fs';
import { ENVIRONMENTS, type Env, EnvReader, type SecretPlaces, type Variables } from '../env/env.ts';
import { emptyEnvFile, readEnvFile } from '../env/env-file.ts';
import { MIB, readTextFile, stampOf } from '../env/text-file.ts';
import { codeOf, messageOf } from '../errors/cause.ts';
import { checkAfter } from './after-checks.ts';
import { type CalendarFiles, openCalendarFiles } from './calendar-file.ts';
import { completeCalendars } from './calendars.ts';
import { checkChannels, withChannelUrls } from './channels.ts';
import { crossCheck } from './cross-checks.ts';
import { checkJobs } from './job-checks.ts';
import { completeManifest, type Manifest } from './manifest.ts';
import { checkMoves } from './moves.ts';
import { namesIn } from './placeholders.ts';
import { ConfigError, type Problem } from './problem.ts';
import { respell } from './respell.ts';
import { manifestSchema } from './schema.ts';
import { type Locations, locateSite, manifestPathOf, type Site } from './site.ts';
import { formatPath, type Issue, issuesOf } from './values.ts';
import { parseYaml, type YamlSource } from './yaml.ts';

export interface Settings extends Manifest {
  site: Site;
  env: Env;
  /** The manifest as it was typed, and the stamp that its file had before it was read. */
  source: { data: unknown; stamp: string };
}

/** All that could be read, and all that is wrong. There are `settings` exactly when there are no `problems`. */
export interface Inspection {
  site: Site;
  env: Env;
  settings: Settings | undefined;
  problems: Problem[];
  warnings: Problem[];
  /** Advice that was found while reading the files. Only `validate` shows it. */
  notes: Problem[];
  /** The calendar files that were asked for, each with its stamp from before it was read. */
  calendarFiles: ReadonlyMap<string, string>;
  /** Likewise, the files that hold secrets. */
  secretFiles: ReadonlyMap<string, string>;
  /** Points an issue at its line of the manifest. */
  locate(issue: Issue): Problem;
}

/**
 * What a command is about to do. One that `calls` needs the token and the URLs. A `preview` can even do
 * without the env file that the manifest names, which may exist only on the server. One that `checks-calls` needs
 * all that a call would, and writes nothing.
 */
export type Purpose = 'preview' | 'operates' | 'checks-calls' | 'calls';

type ManifestSource = YamlSource & { stamp?: string };

export function inspect(
  locations: Locations,
  purpose: Purpose,
  inherited: Variables = process.env,
): Inspection {
  const file = manifestPathOf(locations);
  try {
    return inspectSource(readManifest(file), locations, purpose, inherited);
  } catch (error) {
    const message =
      codeOf(error) === 'ENOENT'
        ? 'no such manifest; name one with --manifest, or create one with `dispatch init`'
        : messageOf(error);
    const source = {
      data: undefined,
      errors: [{ line: null, message }],
      peek: () => undefined,
      lineOf: () => 1,
    };
    return inspectSource(source, locations, purpose, inherited);
  }
}

export function readManifest(file: string): ManifestSource {
  return { stamp: stampOf(file), ...parseYaml(readTextFile(file, 4 * MIB)) };
}

export function settingsOf({ settings, problems }: Pick<Inspection, 'settings' | 'problems'>): Settings {
  if (!settings) throw new ConfigError(problems);
  return settings;
}

/** Whether both the manifest and the env file leave the dispatcher on. */
export function isSwitchedOn(settings: Settings): boolean {
  return settings.enabled && settings.env.enabled;
}

export function inspectSource(
  source: ManifestSource,
  locations: Locations,
  purpose: Purpose,
  inherited: Variables,
): Inspection {
  const site = locateSite(locations, source);
  const file = site.manifestPath;
  const locate = ({ path, message }: Issue): Problem => ({
    file,
    line: source.lineOf(path),
    message: path.length > 0 ? `${formatPath(path)}: ${message}` : message,
  });
  const files = openCalendarFiles(site, purpose === 'calls');
  const { manifest, issues } =
    source.errors.length > 0 ? { issues: [] } : checkManifest(source.data, site, files);

  const { path, namedBy } = site.envFile;
  const mayBeAbsent = namedBy === 'default' || (namedBy === 'manifest' && purpose === 'preview');
  const isAbsent = mayBeAbsent && !lstatSync(path, { throwIfNoEntry: false });
  const reader = new EnvReader(isAbsent ? emptyEnvFile(path) : readEnvFile(path), inherited);
  const variables = reader.all(site.environment, manifest ? secretPlacesOf(manifest) : undefined);
  const { env, urlIssues } = withChannelUrls(variables, manifest?.channels);
  if (manifest) reader.refuseNearMisses(manifest.secrets);
  const { warnings } = reader;
  // Not a warning, since a pull request's CI has no env file.
  if (isAbsent && namedBy === 'manifest') {
    reader.notes.push({
      file: path,
      line: null,
      message: 'the env file does not exist here; a tick needs it',
    });
  }

  const problems = [
    ...source.errors.map((error) => ({ file, ...error })),
    ...[...issues, ...urlIssues].map(locate).sort((a, b) => (a.line ?? 0) - (b.line ?? 0)),
    ...reader.problems,
  ];
  const complete = manifest && {
    ...manifest,
    site,
    env,
    source: { data: source.data, stamp: source.stamp ?? '' },
  };
  if (complete && isSwitchedOn(complete) && (purpose === 'calls' || purpose === 'checks-calls')) {
    for (const key of neededToCall(complete, site).filter((key) => !reader.has(key)))
      problems.push({ file: path, line: null, message: `${key} is not set; add it to this file` });
  }
  const settings = problems.length === 0 ? complete : undefined;
  return {
    site,
    env,
    settings,
    problems,
    warnings,
    notes: reader.notes,
    calendarFiles: files.stamps,
    secretFiles: reader.stamps,
    locate,
  };
}

function checkManifest(
  data: unknown,
  site: Site,
  files: CalendarFiles,
): { manifest?: Manifest; issues: Issue[] } {
  // The value is not shown: an env file that is passed as the manifest reads as one long string.
  if (typeof data !== 'object' || data === null || Array.isArray(data)) {
    return { issues: [{ path: [], message: 'expected a map with a `jobs` list, found no map' }] };
  }
  const asTyped = manifestSchema.safeParse(data);
  const result =
    asTyped.error && respell(data, asTyped.error.issues) ? manifestSchema.safeParse(data) : asTyped;
  const issues = [...(result.error ? issuesOf(result.error) : []), ...crossCheck(data)];
  if (!result.data || issues.length > 0) return { issues };
  const { calendars, issues: faults } = completeCalendars(result.data, site.manifestPath, files);
  if (faults.length > 0) return { issues: faults };
  const manifest = completeManifest(result.data, site.timezone, calendars);
  return {
    manifest,
    issues: [
      ...checkMoves(result.data, manifest),
      ...checkAfter(manifest.jobs),
      ...checkJobs(manifest),
      ...checkChannels(result.data),
    ],
  };
}

function neededToCall({ jobs, fence, secrets }: Manifest, site: Site): string[] {
  const keys = ['TOKEN'];
  if (jobs.some((job) => job.baseUrl === undefined)) keys.push('BASE_URL');
  if (fence?.heldBy === 'dispatcher') keys.push('FENCE_URL');
  return [...new Set([...keys.map((key) => ENVIRONMENTS[site.environment].prefix + key), ...secrets])];
}

function secretPlacesOf({ jobs, secrets }: Manifest): SecretPlaces {
  const inHeaders =
    secrets.length > 0 ? jobs.flatMap(({ headers }) => namesIn(...Object.values(headers))) : [];
  return { names: secrets, inHeaders: new Set(inHeaders) };
}
