import type { Command } from 'commander';
import { InputError } from '../../errors/expected.ts';
import { reportJobs } from '../../report/report.ts';
import type { JobReport } from '../../report/shape.ts';
import { withStore } from '../../store/open.ts';
import { action, define, type Flags } from '../command.ts';
import { EXIT } from '../exit.ts';
import { loadSettings } from '../load.ts';
import { printText } from '../output.ts';

interface ReportFlags extends Flags {
  month?: string;
  from?: string;
  to?: string;
  csv?: boolean;
}

export function register(program: Command): void {
  define(
    program,
    'report [jobs...]',
    'Account for every slot in a range, by default of each job under every_slot: true.',
    'report --month 2027-01',
    'report settle --from 2027-01-04 --to 2027-01-08 --csv > settle.csv',
  )
    .option('--month <month>', 'a whole month, such as 2027-01')
    .option('--from <time>', 'a time, or a duration before now')
    .option('--to <time>', 'with --from: the last time or day (default: now)')
    .option('--csv', 'print a row for each slot, for a spreadsheet')
    .action(action(report));
}

async function report(flags: ReportFlags, names: string[]): Promise<number> {
  const { month, from, to, csv, json } = flags;
  if (csv && json) throw new InputError('Give --csv or --json, and not both.');
  const settings = loadSettings(flags, 'operates');
  const now = Date.now();
  const isOk = await withStore(settings, 'read', async (store) => {
    const jobs = reportJobs(store, settings, { names, month, from, to, prefix: '--' }, now);
    if (csv) return printCsv(jobs);
    if (json) return printAsJson(jobs);
    return (await import('../report-page.ts')).printPage(jobs, settings.site, now);
  });
  return isOk ? EXIT.done : EXIT.failed;
}

/** Like `printAsJson`, it prints each job before it reads the next, and gives whether every job is `ok`. */
async function printCsv(jobs: AsyncIterable<JobReport>): Promise<boolean> {
  const { CSV_HEADER, csvRowsOf } = await import('../../report/csv.ts');
  let before = CSV_HEADER;
  let isOk = true;
  for await (const job of jobs) {
    await printText(before + csvRowsOf(job));
    before = '';
    isOk &&= job.ok;
  }
  return isOk;
}

async function printAsJson(jobs: AsyncIterable<JobReport>): Promise<boolean> {
  let before = '{"jobs":[';
  let isOk = true;
  for await (const job of jobs) {
    await printText(before + JSON.stringify(job));
    before = ',';
    isOk &&= job.ok;
  }
  await printText(`],"ok":${isOk}}\n`);
  return isOk;
}
