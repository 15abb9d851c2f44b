import { randomBytes } from 'node:crypto';
import { appendFileSync, existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import type { Command } from 'commander';
import { ENVIRONMENTS } from '../../env/env.ts';
import { InputError } from '../../errors/expected.ts';
import type { Manifest } from '../../manifest/manifest.ts';
import { inspect } from '../../manifest/settings.ts';
import type { Site } from '../../manifest/site.ts';
import { action, define, type Flags } from '../command.ts';
import { answer } from '../output.ts';

export function register(program: Command): void {
  define(
    program,
    'init',
    'Write a starter manifest, and an env file with a fresh token.',
    'init',
    'init --production',
  )
    .option('--production', 'write them for production')
    .action(action(init));
}

function init(flags: Flags & { production?: boolean }): void {
  const { site: found, settings } = inspect(flags, 'preview', {});
  const site: Site = flags.production ? { ...found, environment: 'production' } : found;
  if (site.environment !== found.environment && existsSync(site.manifestPath))
    throw new InputError(
      `${site.manifestPath} exists, and is for development. Write \`environment: production\` in it.`,
    );
  const files = [
    { path: site.manifestPath, text: starterManifest(site, flags), mode: 0o644 },
    { path: site.envFile.path, text: starterEnv(site, settings), mode: 0o600 },
  ];
  const absent = files.filter(({ path }) => !lstatSync(path, { throwIfNoEntry: false }));
  if (absent.length === 0) {
    throw new InputError(
      `${site.manifestPath} and ${site.envFile.path} exist already, and are left as they are.`,
    );
  }
  for (const { path, text, mode } of absent) {
    if (!existsSync(dirname(path))) mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode, flag: 'wx' });
  }
  const created = absent.map(({ path }) => path);
  const ignored = keepOutOfGit(site);
  answer(flags, { manifest: site.manifestPath, env_file: site.envFile.path, created, ignored }, () => [
    ...files.map(({ path }) => `${created.includes(path) ? 'Created' : 'Kept'} ${path}`),
    ignored.length > 0 && `Added ${ignored.join(' and ')} to .gitignore`,
    "Put your jobs in the manifest and your API's address in the env file, then run `dispatch validate`.",
  ]);
}

/** Adds the env file and the runtime directory to the manifest's `.gitignore`, if they lie in its folder. */
function keepOutOfGit({ manifestPath, envFile, writtenRuntimeDir }: Site): string[] {
  const folder = dirname(manifestPath);
  const path = join(folder, '.gitignore');
  const text = existsSync(path) ? readFileSync(path, 'utf8') : '';
  const present = text.split('\n').map((line) => line.trim().replace(/^\/|\/$/g, ''));
  const absent = [envFile.path, writtenRuntimeDir]
    .map((each) => relative(folder, each).replace(/[\\*?[]|^[#!]/g, '\\$&'))
    .filter((pattern) => pattern && !pattern.startsWith('../') && !present.includes(pattern));
  if (absent.length > 0) appendFileSync(path, `${/[^\n]$/.test(text) ? '\n' : ''}${absent.join('\n')}\n`);
  return absent;
}

/** Two projects' dispatch.yaml would have one default name, and a crontab has one block for each name. */
function nameFor({ name, manifestPath, runtimeDir }: Site): string {
  // A store that is there already belongs to the default name.
  if (name !== 'dispatch' || existsSync(runtimeDir)) return name;
  return (
    basename(dirname(manifestPath))
      .match(/[\p{L}\p{M}\p{N}._-]+/gu)
      ?.join('-')
      .slice(0, 100) ?? name
  );
}

function starterManifest(site: Site, flags: Flags): string {
  const { manifestPath, envFile, writtenRuntimeDir } = site;
  const key = (name: string, flag: string | undefined, path: string) =>
    flag === undefined ? '' : `${name}: ${JSON.stringify(relative(dirname(manifestPath), path))}\n`;
  // The bundle is in dist/cli, beside dist/manifest.schema.json.
  return `# yaml-language-server: $schema=${new URL('../manifest.schema.json', import.meta.url)}
version: 1
name: ${JSON.stringify(nameFor(site))}
environment: ${site.environment}
timezone: Asia/Seoul
${key('env_file', flags.env, envFile.path)}${key('runtime_dir', flags.runtimeDir, writtenRuntimeDir)}
# Jobs are called one at a time, in this order.
jobs:
  - name: heartbeat
    description: Runs every minute of every day
    schedule: "* * * * *"
    path: /admin/cron/heartbeat
    schedule_policy: { mode: always }

  - name: morningBriefing
    description: Skipped on weekends and Korean holidays, which is the default
    schedule: "0 9 * * *"
    path: /admin/cron/morningBriefing
`;
}

function starterEnv({ environment }: Site, kept: Manifest | undefined): string {
  const hasOwnUrls = kept?.jobs[0] && kept.jobs.every(({ baseUrl }) => baseUrl);
  const { prefix, tokenHeader } = ENVIRONMENTS[environment];
  const token = () => randomBytes(32).toString('hex');
  return `# Keep this file at mode 600, and out of version control.
${hasOwnUrls ? "# Your API's address is the manifest's base_url." : `${prefix}BASE_URL=http://127.0.0.1:3000`}
# Sent to your API as ${tokenHeader}.
${prefix}TOKEN=${token()}
${prefix}DESTRUCTIVE_ENABLED=false
# Signs you in to \`dispatch serve\`.
DISPATCH_API_TOKEN=${token()}
# Where alerts and heartbeats go. In production, \`dispatch install\` needs one of the two.
# DISPATCH_ALERT_URL=
# DISPATCH_HEARTBEAT_URL=
`;
}
