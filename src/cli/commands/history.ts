import type { Command } from 'commander';
import { inField } from '../../errors/expected.ts';
import { findNamed, resolveName } from '../../operate/named-job.ts';
import { jsonOf, type RecordJson } from '../../record/json.ts';
import { parseOutcome } from '../../record/reasons.ts';
import { withStore } from '../../store/open.ts';
import { readHosts } from '../../store/tables/hosts.ts';
import { listRuns } from '../../store/tables/runs.ts';
import { floorTo, formatDuration, MINUTE } from '../../time/duration.ts';
import { parseSince } from '../../time/moment.ts';
import { action, define, type Flags, parseNumber } from '../command.ts';
import { loadLeniently } from '../load.ts';
import { answer, printWarning } from '../output.ts';
import { table } from '../table.ts';
import { detailOf, shortTime } from '../wording.ts';

interface HistoryFlags extends Flags {
  outcome?: string;
  since?: string;
  limit: string;
}

export function register(program: Command): void {
  define(
    program,
    'history [job]',
    'Show records, newest first.',
    'history checkSignup --outcome FAIL --since 2d',
  )
    .option('--outcome <outcome>', 'PASS, SKIP or FAIL')
    .option('--since <time>', 'a time, or a duration before now')
    .option('--limit <n>', 'at most this many', '50')
    .action(action(history));
}

async function history(flags: HistoryFlags, name: string | undefined): Promise<void> {
  const inspection = loadLeniently(flags);
  const { settings, site } = inspection;
  const { outcome, since } = flags;
  const filter = {
    outcome: outcome === undefined ? undefined : inField('--outcome', () => parseOutcome(outcome)),
    since:
      since === undefined
        ? undefined
        : inField('--since', () => parseSince(since, site.timezone, Date.now())),
    limit: parseNumber('--limit', flags.limit, 1, 100_000),
  };
  const { runs, hosts } = await withStore(inspection, 'read', async ({ sql }) => {
    const job =
      name === undefined ? undefined : await (settings ? findNamed : resolveName)(sql, inspection, name);
    const { runs } = await listRuns(sql, { ...filter, job: job?.id });
    return { runs: runs.map(jsonOf), hosts: await readHosts(sql) };
  });
  const hasSeveralHosts =
    new Set([...runs.map(({ host }) => host), ...hosts.map(({ name }) => name)]).size > 1;
  if (settings?.history.enabled === false)
    printWarning('history.enabled is false, so new records go only to dispatch.log');
  answer(flags, runs, () => {
    const rows = runs.map((run) => [
      shortTime(run.due_at ?? run.started_at ?? run.finished_at),
      run.job_name,
      ...(hasSeveralHosts ? [run.host] : []),
      run.trigger,
      run.outcome,
      run.reason,
      [latenessOf(run), detailOf(run)].filter(Boolean).join(', '),
    ]);
    const header = [
      'TIME',
      'JOB',
      ...(hasSeveralHosts ? ['HOST'] : []),
      'TRIGGER',
      'OUTCOME',
      'REASON',
      'DETAIL',
    ];
    return table(header, rows, 'No records.');
  });
}

/** Within its own minute a run is on time. */
function latenessOf({ due_at, started_at }: RecordJson): string | undefined {
  const late = due_at && started_at ? floorTo(Date.parse(started_at) - Date.parse(due_at), MINUTE) : 0;
  return late > 0 ? `${formatDuration(late)} late` : undefined;
}
