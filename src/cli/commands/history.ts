import type { Command } from 'commander';
import { findJob } from '../../config/manifest.ts';
import { inField } from '../../errors/expected.ts';
import { jsonOf } from '../../record/json.ts';
import { parseOutcome } from '../../record/reasons.ts';
import { withStore } from '../../store/open.ts';
import { readResult } from '../../store/tables/results.ts';
import { listRuns } from '../../store/tables/runs.ts';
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
    job: name?.normalize(),
    outcome: outcome === undefined ? undefined : inField('--outcome', () => parseOutcome(outcome)),
    since:
      since === undefined
        ? undefined
        : inField('--since', () => parseSince(since, site.timezone, Date.now())),
    limit: parseNumber('--limit', flags.limit, 1, 100_000),
  };
  const runs = await withStore(inspection, 'read', async ({ sql }) => {
    // A job that has left the manifest still has a history, but a mistyped name has none.
    if (filter.job !== undefined && settings && !(await readResult(sql, filter.job)))
      findJob(settings, filter.job);
    return (await listRuns(sql, filter)).runs.map(jsonOf);
  });
  if (settings?.history.enabled === false)
    printWarning('history.enabled is false, so new records go only to dispatch.log');
  answer(flags, runs, () => {
    const rows = runs.map((run) => [
      shortTime(run.due_at ?? run.started_at ?? run.finished_at),
      run.job_name,
      run.trigger,
      run.outcome,
      run.reason,
      detailOf(run),
    ]);
    return table(['TIME', 'JOB', 'TRIGGER', 'OUTCOME', 'REASON', 'DETAIL'], rows, 'No records.');
  });
}
