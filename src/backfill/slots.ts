/** Reads what a backfill decides from. */

import { InputError } from '../errors/expected.ts';
import type { Job } from '../manifest/manifest.ts';
import {
  type Again,
  type Evidence,
  judgeBackfill,
  type Range,
  type Turn,
  turnsIn,
} from '../plan/backfill.ts';
import type { Rules } from '../plan/rules.ts';
import type { Slot } from '../record/slot.ts';
import { countSlots } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { isClaimed } from '../store/tables/claims.ts';
import { openCalls } from '../store/tables/pending.ts';
import { findRunOfSlot, listRunsOfSlots, readManualRuns } from '../store/tables/run-slots.ts';
import { readUpstream } from '../tick/read-upstream.ts';
import { DAY } from '../time/duration.ts';

export interface Backfill extends Range {
  name: string;
  again: boolean;
  note: string | null;
}

const MAX_SLOTS = 10_000;

/** Further than a slot moves: an offset of 31 on one open day a week, and a long holiday. */
const MOVE_REACH = 366 * DAY;

export async function readTurns(queries: Queries, job: Job, backfill: Backfill, rules: Rules, now: number) {
  const { from, to } = backfill;
  const count = countSlots(job, from - 1, Math.min(to, now));
  if (count > MAX_SLOTS) {
    throw new InputError(
      `from: expected a range of at most ${MAX_SLOTS} slots, found ${count}; make it up in parts`,
      'from',
    );
  }
  const around = job.move
    ? { from: from - MOVE_REACH, to: to + MOVE_REACH }
    : { from, to: Math.min(to, now) };
  const recorded = job.move ? await listRunsOfSlots(queries, job.id, around.from, around.to) : [];
  const turns: Turn[] = turnsIn(job, backfill, around, recorded, rules, now);
  const again: Again = !backfill.again ? 'no' : turns.length > 1 ? 'range' : 'one-slot';
  return { turns, again };
}

/** Gives a judge of slots, which holds for as long as nobody else can call the job. */
export async function openJudge(queries: Queries, job: Job, again: Again) {
  const [calls, manualRuns] = [await openCalls(queries), await readManualRuns(queries, job.id)];
  return async (slot: Slot, rules: Rules, now: number) => {
    const evidence: Evidence = {
      record: await findRunOfSlot(queries, job.id, slot.at),
      isClaimed: await isClaimed(queries, job.id, slot.at),
      isBeingCalled: calls.some(({ record }) => record.jobId === job.id && record.slot?.at === slot.at),
      manualRuns,
      upstream: await readUpstream(queries, rules.settings, job, slot.due, now),
    };
    return { evidence, verdict: judgeBackfill(job, slot, evidence, again, rules, now) };
  };
}
