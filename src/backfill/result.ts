/** What a backfill did, or would do, as the CLI and the API show it. */

import { shellCommand } from '../errors/quote.ts';
import { backfillCommand, type Left } from '../plan/backfill.ts';
import type { Rules } from '../plan/rules.ts';
import { type PlannedRecord, plannedCallOf } from '../record/json.ts';
import { hasSlot, type Run } from '../record/run.ts';
import type { Queries } from '../store/engine/sql.ts';
import { localStamp } from '../tick/dispatcher.ts';
import { withRuns } from '../tick/read-state.ts';
import { formatInstant } from '../time/zone.ts';
import { type BackfillProgress, type Halt, haltBefore, planBackfill } from './backfill.ts';
import { type Backfill, chooseRun, readSlot } from './slots.ts';

export interface BackfillResult {
  job_name: string;
  records: PlannedRecord[];
  /** `command` calls that slot all the same, where a command can. */
  left: {
    scheduled_at: string;
    due_at: string;
    reason: Left['reason'];
    detail: string;
    command: string | null;
  }[];
  /** Why it ended early, and how many slots it did not get to. */
  stopped: { reason: Halt['reason']; detail: string; remaining: number } | null;
}

const CALLED_BY_AGAIN: Left['reason'][] = ['passed', 'may-have-run', 'unvouched', 'upstream'];

/** What it would do if every call passed. */
export async function previewBackfill(
  queries: Queries,
  rules: Rules,
  asked: Backfill,
  now: number,
): Promise<BackfillResult> {
  const progress = await planBackfill(queries, rules, asked, now);
  const { job } = progress;
  const stamp = localStamp(now);
  const call = { trigger: 'backfill', host: stamp.host, shouldRun: true } as const;
  const records: PlannedRecord[] = [];
  let previous: Run | undefined;
  for (const slot of progress.slots) {
    const read = await readSlot(queries, job, slot, { ...progress, rules, now });
    const { situation, left } = read;
    progress.halt = left ? undefined : haltBefore(job, rules, now, records.length);
    if (progress.halt) break;
    if (left) {
      progress.left.push({ ...left, slot });
    } else {
      // A period may depend on whether the call before has passed.
      const passed = previous && hasSlot(previous) ? { ...previous, state: 'passed' as const } : undefined;
      const foreseen = { ...read, situation: withRuns(situation, [passed]) };
      previous = (await chooseRun(queries, foreseen, slot, asked.params, stamp)).run;
      records.push(plannedCallOf(previous, call, now));
    }
    progress.done++;
  }
  return resultOf(progress, records);
}

export function resultOf(
  { job, slots, done, left, halt, params }: BackfillProgress,
  records: PlannedRecord[],
): BackfillResult {
  const paramFlags = Object.entries(params ?? {}).map(([name, value]) =>
    shellCommand(['--param', `${name}=${value}`]),
  );
  return {
    job_name: job.name,
    records,
    left: left.map(({ slot, reason, cause }) => ({
      scheduled_at: formatInstant(slot.at, job.timezone),
      due_at: formatInstant(slot.due, job.timezone),
      reason,
      detail: cause,
      command: CALLED_BY_AGAIN.includes(reason)
        ? backfillCommand(job, { from: slot.due, to: slot.due }, ...paramFlags, '--again')
        : null,
    })),
    stopped: halt ? { reason: halt.reason, detail: halt.cause, remaining: slots.length - done } : null,
  };
}
