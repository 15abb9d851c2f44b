import { fstatSync } from 'node:fs';
import { type Command, Option } from 'commander';
import type { Environment } from '../../config/env.ts';
import { decodeText, MIB, readTextFile } from '../../config/text-file.ts';
import { type Conversion, readCalls } from '../../crontab/calls.ts';
import { type Drift, findDrift } from '../../crontab/drift.ts';
import { manifestOf } from '../../crontab/import.ts';
import { accountOf, readCrontab } from '../../crontab/table.ts';
import { codeOf, messageOf } from '../../errors/cause.ts';
import { InputError, inField } from '../../errors/expected.ts';
import { parseZone } from '../../time/zone.ts';
import { action, define, type Flags } from '../command.ts';
import { EXIT } from '../exit.ts';
import { loadSettings } from '../load.ts';
import { answer, printWarning } from '../output.ts';

interface ImportFlags extends Flags {
  environment: Environment;
  timezone?: string;
  check?: boolean;
}

const MAX_SIZE = 4 * MIB;

export function register(program: Command): void {
  define(
    program,
    'import [file]',
    'Turn curl and wget lines into a manifest. It reads the file, a pipe, or your crontab.',
    'import > dispatch.yaml',
    'import old.crontab --check',
  )
    .addOption(
      new Option('--environment <name>', "the manifest's")
        .choices(['development', 'production'])
        .default('production'),
    )
    .option('--timezone <zone>', "the zone that cron used (default: this host's)")
    .option('--check', 'compare with the manifest instead: exit 1 if they differ')
    .action(action(run));
}

async function run(flags: ImportFlags, file: string | undefined): Promise<number> {
  const typed = flags.timezone;
  const zone = typed === undefined ? undefined : inField('--timezone', () => parseZone(typed));
  const conversion = readCalls(await readSource(file));
  const { calls, unconverted, notes, lint } = conversion;
  for (const { line, message } of unconverted) printWarning(`line ${line} was not converted: ${message}`);
  for (const { line, message } of [...notes, ...lint]) printWarning(`line ${line}: ${message}`);
  if (flags.check) return check(flags, conversion, zone);

  if (calls.length === 0) throw new InputError('The crontab has no curl or wget line that can become a job.');
  const manifest = manifestOf(calls, flags.environment, zone ?? hostZone());
  answer(flags, { manifest, jobs: calls.length, unconverted, warnings: [...notes, ...lint] }, () =>
    manifest.trimEnd().split('\n'),
  );
  return EXIT.done;
}

function check(flags: Flags, { calls, unconverted }: Conversion, zone: string | undefined): number {
  const settings = loadSettings(flags, 'preview');
  if (zone === undefined && hostZone() !== settings.site.timezone) {
    printWarning(
      `this host is in ${hostZone()} and the manifest in ${settings.site.timezone}; pass --timezone to compare the real times`,
    );
  }
  const drift = findDrift(calls, settings, zone, Date.now());
  const ok = drift.length === 0;
  answer(flags, { ok, drift, unconverted }, () =>
    ok ? ['The crontab and the manifest agree.'] : drift.map(describeDrift),
  );
  return ok ? EXIT.done : EXIT.failed;
}

function describeDrift({ kind, job_name, path, line, crontab_schedule, manifest_schedule }: Drift): string {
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
