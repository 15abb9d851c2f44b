/** A report as one page: the totals, then what needs attention, then each slot. */
import { counting } from '../errors/counting.ts';
import { jobCommand } from '../errors/job-command.ts';
import { escapeControls } from '../errors/quote.ts';
import type { Site } from '../manifest/site.ts';
import type { ExtraRun, JobReport, SlotReport } from '../report/shape.ts';
import { attemptsInWords, resultInWords, UNRECORDED_WORDS } from '../report/words.ts';
import { formatInstant } from '../time/zone.ts';
import { print, printText } from './output.ts';
import { table } from './table.ts';
import { describeValues, shortTime } from './wording.ts';

type Summary = Omit<JobReport, 'slots' | 'extra_runs'>;

/** Gives whether every job is `ok`. The totals come first, so each job's section waits for them, as text. */
export async function printPage(jobs: AsyncIterable<JobReport>, site: Site, now: number): Promise<boolean> {
  const summaries: Summary[] = [];
  const gaps: string[][] = [];
  const sections: string[] = [];
  for await (const job of jobs) {
    const { slots, extra_runs, ...summary } = job;
    summaries.push(summary);
    gaps.push(
      slots.filter(({ verdict }) => verdict === 'gap').flatMap((slot) => gapLines(job.job_name, slot)),
    );
    sections.push(
      sectionOf(job)
        .map((line) => line.replace(/[\r\n]/g, escapeControls))
        .join('\n'),
    );
  }
  const [{ from, until }] = summaries as [Summary];
  const madeAt = formatInstant(now, site.timezone);
  print([
    `${site.name} (${site.environment}), from ${timeOf(from)} up to ${timeOf(until)}, as of ${timeOf(madeAt)}`,
    headlineOf(summaries),
    '',
    ...totalsTable(summaries),
    ...titled('Time for which the store has no record', unrecordedLines(summaries)),
    ...titled('Gaps', gaps.flat()),
  ]);
  for (const section of sections) await printText(`\n${section}\n`);
  return summaries.every(({ ok }) => ok);
}

function headlineOf(jobs: Summary[]): string {
  const sum = (key: keyof Summary['totals']) => jobs.reduce((count, { totals }) => count + totals[key], 0);
  const passed = `${sum('passed')} of ${counting(sum('wanted'), 'wanted slot')} passed`;
  const gaps = sum('gaps') > 0 ? counting(sum('gaps'), 'gap') : 'no gap';
  if (jobs.every(({ complete }) => complete))
    return `OK  ${passed}, with no gap. Every slot is accounted for.`;
  const caveats = [
    sum('pending') + sum('running') > 0 && ' Some are still waiting.',
    jobs.some(({ unrecorded }) => unrecorded.length > 0) && ' The store has no record for part of the range.',
  ];
  return `${jobs.every(({ ok }) => ok) ? 'WARN' : 'FAIL'}  ${passed}, with ${gaps}.${caveats.filter(Boolean).join('')}`;
}

function totalsTable(jobs: Summary[]): string[] {
  const header = [
    'JOB',
    'SLOTS',
    'WANTED',
    'PASSED',
    'ACKNOWLEDGED',
    'COVERED',
    'WAITING',
    'GAPS',
    'EXTRA RUNS',
  ];
  const rows = jobs.map(({ job_name, totals }) => {
    const { slots, wanted, passed, acknowledged, covered, pending, running, gaps, extra_runs } = totals;
    return [job_name, slots, wanted, passed, acknowledged, covered, pending + running, gaps, extra_runs];
  });
  return table(header, rows, '');
}

/** Jobs that lack the same time share a line. */
function unrecordedLines(jobs: Summary[]): string[] {
  const names = new Map<string, string[]>();
  for (const { job_name, unrecorded } of jobs) {
    for (const { reason, from, until } of unrecorded) {
      const text = `${timeOf(from)} up to ${timeOf(until)}, ${UNRECORDED_WORDS[reason]}`;
      if (!names.has(text)) names.set(text, []);
      names.get(text)?.push(job_name);
    }
  }
  return [...names]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(
      ([text, some]) =>
        `${text}: ${some.length === jobs.length && some.length > 1 ? 'every job' : some.join(', ')}`,
    );
}

function gapLines(name: string, { scheduled_at, state, reason, cause, command }: SlotReport): string[] {
  const heading = `${name}  ${timeOf(scheduled_at)}  ${state} (${[reason, cause].filter(Boolean).join(': ')})`;
  if (!command) return [heading];
  const caution = state === 'unknown' ? "if the API's log shows that it did not run, " : '';
  return [
    heading,
    `  ${caution}run it:  ${command}`,
    `  or accept it:  ${jobCommand('ack', name, '--slot', scheduled_at, '--note', 'WHY')}`,
  ];
}

/** Not a `table`, which measures each cell: only the last column can have a wide character, and there are many rows. */
function sectionOf({ job_name, timezone, slots, extra_runs }: JobReport): string[] {
  const rows = slots.map((slot) => [
    timeOf(slot.scheduled_at),
    slot.verdict === 'gap' ? `${slot.state} GAP` : slot.state,
    slot.period_start && slot.period_end ? `${timeOf(slot.period_start)} to ${timeOf(slot.period_end)}` : '-',
    detailOf(slot),
  ]);
  const all = [['SLOT', 'STATE', 'PERIOD', 'DETAIL'], ...rows];
  const widths = [0, 1, 2].map((column) =>
    all.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const lines = all.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  '));
  return [
    `${job_name} (${timezone})`,
    ...(rows.length > 0 ? lines : ['No slot.']),
    ...extra_runs.map(extraRunLine),
  ];
}

function detailOf(slot: SlotReport): string {
  const { scheduled_at, due_at, reason, cause, attempts, acknowledged, verdict } = slot;
  const parts = [
    due_at !== scheduled_at && `due ${timeOf(due_at)}`,
    attemptsInWords(attempts, shortTime),
    reason !== attempts.at(-1)?.reason && reason,
    cause,
    resultInWords(slot.result),
    verdict === 'covered' && 'covered by a later run',
    acknowledged && `acknowledged by ${acknowledged.by}${acknowledged.note ? `: ${acknowledged.note}` : ''}`,
  ];
  return parts.filter(Boolean).join('; ');
}

function extraRunLine({ at, scheduled_at, state, reason, params, attempts, result }: ExtraRun): string {
  const parts = [
    params && `with ${describeValues(params)}`,
    attemptsInWords(attempts, shortTime),
    reason !== attempts.at(-1)?.reason && reason,
    resultInWords(result),
  ];
  const which = scheduled_at ? `for the slot of ${timeOf(scheduled_at)}` : `at ${timeOf(at)}`;
  return `An extra run ${which}: ${[state, ...parts].filter(Boolean).join('; ')}`;
}

function titled(title: string, lines: string[]): string[] {
  return lines.length > 0 ? ['', title, ...lines.map((line) => `  ${line}`)] : [];
}

/** To the minute, unless it has seconds. */
function timeOf(iso: string): string {
  return `${iso.slice(0, 10)} ${iso.slice(11, iso.startsWith('00', 17) ? 16 : 19)}`;
}
