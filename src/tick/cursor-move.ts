import type { Job } from '../config/manifest.ts';
import type { Start } from '../plan/cursor.ts';
import type { JobState } from '../plan/decide.ts';
import type { Rules } from '../plan/rules.ts';
import { type StoredRecord, skipRecord } from '../record/record.ts';
import { isSubMinute } from '../schedule/schedule.ts';
import { nextSlot } from '../schedule/slots.ts';
import { type Write, writeCursorMove } from '../store/ledger.ts';
import { readResult } from '../store/tables/results.ts';
import { stampAt } from './dispatcher.ts';
import { type Pass, recordOptionsOf } from './lane.ts';

/** Turns a plan into what the store writes. */
export async function cursorMoveOf(
  pass: Pass,
  job: Job,
  state: JobState,
  plan: Start,
  rules: Rules,
): Promise<Write> {
  const { clock, host } = pass.dispatcher;
  const skips = plan.skips.map((skip) => skipRecord(job, skip, rules, stampAt(clock.now(), host)));
  if (skips[0] && isSubMinute(job.schedule)) {
    skips[0] = continued(job, (await readResult(pass.lock.sql, job.name))?.latest, skips[0]);
  }
  const step = { ...plan, job: job.name, from: state.cursor, skips };
  return writeCursorMove(step, recordOptionsOf(pass.settings, clock.now()));
}

/** Consecutive sub-minute slots that are skipped for one reason share a record, from pass to pass too. */
function continued(job: Job, before: StoredRecord | undefined, skip: StoredRecord): StoredRecord {
  const { record } = skip;
  if (!before?.record.scheduled_at || before.cause !== skip.cause || before.record.reason !== record.reason)
    return skip;
  const first = Date.parse(record.first_scheduled_at ?? record.scheduled_at ?? '');
  const isSameSchedule = before.schedule === job.schedule.text && skip.schedule === job.schedule.text;
  if (!isSameSchedule || nextSlot(job, Date.parse(before.record.scheduled_at), first) !== first) return skip;
  return {
    ...skip,
    record: {
      ...record,
      run_id: before.record.run_id,
      slots: (before.record.slots ?? 0) + (record.slots ?? 0),
      first_scheduled_at: before.record.first_scheduled_at ?? before.record.scheduled_at,
    },
  };
}
