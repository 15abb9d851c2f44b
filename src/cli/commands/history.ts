import type { Command } from 'commander';
import { InputError } from '../../errors/expected.ts';
import { jsonOf, type RecordJson } from '../../record/json.ts';
import { parseOutcome } from '../../record/reasons.ts';
import type { Queries } from '../../store/engine/sql.ts';
import { withStore } from '../../store/open.ts';
import { type HistoryFilter, listHistory } from '../../store/tables/history.ts';
import { readHosts } from '../../store/tables/hosts.ts';
import { floorTo, formatDuration, MINUTE } from '../../time/duration.ts';
import { parseLast, parseSince } from '../../time/moment.ts';
import { findNamed, resolveName } from '../../views/named-job.ts';
import { action, define, type Flags, parseFlag, parseNumber } from '../command.ts';
import { loadLeniently } from '../load.ts';
import { flushed, print, printJsonPages, printWarning } from '../output.ts';
import { tableLines } from '../table.ts';
import { detailOf, shortTime } from '../wording.ts';

interface HistoryFlags extends Flags {
  outcome?: string;
  since?: string;
  until?: string;
  limit: string;
}

/** Records are read in pages, since 100,000 of them at once take hundreds of megabytes. */
const PAGE = 200;

export function register(program: Command): void {
  define(
    program,
    'history [job]',
    'Show each attempt and each skip, newest first.',
    'history checkSignup --outcome FAIL --since 2d',
  )
    .option('--outcome <outcome>', 'PASS, SKIP, FAIL or RUN')
    .option('--since <time>', 'a time, or a duration before now')
    .option('--until <time>', 'the last time or day, or a duration before now')
    .option('--limit <n>', 'at most this many', '50')
    .action(action(history));
}

async function history(flags: HistoryFlags, name: string | undefined): Promise<void> {
  const inspection = loadLeniently(flags);
  const { settings, site } = inspection;
  const filter = {
    outcome: parseFlag('--outcome', flags.outcome, parseOutcome),
    ...parseTimes(flags, site.timezone, Date.now()),
    limit: parseNumber('--limit', flags.limit, 1, 100_000),
  };
  if (settings?.history.enabled === false)
    printWarning('history.enabled is false, so new records go only to dispatch.log');
  await withStore(inspection, 'read', async ({ sql }) => {
    const job =
      name === undefined ? undefined : await (settings ? findNamed : resolveName)(sql, inspection, name);
    const pages = pagesOf(sql, { ...filter, job: job?.id });
    if (flags.json) await printJsonPages(pages);
    else await printTable(pages, await readHosts(sql));
  });
}

function parseTimes(flags: HistoryFlags, zone: string, now: number): Pick<HistoryFilter, 'since' | 'until'> {
  const since = parseFlag('--since', flags.since, (text) => parseSince(text, zone, now));
  const until = parseFlag('--until', flags.until, (text) => parseLast(text, zone, now));
  if ((until ?? Infinity) >= (since ?? -Infinity)) return { since, until };
  throw new InputError('--until: expected a time that is not before --since', '--until');
}

async function* pagesOf(queries: Queries, filter: HistoryFilter): AsyncGenerator<RecordJson[]> {
  let before: number | null | undefined;
  for (let left = filter.limit; left > 0 && before !== null; left -= PAGE) {
    const { runs, cursor } = await listHistory(queries, { ...filter, before, limit: Math.min(left, PAGE) });
    yield runs.map(jsonOf);
    before = cursor;
  }
}

/** The columns' widths depend on every row, so all cells are kept until the last page has been read. */
async function printTable(pages: AsyncIterable<RecordJson[]>, hosts: { name: string }[]): Promise<void> {
  const header = ['TIME', 'JOB', 'HOST', 'TRIGGER', 'STATE', 'OUTCOME', 'REASON', 'DETAIL'];
  const hostNames = new Set(hosts.map(({ name }) => name));
  const rows = [];
  for await (const page of pages) {
    for (const run of page) {
      hostNames.add(run.host);
      rows.push([
        shortTime(run.due_at ?? run.started_at ?? run.finished_at),
        run.job_name,
        run.host,
        run.trigger,
        run.state,
        run.outcome,
        run.reason,
        [latenessOf(run), detailOf(run)].filter(Boolean).join(', '),
      ]);
    }
  }
  const hostColumn = header.indexOf('HOST');
  if (hostNames.size <= 1) for (const row of [header, ...rows]) row.splice(hostColumn, 1);
  for (const line of tableLines(header, rows, 'No records.')) {
    print([line]);
    if (process.stdout.writableNeedDrain) await flushed();
  }
}

/** Within its own minute a run is on time. */
function latenessOf({ due_at, started_at }: RecordJson): string | undefined {
  const late = due_at && started_at ? floorTo(Date.parse(started_at) - Date.parse(due_at), MINUTE) : 0;
  return late > 0 ? `${formatDuration(late)} late` : undefined;
}
