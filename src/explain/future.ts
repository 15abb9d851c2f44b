/** What the planner says of a slot that is not over. */
import { findUnfinished, forecastSlot } from '../plan/preview.ts';
import { nextSlot } from '../schedule/slots.ts';
import { type Answer, type Question, slotToday } from './question.ts';

export function explainFuture(question: Question): Answer {
  const { current, state, timetable, span, now } = question;
  const at = nextSlot(timetable, span.from - 1, span.until - 1);
  if (at === undefined) return { answer: 'not-due', summary: 'Its schedule has no slot then.' };
  const slot = slotToday(question, at);
  if (!current)
    return { slot, answer: 'will-skip', summary: 'It will not run: no valid manifest has this job.' };
  const verdict = forecastSlot(current.job, at, state, current.rules, now);
  if (!verdict) return { slot, answer: 'will-skip', summary: 'It has been judged already.' };
  if (verdict.kind !== 'skip') {
    const { after } = current.job;
    const condition = after.length > 0 ? ` and ${after.join(', ')} passes first` : '';
    const wait = verdict.kind === 'wait' ? ` So far, ${verdict.cause}.` : '';
    return { slot, answer: 'will-run', summary: `It will run, if a tick comes${condition}.${wait}` };
  }
  return { slot, answer: 'will-skip', summary: `It will be skipped (${verdict.reason}): ${verdict.cause}.` };
}

/** A slot that is owed has a record, which is not its last word. One that waits has none yet. */
export function explainUnfinished({ current, state, timetable, span, now }: Question): Answer | undefined {
  const verdict = current && findUnfinished(current.job, state, current.rules, now);
  if (!verdict || nextSlot(timetable, span.from - 1, span.until - 1) !== verdict.slot.at) return undefined;
  const { slot } = verdict;
  const waits = verdict.kind === 'wait' ? `It waits: ${verdict.cause}.` : undefined;
  if (state.owed?.slot.at !== slot.at) return waits ? { slot, answer: 'pending', summary: waits } : undefined;
  const { record } = state.owed;
  const summary = `It is owed (${record.reason}${record.error ? `: ${record.error}` : ''}). ${waits ?? 'The next tick will try again.'}`;
  return { slot, record, answer: 'pending', summary };
}
