/** Why a job ran, did not or will not. */

import { openJudge } from '../backfill/slots.ts';
import { backfillCommand } from '../plan/backfill.ts';
import { restsOnProjection } from '../plan/due.ts';
import { RULES } from '../plan/rules.ts';
import { jsonOf, type RecordJson } from '../record/json.ts';
import { describeMove } from '../record/moved.ts';
import type { SkipCause } from '../record/reasons.ts';
import { nextSlot, previousSlot } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { withUpstream } from '../tick/read-upstream.ts';
import { dayInWords } from '../time/day-words.ts';
import { dateAt, formatInstant } from '../time/zone.ts';
import { ownSpanOf } from './either-time.ts';
import { explainFuture, explainUnfinished } from './future.ts';
import { explainPast } from './past.ts';
import type { Answer, Question } from './question.ts';

export interface Explanation extends Pick<Answer, 'answer' | 'summary'> {
  job_name: string;
  /** True when `answer` is `ran` only in that it was sent: nobody knows whether its handler ran, or how it ended. */
  outcome_unknown: boolean;
  at: string;
  schedule: string;
  scheduled_at: string | null;
  due_at: string | null;
  previous_slot: string | null;
  next_slot: string | null;
  /** `record` when the rules are shown as the tick found them, `manifest` when as they stand today. */
  rules_from: 'record' | 'manifest' | null;
  rules: { rule: string; passed: boolean; detail: string | null }[];
  record: RecordJson | null;
  /** What makes the slot up, if it provably has not run. */
  command: string | null;
}

export async function explain(queries: Queries, asked: Question): Promise<Explanation> {
  const span = await ownSpanOf(queries, asked);
  const { current, now } = asked;
  const state = current
    ? await withUpstream(queries, current.rules.settings, current.job, asked.state, now)
    : asked.state;
  const question = { ...asked, state, span };
  const found =
    explainUnfinished(question) ?? (await explainPast(queries, question)) ?? explainFuture(question);
  const { answer, summary, slot, record, timetable = question.timetable } = found;
  const shown = (instant: number | undefined) =>
    instant === undefined ? null : formatInstant(instant, timetable.timezone);
  const times = { scheduled_at: shown(slot?.at), due_at: shown(slot?.due) };
  const move = describeMove(times);
  const isProjected = record
    ? record.projected
    : slot && current && restsOnProjection(current.job, slot, current.rules);
  const command = await findBackfillCommand(queries, question, found);
  const remarks = [
    move && `Its slot ${move} to ${dayInWords(dateAt(slot?.due ?? 0, timetable.timezone))}.`,
    isProjected && 'The holidays that decide this are projected.',
    command && `To make it up, run \`${command}\`.`,
  ];
  return {
    job_name: question.name,
    at: formatInstant(asked.span.from, timetable.timezone),
    answer,
    outcome_unknown: found.isUnknown ?? false,
    summary: [summary, ...remarks].filter(Boolean).join(' '),
    schedule: timetable.schedule.text,
    ...times,
    previous_slot: shown(previousSlot(timetable, (slot?.at ?? span.from) - 1)),
    next_slot: shown(nextSlot(timetable, slot?.at ?? span.until - 1)),
    ...ruleByRule(question, found),
    record: record ? jsonOf(record) : null,
    command: command ?? null,
  };
}

async function findBackfillCommand(
  queries: Queries,
  { current, now }: Question,
  { answer, slot, record }: Answer,
) {
  if (!current || !slot || !record || answer === 'pending') return undefined;
  const { verdict } = await (await openJudge(queries, current.job, 'no'))(slot, current.rules, now);
  const isCallable = !('reason' in verdict) || verdict.reason === 'upstream';
  return isCallable ? backfillCommand(current.job, { from: slot.due, to: slot.due }) : undefined;
}

function ruleByRule(
  { current }: Question,
  { slot, record }: Answer,
): Pick<Explanation, 'rules' | 'rules_from'> {
  const line = (rule: string, skip: Pick<SkipCause, 'cause'> | undefined) => ({
    rule,
    passed: !skip,
    detail: skip?.cause ?? null,
  });
  // Slots that were overtaken were never put to the rules.
  if (record && record.reason !== 'misfire') {
    const stopper = RULES.findIndex(({ reasons }) => reasons.some((reason) => reason === record.reason));
    const asked = stopper < 0 ? RULES : RULES.slice(0, stopper + 1);
    const rules = asked.map(({ name }, index) =>
      line(name, index === stopper ? { cause: record.cause ?? '' } : undefined),
    );
    return { rules_from: 'record', rules };
  }
  if (!current || slot === undefined) return { rules_from: null, rules: [] };
  const candidate = { job: current.job, due: slot.due, moment: slot.due, trigger: 'schedule' } as const;
  return {
    rules_from: 'manifest',
    rules: RULES.map(({ name, check }) => line(name, check(candidate, current.rules))),
  };
}
