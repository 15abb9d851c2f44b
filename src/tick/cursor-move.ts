import type { Job } from '../manifest/manifest.ts';
import type { Progress } from '../plan/cursor.ts';
import { skipRecord } from '../plan/records.ts';
import type { Rules } from '../plan/rules.ts';
import { type JobState, missedAlone, missedAs } from '../record/job-state.ts';
import type { StoredRecord } from '../record/record.ts';
import { isSubMinute } from '../schedule/schedule.ts';
import { nextSlot } from '../schedule/slots.ts';
import { type Write, writeCursorMove } from '../store/ledger.ts';
import { readResult } from '../store/tables/results.ts';
import { stampAt } from './dispatcher.ts';
import { type Pass, recordOptionsOf } from './lane.ts';

/** Turns a decision into what the store writes. */
export async function cursorMoveOf(
  pass: Pass,
  job: Job,
  state: JobState,
  progress: Progress,
  rules: Rules,
): Promise<Write> {
  const { clock, host } = pass.dispatcher;
  const skips = progress.skips.map((skip) => skipRecord(job, skip, rules, stampAt(clock.now(), host)));
  if (skips[0] && isSubMinute(job.schedule)) {
    skips[0] = continued(job, (await readResult(pass.lock.sql, job.id))?.latest, skips[0]);
  }
  const missed = skips.flatMap((record, index) => {
    const lost = progress.skips[index]?.missed;
    return lost ? [missedAs(record, lost)] : [];
  });
  const { owed } = state;
  const lapsed =
    owed && progress.owedSlot === 'missed' ? missedAs(owed.record, missedAlone(owed.slot)) : undefined;
  const dropsOwed = progress.owedSlot && { missed: lapsed };
  const move = { ...progress, job: job.id, from: state.cursor, skips, missed, dropsOwed };
  return writeCursorMove(move, recordOptionsOf(pass.settings, clock.now()));
}

/** Consecutive sub-minute slots that are skipped for one reason share a record, from pass to pass too. */
function continued(job: Job, before: StoredRecord | undefined, skip: StoredRecord): StoredRecord {
  if (!before?.slot || !skip.slot || before.cause !== skip.cause || before.reason !== skip.reason)
    return skip;
  const first = skip.firstAt ?? skip.slot.at;
  const isSameSchedule = before.schedule === job.schedule.text && skip.schedule === job.schedule.text;
  if (!isSameSchedule || nextSlot(job, before.slot.at, first) !== first) return skip;
  const count = (before.count ?? 0) + (skip.count ?? 0);
  return { ...skip, runId: before.runId, count, firstAt: before.firstAt ?? before.slot.at };
}
