/** What a backfill did, or would do, as the CLI and the API show it. */
import { findJob } from '../manifest/manifest.ts';
import { backfillCommand, type Left } from '../plan/backfill.ts';
import { chooseSlot } from '../plan/by-hand.ts';
import type { Rules } from '../plan/rules.ts';
import { type PlannedRecord, plannedCallOf } from '../record/json.ts';
import type { Queries } from '../store/engine/sql.ts';
import { localStamp } from '../tick/dispatcher.ts';
import { formatInstant } from '../time/zone.ts';
import { type BackfillProgress, type Halt, haltBefore } from './backfill.ts';
import { type Backfill, readSlot, readSlots } from './slots.ts';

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
  const job = findJob(rules.settings, asked.name);
  const { slots, again } = await readSlots(queries, job, asked, rules, now);
  const progress: BackfillProgress = { job, slots, again, done: 0, left: [] };
  const stamp = localStamp(now);
  const call = { trigger: 'backfill', host: stamp.host, shouldRun: true } as const;
  const records: PlannedRecord[] = [];
  for (const slot of slots) {
    const { situation, left } = await readSlot(queries, job, slot, { again, rules, now });
    progress.halt = left ? undefined : haltBefore(job, rules, now, records.length);
    if (progress.halt) break;
    if (left) progress.left.push({ ...left, slot });
    else records.push(plannedCallOf(chooseSlot(situation, slot, stamp).run, call, now));
    progress.done++;
  }
  return resultOf(progress, records);
}

export function resultOf(
  { job, slots, done, left, halt }: BackfillProgress,
  records: PlannedRecord[],
): BackfillResult {
  return {
    job_name: job.name,
    records,
    left: left.map(({ slot, reason, cause }) => ({
      scheduled_at: formatInstant(slot.at, job.timezone),
      due_at: formatInstant(slot.due, job.timezone),
      reason,
      detail: cause,
      command: CALLED_BY_AGAIN.includes(reason)
        ? backfillCommand(job, { from: slot.due, to: slot.due }, '--again')
        : null,
    })),
    stopped: halt ? { reason: halt.reason, detail: halt.cause, remaining: slots.length - done } : null,
  };
}
