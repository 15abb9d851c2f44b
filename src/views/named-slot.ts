import type { Interval } from '../calendar/blackout.ts';
import { InputError, inField } from '../errors/expected.ts';
import { findSubject } from '../explain/subject.ts';
import type { Job } from '../manifest/manifest.ts';
import type { Rules } from '../plan/rules.ts';
import type { Slot } from '../record/slot.ts';
import { countSlots, nextSlot } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { readSituation } from '../tick/read-state.ts';
import { parseSpan } from '../time/moment.ts';
import { formatInstant } from '../time/zone.ts';

/** The one slot that a time or a date names, by its own instant or its due time. `field` is where it was typed. */
export async function findNamedSlot(
  queries: Queries,
  { job, rules, now }: { job: Job; rules: Rules; now: number },
  field: string,
  typed: string,
): Promise<Slot> {
  const span: Interval = inField(field, () => parseSpan(typed, job.timezone));
  const refuse = (cause: string) => new InputError(`${field}: ${job.name} ${cause}`, field);
  if (countSlots(job, span.from - 1, span.until - 1) > 1)
    throw refuse('has several slots then; give the time of one');

  const current = await readSituation(queries, rules, job, now);
  const { cursor } = current.state;
  const subject = await findSubject(queries, {
    name: job.name,
    id: job.id,
    cursor,
    current,
    timetable: job,
    span,
    now,
  });
  if (!subject) {
    const next = nextSlot(job, span.from);
    throw refuse(`has no slot then${next ? `; its next is ${formatInstant(next, job.timezone)}` : ''}`);
  }
  const { run, slot } = subject;
  const isComing = cursor?.kept.some(({ at }) => at === slot.at) || (cursor && slot.at > cursor.upTo);
  if (!run && cursor && !isComing) throw refuse('has no record of that slot');
  return slot;
}
