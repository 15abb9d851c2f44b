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
  if (verdict.kind !== 'skip') return { slot, answer: 'will-run', summary: 'It will run, if a tick comes.' };
  return { slot, answer: 'will-skip', summary: `It will be skipped (${verdict.reason}): ${verdict.cause}.` };
}

/** An owed slot has a record, which is not its last word. */
export function explainOwed({ current, state, timetable, span, now }: Question): Answer | undefined {
  const { owed } = state;
  if (!owed || nextSlot(timetable, span.from - 1, span.until - 1) !== owed.slot.at) return undefined;
  const verdict = current && findUnfinished(current.job, state, current.rules, now);
  if (verdict?.slot.at !== owed.slot.at) return undefined;
  const { reason, error } = owed.record;
  const next = verdict.kind === 'wait' ? `It waits: ${verdict.cause}` : 'The next tick will try again';
  const summary = `It is owed (${reason}${error ? `: ${error}` : ''}). ${next}.`;
  return { slot: owed.slot, record: owed.record, answer: 'pending', summary };
}
