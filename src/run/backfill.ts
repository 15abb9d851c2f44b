/** A backfill from what was typed to what is shown, for the CLI and the server alike. */

import { hostname } from 'node:os';
import { type BackfillProgress, type Halt, haltBefore } from '../backfill/backfill.ts';
import { type Backfill, openJudge, readTurns } from '../backfill/slots.ts';
import { InputError, inField } from '../errors/expected.ts';
import { findJob, type Job } from '../manifest/manifest.ts';
import type { Left } from '../plan/backfill.ts';
import { claimRecord } from '../plan/records.ts';
import type { Rules } from '../plan/rules.ts';
import { isRecord } from '../record/events.ts';
import type { Queries } from '../store/engine/sql.ts';
import { type Author, applyChanges } from '../store/tables/audit.ts';
import { stampAt } from '../tick/dispatcher.ts';
import { asCall, type PlannedRecord } from '../tick/dry-run.ts';
import { isDate, parseEnd, parseInstant, parseSince } from '../time/moment.ts';
import { formatInstant } from '../time/zone.ts';
import { type RunRequest, run } from './run.ts';

export interface BackfillResult {
  job_name: string;
  /** Of the calls, and of the slots that were merged into them. */
  records: PlannedRecord[];
  left: { scheduled_at: string; due_at: string; reason: Left['reason']; detail: string }[];
  /** Why it ended early, and how many slots it did not get to. */
  stopped: { reason: Halt['reason']; detail: string; remaining: number } | null;
}

/** `fields` has the names by which the user gave the two ends. A date is the whole day. */
export function parseBackfillRange(
  job: Job,
  typed: { from: string; to?: string | undefined },
  fields: [string, string],
  now: number,
) {
  const { timezone: zone } = job;
  const from = inField(fields[0], () => parseSince(typed.from, zone, now));
  const end = typed.to;
  const start = end === undefined ? now : inField(fields[1], () => parseInstant(end, zone));
  const to = end !== undefined && isDate(end) ? parseEnd(end, zone) - 1 : start;
  const refuse = (field: string, expected: string, found: number) =>
    new InputError(`${field}: expected ${expected}, found ${formatInstant(found, zone)}`, field);
  if (from > now) throw refuse(fields[0], 'a time that has passed', from);
  if (start > now) throw refuse(fields[1], 'a time that has passed', start);
  if (to < from) throw refuse(fields[1], `a time that is not before ${fields[0]}`, start);
  return { from, to };
}

export async function backfill(
  request: Omit<RunRequest, 'work'>,
  asked: Backfill,
  author: Author,
  onPlanned?: (progress: BackfillProgress) => void,
): Promise<BackfillResult> {
  let planned: BackfillProgress | undefined;
  const entries = await run({
    ...request,
    work: {
      kind: 'backfill',
      backfill: asked,
      async onPlanned(progress, sql) {
        planned = progress;
        onPlanned?.(progress);
        const { job } = progress;
        const [from, to] = [asked.from, asked.to].map((instant) => formatInstant(instant, job.timezone));
        const after = { from, to, again: asked.again, note: asked.note };
        await applyChanges(sql, author, async () => [
          { action: 'backfill', job_name: job.name, before: null, after },
        ]);
      },
    },
  });
  if (!planned) throw new Error('the backfill was never planned');
  return resultOf(
    planned,
    entries.filter(isRecord).filter(({ trigger }) => trigger === 'backfill'),
  );
}

/** What it would do if every call passed. */
export async function previewBackfill(
  queries: Queries,
  rules: Rules,
  asked: Backfill,
  now: number,
): Promise<BackfillResult> {
  const job = findJob(rules.settings, asked.name);
  const { turns, again } = await readTurns(queries, job, asked, rules, now);
  const judge = await openJudge(queries, job, again);
  const progress: BackfillProgress = { job, turns, done: 0, left: [] };
  const records: PlannedRecord[] = [];
  for (const { slot } of turns) {
    const { verdict } = await judge(slot, rules, now);
    progress.halt = 'reason' in verdict ? undefined : haltBefore(job, rules, now, records.length);
    if (progress.halt) break;
    if ('reason' in verdict) progress.left.push({ ...verdict, slot });
    else
      records.push(asCall(claimRecord(job, { trigger: 'backfill', slot }, rules, stampAt(now, hostname()))));
    progress.done++;
  }
  return resultOf(progress, records);
}

function resultOf(
  { job, turns, done, left, halt }: BackfillProgress,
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
    })),
    stopped: halt ? { reason: halt.reason, detail: halt.cause, remaining: turns.length - done } : null,
  };
}
