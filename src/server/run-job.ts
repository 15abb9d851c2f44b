import * as z from 'zod/mini';
import { BusyError, ExpectedError } from '../errors/expected.ts';
import type { ExplainedRecord } from '../explain/causes.ts';
import { followConfig } from '../manifest/follow.ts';
import type { Job } from '../manifest/manifest.ts';
import { parsed } from '../manifest/values.ts';
import { isRecord } from '../record/events.ts';
import { type RunRequest, run } from '../run/run.ts';
import { readRun } from '../store/tables/runs.ts';
import { parseDuration, SECOND } from '../time/duration.ts';
import type { Context } from './route.ts';

/** Shorter than the CLI's, since someone is looking at a button. */
const WAIT = 10 * SECOND;

export const WAIT_FIELD = z.optional(parsed('a duration', parseDuration));

/** It never falls back on the last valid manifest: when the configuration is in doubt, nothing runs. */
export function requestOf({ state, snapshot }: Context, wait = WAIT): Omit<RunRequest, 'work'> {
  return {
    config: followConfig(state.locations, 'calls'),
    isRuntimeDirNamed: true,
    borrowStore: async () => (await snapshot.open).store,
    wait: Math.min(wait, WAIT),
    // A signal of its own, so that the run's listeners do not pile up on the server's.
    stop: AbortSignal.any([state.stop]),
    show: () => {},
    warn: state.warn,
  };
}

export async function runJob(
  context: Context,
  { name }: Job,
  {
    force = false,
    wait,
    note,
  }: { force?: boolean | undefined; wait?: number | undefined; note?: string | undefined },
): Promise<ExplainedRecord> {
  const { user, source } = context.author;
  const by = { user, source, note: note || null };
  const entries = await run({
    ...requestOf(context, wait),
    work: { kind: 'manual', names: [name], force, by },
  });
  const last = entries.at(-1);
  if (last && isRecord(last) && last.trigger === 'manual') {
    const stored = await readRun((await context.snapshot.open).store.sql, last.run_id);
    return {
      ...last,
      cause: last.started_at ? null : (stored?.cause ?? null),
      missed: null,
      first_slots: [],
    };
  }
  if (last && !isRecord(last) && last.event === 'lock-busy') throw new BusyError(last.message);
  throw new ExpectedError('The server is stopping, so the job was not run.');
}
