import { fstatSync, writeFileSync } from 'node:fs';
import { type Command, Option } from 'commander';
import type { Environment } from '../../env/env.ts';
import { decodeText, MIB, readTextFile } from '../../env/text-file.ts';
import { codeOf, messageOf } from '../../errors/cause.ts';
import { InputError } from '../../errors/expected.ts';
import { type Conversion, type Remark, readCalls } from '../../import/calls.ts';
import { type Drift, findDrift } from '../../import/drift.ts';
import { envFileOf } from '../../import/env-out.ts';
import { manifestOf } from '../../import/manifest.ts';
import { mergeTwins } from '../../import/twins.ts';
import { accountOf, readCrontab } from '../../install/crontab/table.ts';
import { parseZone } from '../../time/zone.ts';
import { action, define, type Flags, parseFlag } from '../command.ts';
import { EXIT } from '../exit.ts';
import { loadSettings } from '../load.ts';
import { answer, printWarning } from '../output.ts';

interface ImportFlags extends Flags {
  environment: Environment;
  timezone?: string;
  envOut?: string;
  check?: boolean;
}

const MAX_SIZE = 4 * MIB;

export function register(program: Command): void {
  define(
    program,
    'import [file]',
    'Turn curl and wget lines into a manifest. It reads the file, a pipe, or your crontab.',
    'import --env-out secrets.env > dispatch.yaml',
    'import old.crontab --check',
  )
    .addOption(
      new Option('--environment <name>', 'the environment of the manifest')
        .choices(['development', 'production'])
        .default('production'),
    )
    .option('--timezone <zone>', "the zone that cron used (default: this host's)")
    .addOption(
      new Option('--env-out <file>', 'write the secrets that it finds to this new file').conflicts('check'),
    )
    .option('--check', 'compare with the manifest instead: exit 1 if they differ')
    .action(action(run));
}

async function run(flags: ImportFlags, file: string | undefined): Promise<number> {
  const zone = parseFlag('--timezone', flags.timezone, parseZone);
  const conversion = readCalls(await readSource(file));
  const { calls, unconverted, warnings, secrets } = conversion;
  for (const { line, message } of unconverted) printWarning(`line ${line} was not converted: ${message}`);
  if (flags.check) return check(flags, conversion, zone);

  for (const warning of describeRemarks(warnings)) printWarning(warning);
  if (calls.length === 0) throw new InputError('The crontab has no curl or wget line that can become a job.');
  const manifest = manifestOf(conversion, flags.environment, zone ?? hostZone());
  const names = [...secrets.keys()];
  if (flags.envOut !== undefined) writeSecrets(flags.envOut, conversion, flags.environment);
  else if (names.length > 0)
    printWarning(`set ${names.join(', ')} in the env file; --env-out FILE writes their values`);
  answer(flags, { manifest, jobs: mergeTwins(calls).length, secrets: names, unconverted, warnings }, () =>
    manifest.trimEnd().split('\n'),
  );
  return EXIT.done;
}

/** What holds for many lines is said once, so that it does not bury the rest. */
function describeRemarks(remarks: Remark[]): string[] {
  const linesOf = new Map<string, number[]>();
  for (const { line, message } of remarks) {
    if (!linesOf.has(message)) linesOf.set(message, []);
    linesOf.get(message)?.push(line);
  }
  return [...linesOf].map(
    ([message, lines]) => `${lines.length > 1 ? 'lines' : 'line'} ${lines.join(', ')}: ${message}`,
  );
}

function writeSecrets(path: string, conversion: Conversion, environment: Environment): void {
  const { text, unset } = envFileOf(conversion, environment);
  try {
    writeFileSync(path, text, { mode: 0o600, flag: 'wx' });
  } catch (error) {
    const cause =
      codeOf(error) === 'EEXIST' ? `${path} exists, and is left as it is; name a new file` : messageOf(error);
    throw new InputError(`--env-out: ${cause}`);
  }
  if (unset.length > 0) printWarning(`${path} has no value for ${unset.join(', ')}; fill them in`);
}

function check(flags: Flags, conversion: Conversion, zone: string | undefined): number {
  const settings = loadSettings(flags, 'preview');
  if (zone === undefined && hostZone() !== settings.site.timezone) {
    printWarning(
      `this host is in ${hostZone()} and the manifest in ${settings.site.timezone}; pass --timezone to compare the real times`,
    );
  }
  const drift = findDrift(conversion, settings, zone, Date.now());
  const ok = drift.length === 0;
  answer(flags, { ok, drift, unconverted: conversion.unconverted }, () =>
    ok ? ['The crontab and the manifest agree.'] : drift.map(describeDrift),
  );
  return ok ? EXIT.done : EXIT.failed;
}

function describeDrift(drift: Drift): string {
  const { kind, job_name, path, line, crontab_schedule, manifest_schedule, differences } = drift;
  if (kind === 'unconverted') return `unconverted  line ${line} may call this host, and cannot be compared`;
  if (kind === 'request')
    return `request   ${job_name} differs from line ${line} in its ${differences.join(', ')}`;
  if (kind === 'missing') return `missing   line ${line} calls ${path}, and no enabled job does`;
  if (kind === 'extra') return `extra     ${job_name} calls ${path}, and no live line does`;
  const where = crontab_schedule === manifest_schedule ? ', in another time zone' : '';
  return `schedule  ${job_name} is "${crontab_schedule}" on line ${line}, and "${manifest_schedule}" in the manifest${where}`;
}

async function readSource(file: string | undefined): Promise<string> {
  if (file !== undefined && file !== '-') {
    try {
      return readTextFile(file, MAX_SIZE);
    } catch (error) {
      throw new InputError(`${file}: ${codeOf(error) === 'ENOENT' ? 'no such file' : messageOf(error)}`);
    }
  }
  // A terminal and /dev/null are both character devices.
  const piped = file === '-' || !fstatSync(0).isCharacterDevice() ? await readStandardInput() : '';
  if (file === '-' || piped !== '') return piped;
  return (await readCrontab(await accountOf(undefined))).map(({ text }) => text).join('\n');
}

async function readStandardInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > MAX_SIZE) throw new InputError(`expected a crontab of at most ${MAX_SIZE / MIB} MiB`);
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks));
}

function hostZone(): string {
  return Intl.DateTimeFormat().resolvedOptions().timeZone;
}
