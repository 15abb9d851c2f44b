/** A slot of which the store has no run: it is still to come, no tick has reached it, or the store never had it. */
import { findUnfinished, forecastSlot } from '../plan/preview.ts';
import type { Slot } from '../record/slot.ts';
import type { Queries } from '../store/engine/sql.ts';
import { findPeriod } from '../store/tables/periods.ts';
import { formatInstant } from '../time/zone.ts';
import { explainObstacle } from './obstacle.ts';
import { explainPending } from './of-run.ts';
import type { Answer, Question } from './question.ts';

export async function explainWithoutRun(queries: Queries, question: Question, slot: Slot): Promise<Answer> {
  const { id, current, cursor, timetable, now } = question;
  if (slot.due > now) return explainComing(question, slot);

  const disabled = await findPeriod(queries, 'disabled', id, { from: slot.due, until: slot.due + 1 });
  if (disabled) {
    const since = formatInstant(disabled.starts_at, timetable.timezone);
    const summary = `It did not run: the job or the dispatcher was disabled, since ${since}.`;
    return { answer: 'disabled', summary };
  }
  if (current && slot.due < now - current.job.retention) {
    return {
      answer: 'no-record',
      summary:
        'It is older than history.retention_days, so the store has no record of it. Search dispatch.log.',
    };
  }
  const unfinished = current && findUnfinished(current);
  if (unfinished?.kind === 'wait' && unfinished.slot.at === slot.at)
    return explainPending(question, undefined, slot);
  const obstacle = await explainObstacle(queries, question, slot.due, current?.job.lane);
  if (obstacle?.answer === 'lock-busy' && unfinished?.slot.at === slot.at) {
    const summary = `${obstacle.summary} It is not too late: a tick will call it if the lane is free in time.`;
    return { ...obstacle, summary };
  }
  if (obstacle) return obstacle;
  return cursor && (slot.at <= cursor.upTo || slot.due < cursor.startsAt)
    ? { answer: 'no-record', summary: 'It was not called: the manifest did not have this slot yet.' }
    : { answer: 'pending', summary: 'It is due, and no tick has reached it yet.' };
}

function explainComing({ current }: Question, slot: Slot): Answer {
  if (!current) return { answer: 'will-skip', summary: 'It will not run: no valid manifest has this job.' };
  const coming = forecastSlot(current, slot);
  if (!coming)
    return { answer: 'will-skip', summary: 'It will not run: a tick has already evaluated this slot.' };
  if (coming.kind === 'skip') {
    return { answer: 'will-skip', summary: `It will be skipped (${coming.reason}): ${coming.cause}.` };
  }
  const { after } = current.job;
  const condition = after.length > 0 ? ` and ${after.join(', ')} passes first` : '';
  const kept = coming.isKept ? ' It is a slot of the schedule before the last edit.' : '';
  const wait = coming.kind === 'wait' ? ` So far, ${coming.cause}.` : '';
  return { answer: 'will-run', summary: `It will run, if a tick comes${condition}.${kept}${wait}` };
}
