/** A rare job has few runs, so the tick that meets an edit of its schedule says what becomes of them. */
import type { Decision } from '../plan/decide.ts';
import { forecast } from '../plan/preview.ts';
import type { Situation } from '../plan/situation.ts';
import { isRare } from '../schedule/cadence.ts';
import { timetableOf } from '../schedule/slots.ts';
import type { Write } from '../store/ledger.ts';
import { addEvent } from '../store/tables/events.ts';
import { formatInstant } from '../time/zone.ts';

/** Enough to get past a month of closed or superseded slots. */
const SLOTS_LOOKED_AT = 40;

export function noticeOfEdit(situation: Situation, decision: Decision, host: string): Write | undefined {
  const { job, now } = situation;
  const old = decision.start.edit?.old;
  if (!old || !(isRare(job) || isRare(timetableOf(old)))) return undefined;
  const inZone = (zone: string) => (old.timezone === job.timezone ? '' : ` in ${zone}`);
  const from = `"${old.schedule}"${inZone(old.timezone)}`;
  const to = `"${job.schedule.text}"${inZone(job.timezone)}`;
  const message = [
    `By the manifest of ${host}, the schedule of ${job.name} has changed from ${from} to ${to}.`,
    ...describeComing({ ...situation, state: { cursor: decision.cursor, runs: decision.runs } }),
  ].join(' ');
  return (tx) =>
    addEvent(tx, 'notice', { code: 'schedule-changed', message, jobId: job.id }, now).then(() => []);
}

function* describeComing(situation: Situation): Generator<string> {
  let left = SLOTS_LOOKED_AT;
  for (const coming of forecast(situation)) {
    const when = formatInstant(coming.slot.due, situation.job.timezone);
    if (coming.kind !== 'skip') {
      yield `Its next run is at ${when}${coming.isKept ? ', by the old schedule' : ''}.`;
      return;
    }
    if (coming.reason === 'superseded') yield `Its slot of ${when} is superseded, and will not run.`;
    if (--left === 0) return;
  }
}
