import type { Command } from 'commander';
import type { BackfillProgress } from '../../backfill/backfill.ts';
import { type BackfillResult, previewBackfill } from '../../backfill/result.ts';
import type { Backfill } from '../../backfill/slots.ts';
import { inField } from '../../errors/expected.ts';
import { followConfig } from '../../manifest/follow.ts';
import { findJob, type Job } from '../../manifest/manifest.ts';
import { parseParamFlags } from '../../manifest/params.ts';
import type { Settings } from '../../manifest/settings.ts';
import type { Range } from '../../plan/backfill.ts';
import { isRecord } from '../../record/events.ts';
import { backfill, parseBackfillRange } from '../../run/backfill.ts';
import { nextSlot, previousSlot } from '../../schedule/slots.ts';
import { parseWait } from '../../time/duration.ts';
import { formatInstant } from '../../time/zone.ts';
import { action, collect, define, type Flags, parseNote } from '../command.ts';
import { authorAt } from '../control.ts';
import { EXIT, stopSignal } from '../exit.ts';
import { loadSettings, withRules } from '../load.ts';
import { answer, type OptionalLine, print, printError, printWarning } from '../output.ts';
import { recordLine, shortTime } from '../wording.ts';

interface BackfillFlags extends Flags {
  from: string;
  to?: string;
  again?: boolean;
  param?: string[];
  dryRun?: boolean;
  note?: string;
  wait: string;
}

export function register(program: Command): void {
  define(
    program,
    'backfill <job>',
    'Call past slots that did not run, oldest first.',
    'backfill extract --from 2027-01-04 --to 2027-01-06',
  )
    .requiredOption('--from <time>', 'a time, a date, or a duration before now')
    .option('--to <time>', 'a time or a date, included (default: now)')
    .option('--again', 'also call slots that ran, may have, or that the store has no record of')
    .option(
      '--param <name=value>',
      'make an extra run for each slot, with this parameter (repeatable)',
      collect,
    )
    .option('--dry-run', 'show what would be called and left out, and write nothing')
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
    params: inField('--param', () => parseParamFlags(flags.param)),
    note: parseNote(flags.note, settings.env),
  };
  const result = await (flags.dryRun
    ? withRules(settings, (rules, sql, now) => previewBackfill(sql, rules, asked, now))
    : callSlots(flags, settings, asked));

  if (result.records.length + result.left.length === 0 && !result.stopped) {
    answer(flags, result, () => [describeEmptyRange(job, range)]);
    return flags.dryRun ? EXIT.done : EXIT.skipped;
  }
  answer(flags, result, () => [
    ...(flags.dryRun ? result.records.map(recordLine) : []),
    ...summaryOf(result, flags),
  ]);
  const reason = result.stopped?.reason;
  if (flags.dryRun) return EXIT.done;
  if (!reason) return result.left.some((slot) => slot.reason === 'upstream') ? EXIT.skipped : EXIT.done;
  if (reason === 'failed' || reason === 'stopped') return EXIT.failed;
  return reason === 'lock-busy' ? EXIT.busy : EXIT.skipped;
}

function callSlots(flags: BackfillFlags, { site }: Settings, asked: Backfill): Promise<BackfillResult> {
  let places = new Map<number, string>();
  const onPlanned = ({ slots }: BackfillProgress) => {
    places = new Map(slots.map((slot, index) => [slot.at, `[${index + 1}/${slots.length}]`]));
  };
  return backfill(
    {
      config: followConfig(flags, 'calls'),
      isRuntimeDirNamed: flags.runtimeDir !== undefined,
      wait: inField('--wait', () => parseWait(flags.wait)),
      stop: stopSignal(),
      warn: printWarning,
      onWaiting: (what) => printError(`Waiting. ${what}.`),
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

function describeEmptyRange(job: Job, { from, to }: Range): string {
  const shown = (instant: number) => shortTime(formatInstant(instant, job.timezone));
  const nearest = previousSlot(job, from - 1) ?? nextSlot(job, to);
  const hint = nearest === undefined ? '' : ` The nearest on its schedule is ${shown(nearest)}.`;
  return `Nothing was run: ${job.name} has no slot between ${shown(from)} and ${shown(to)}.${hint}`;
}

function summaryOf(
  { job_name, records, left, stopped }: BackfillResult,
  { dryRun, again, param }: BackfillFlags,
): OptionalLine[] {
  const howToGoOn =
    again && param ? 'To go on, give a later --from.' : 'The same command goes on from there.';
  // Without --again, nobody has asked to run a slot that has passed.
  const forceable = left.find(({ command, reason }) => command && (again || reason !== 'passed'));
  const count = (outcome: string) => records.filter((record) => record.outcome === outcome).length;
  const made = dryRun
    ? `${count('RUN')} would be called`
    : `${count('PASS')} backfilled, ${count('RUN') > 0 ? `${count('RUN')} still running, ` : ''}${count('FAIL')} failed`;
  return [
    ...leftLines(left),
    `${job_name}: ${made}, ${left.length} left out.`,
    forceable && `To call a slot anyway, name it alone and add --again, as in: ${forceable.command}`,
    stopped && `Stopped with ${stopped.remaining} to go: ${stopped.detail}. ${howToGoOn}`,
  ];
}

/** Neighbouring slots that were left out for the same reason share a line. */
function leftLines(left: BackfillResult['left']): string[] {
  const groups: BackfillResult['left'][] = [];
  for (const each of left) {
    const last = groups.at(-1);
    if (last?.[0]?.detail === each.detail) last.push(each);
    else groups.push([each]);
  }
  return groups.map(([first, ...rest]) => {
    const more =
      rest.length > 0 ? ` and ${rest.length} more up to ${shortTime(rest.at(-1)?.scheduled_at)}` : '';
    return `Left out ${shortTime(first?.scheduled_at)}${more}: ${first?.detail}.`;
  });
}
