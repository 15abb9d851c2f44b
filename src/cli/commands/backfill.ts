import type { Command } from 'commander';
import type { BackfillProgress } from '../../backfill/backfill.ts';
import type { Backfill } from '../../backfill/slots.ts';
import { inField } from '../../errors/expected.ts';
import { followConfig } from '../../manifest/follow.ts';
import { findJob } from '../../manifest/manifest.ts';
import type { Settings } from '../../manifest/settings.ts';
import { isRecord } from '../../record/events.ts';
import { type BackfillResult, backfill, parseBackfillRange, previewBackfill } from '../../run/backfill.ts';
import { parseWait } from '../../time/duration.ts';
import { action, define, type Flags, parseNote } from '../command.ts';
import { authorAt } from '../control.ts';
import { EXIT, stopSignal } from '../exit.ts';
import { loadSettings, withRules } from '../load.ts';
import { answer, print, printWarning } from '../output.ts';
import { recordLine, shortTime } from '../wording.ts';

interface BackfillFlags extends Flags {
  from: string;
  to?: string;
  again?: boolean;
  dryRun?: boolean;
  note?: string;
  wait: string;
}

/** The reasons for leaving a slot that `--again` overrides. */
const OVERRIDDEN = ['may-have-run', 'manual-run', 'unvouched', 'upstream'];

export function register(program: Command): void {
  define(
    program,
    'backfill <job>',
    'Make up past slots that did not run, oldest first.',
    'backfill extract --from 2027-01-04 --to 2027-01-06',
  )
    .requiredOption('--from <time>', 'a time, a date, or a duration before now')
    .option('--to <time>', 'a time or a date, included (default: now)')
    .option('--again', 'also call slots that ran, may have, or that the store cannot vouch for')
    .option('--dry-run', 'show what would be called and left, and write nothing')
    .option('--note <text>', 'why, for the audit trail')
    .option('--wait <duration>', "how long to wait for the job's lane", '10m')
    .action(action(run));
}

async function run(flags: BackfillFlags, name: string): Promise<number> {
  const settings = loadSettings(flags, flags.dryRun ? 'preview' : 'calls');
  const job = findJob(settings, name);
  const range = parseBackfillRange(job, flags, ['--from', '--to'], Date.now());
  const asked = {
    ...range,
    name: job.name,
    again: flags.again ?? false,
    note: parseNote(flags.note, settings.env),
  };
  const result = await (flags.dryRun
    ? withRules(settings, (rules, sql, now) => previewBackfill(sql, rules, asked, now))
    : makeUp(flags, settings, asked));

  answer(flags, result, () => [
    ...(flags.dryRun ? result.records.map(recordLine) : []),
    ...summaryOf(result, flags),
  ]);
  const reason = result.stopped?.reason;
  if (!reason || flags.dryRun) return EXIT.done;
  if (reason === 'failed' || reason === 'stopped') return EXIT.failed;
  return reason === 'lock-busy' ? EXIT.busy : EXIT.skipped;
}

function makeUp(flags: BackfillFlags, { site }: Settings, asked: Backfill): Promise<BackfillResult> {
  let places = new Map<number, string>();
  const onPlanned = ({ turns }: BackfillProgress) => {
    places = new Map(turns.map(({ slot }, index) => [slot.at, `[${index + 1}/${turns.length}]`]));
  };
  return backfill(
    {
      config: followConfig(flags, 'calls'),
      isRuntimeDirNamed: flags.runtimeDir !== undefined,
      wait: inField('--wait', () => parseWait(flags.wait)),
      stop: stopSignal(),
      warn: printWarning,
      show(entry) {
        if (!isRecord(entry)) return printWarning(entry.message);
        const place = places.get(Date.parse(entry.scheduled_at ?? ''));
        if (!flags.json && entry.trigger === 'backfill') print([`${place ?? ''}  ${recordLine(entry)}`]);
      },
    },
    asked,
    authorAt(site),
    onPlanned,
  );
}

function summaryOf(
  { job_name, records, left, stopped }: BackfillResult,
  { dryRun }: BackfillFlags,
): string[] {
  if (records.length + left.length === 0 && !stopped) return [`${job_name} has no slot in that range.`];
  const count = (outcome: string) => records.filter((record) => record.outcome === outcome).length;
  const made = dryRun
    ? `${count('RUN')} would be called`
    : `${count('PASS')} made up, ${count('FAIL')} failed`;
  return [
    ...leftLines(left),
    `${job_name}: ${made}, ${left.length} left.`,
    ...(left.some(({ reason }) => OVERRIDDEN.includes(reason))
      ? ['To call such a slot all the same, name it and add --again.']
      : []),
    ...(stopped
      ? [`Stopped with ${stopped.remaining} to go: ${stopped.detail}. The same command goes on from there.`]
      : []),
  ];
}

/** Neighbours that were left for one reason share a line. */
function leftLines(left: BackfillResult['left']): string[] {
  const runs: BackfillResult['left'][] = [];
  for (const each of left) {
    const last = runs.at(-1);
    if (last?.[0]?.detail === each.detail) last.push(each);
    else runs.push([each]);
  }
  return runs.map(([first, ...rest]) => {
    const more =
      rest.length > 0 ? ` and ${rest.length} more up to ${shortTime(rest.at(-1)?.scheduled_at)}` : '';
    return `Left ${shortTime(first?.scheduled_at)}${more}: ${first?.detail}.`;
  });
}
