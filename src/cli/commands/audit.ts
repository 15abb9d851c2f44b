import type { Command } from 'commander';
import { withStore } from '../../store/open.ts';
import { listAudit } from '../../store/tables/audit.ts';
import { action, define, type Flags, parseNumber } from '../command.ts';
import { loadLeniently } from '../load.ts';
import { answer } from '../output.ts';
import { table } from '../table.ts';
import { describeValues, shortTime } from '../wording.ts';

/** Keys that the row shows already, or that follow from the others. */
const IMPLIED = ['job_name', 'source', 'by', 'start', 'end'];

export function register(program: Command): void {
  define(
    program,
    'audit',
    'Show every change to a control or to the manifest, and every manual run, newest first.',
    'audit --limit 20',
  )
    .option('--limit <n>', 'at most this many')
    .action(action(audit));
}

async function audit(flags: Flags & { limit?: string }): Promise<void> {
  const limit = parseNumber('--limit', flags.limit ?? '1000000', 1, 1_000_000);
  const entries = await withStore(loadLeniently(flags), 'read', ({ sql }) => listAudit(sql, limit));
  const rows = entries.map(({ at, user, source, host, action, job_name, before, after }) => [
    shortTime(at),
    user,
    `${source} on ${host}`,
    action,
    job_name ?? subjectOf(action),
    action === 'manifest' && before && after
      ? describeEdit(before, after)
      : `${describe(before)} -> ${describe(after)}`,
  ]);
  answer(flags, entries, () =>
    table(['TIME', 'USER', 'FROM', 'ACTION', 'FOR', 'CHANGE'], rows, 'Nothing has been changed.'),
  );
}

/** What an entry that names no job is about. */
function subjectOf(action: string): string {
  if (action === 'manifest') return 'the manifest';
  return action.startsWith('token-') ? 'the API' : 'every job';
}

function describe(state: object | null): string {
  const pairs = Object.entries(state ?? {}).filter(
    ([key, value]) => value !== null && !IMPLIED.includes(key),
  );
  const words = pairs.map(([key, value]) => `${key} ${key === 'params' ? describeValues(value) : value}`);
  return words.join(', ') || 'nothing';
}

/** An edit of the manifest may have many keys, so each is shown with its own two values. */
function describeEdit(before: object, after: object): string {
  const old = new Map(Object.entries(before));
  const now = new Map(Object.entries(after));
  return [...new Set([...old.keys(), ...now.keys()])]
    .map((key) => `${key}: ${old.get(key) ?? 'nothing'} -> ${now.get(key) ?? 'nothing'}`)
    .join('; ');
}
