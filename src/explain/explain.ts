/** Why a job ran, did not or will not. */
import { readSlot } from '../backfill/slots.ts';
import { jobCommand } from '../errors/job-command.ts';
import { backfillCommand } from '../plan/backfill.ts';
import { restsOnProjection } from '../plan/due.ts';
import { caughtUp } from '../plan/preview.ts';
import { RULES } from '../plan/rules.ts';
import { jsonOf, type RecordJson } from '../record/json.ts';
import { describeMove } from '../record/moved.ts';
import { hasResult, type RunOfSlot, type RunState } from '../record/run.ts';
import { includesSlot } from '../record/span.ts';
import { nextSlot, previousSlot } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { withPeriod } from '../tick/read-period.ts';
import { withRuns } from '../tick/read-state.ts';
import { dayInWords } from '../time/day-words.ts';
import { dateAt, formatInstant } from '../time/zone.ts';
import { explainRun } from './of-run.ts';
import type { Answer, Question, Subject } from './question.ts';
import { findSubject } from './subject.ts';
import { explainWithoutRun } from './without-run.ts';

export interface Explanation extends Answer {
  job_name: string;
  /** That of the slot's run. Null when the store has none. */
  state: RunState | null;
  /** True when `answer` is `ran` only in that it was sent: nobody knows whether its handler ran, or how it ended. */
  outcome_unknown: boolean;
  at: string;
  schedule: string;
  scheduled_at: string | null;
  due_at: string | null;
  /** The period that it was sent with, or else would be. A slot that is closed has none. */
  period_start: string | null;
  period_end: string | null;
  previous_slot: string | null;
  next_slot: string | null;
  /** `record` when the rules are shown as the tick found them, `manifest` when as they are today. */
  rules_from: 'record' | 'manifest' | null;
  rules: { rule: string; passed: boolean; detail: string | null }[];
  record: RecordJson | null;
  /** What backfills the slot, if it provably has not run. */
  command: string | null;
}

export async function explain(queries: Queries, question: Question): Promise<Explanation> {
  const { current, span, now } = question;
  const subject = await findSubject(queries, question);
  const { slot, run, timetable = question.timetable }: Partial<Subject> = subject ?? {};
  const { answer, summary } = await answerFor(queries, question, subject);
  const shown = (instant: number | undefined) =>
    instant === undefined ? null : formatInstant(instant, timetable.timezone);
  const times = { scheduled_at: shown(slot?.at), due_at: shown(slot?.due) };
  const move = describeMove(times);
  const isProjected = run
    ? run.projected
    : slot && current && restsOnProjection(current.job, slot, current.rules);
  const command = subject && (await findBackfillCommand(queries, question, subject));
  const period = subject && (await periodOfSlot(queries, question, subject));
  const remarks = [
    move && `Its slot ${move} to ${dayInWords(dateAt(slot?.due ?? 0, timetable.timezone))}.`,
    isProjected && 'The holidays that decide this are projected.',
    run?.ack && `It was acknowledged by ${run.ack.by}${run.ack.note ? `: ${run.ack.note}` : ''}.`,
    run?.problem?.status === 'open' && slot && describeNextStep(question, { ...run, slot }),
    command && `To backfill it, run \`${command}\`.`,
  ];
  const asked = span?.from ?? slot?.at ?? now;
  return {
    job_name: question.name,
    at: formatInstant(asked, timetable.timezone),
    answer,
    state: run?.state ?? null,
    outcome_unknown: run?.state === 'unknown',
    summary: [summary, ...remarks].filter(Boolean).join(' '),
    schedule: timetable.schedule.text,
    ...times,
    period_start: shown(period?.start),
    period_end: shown(period?.end),
    previous_slot: shown(previousSlot(timetable, (slot?.at ?? asked) - 1)),
    next_slot: shown(
      nextSlot(asked > now ? question.timetable : timetable, slot?.at ?? (span ? span.until - 1 : now)),
    ),
    ...ruleByRule(question, subject),
    record: run && hasResult(run) ? jsonOf(run) : null,
    command: command ?? null,
  };
}

async function answerFor(
  queries: Queries,
  question: Question,
  subject: Subject | undefined,
): Promise<Answer> {
  if (!subject) {
    if (question.timetable.schedule.kind === 'manual') {
      const summary = `It runs only by hand. To see its runs, run \`${jobCommand('history', question.name)}\`.`;
      return { answer: 'not-due', summary };
    }
    const isPast = (question.span?.from ?? 0) <= question.now;
    const summary = isPast
      ? 'It was not due: its schedule had no slot then.'
      : 'Its schedule has no slot then.';
    return { answer: 'not-due', summary };
  }
  const { run, slot } = subject;
  return run ? explainRun(queries, question, run, slot) : explainWithoutRun(queries, question, slot);
}

/** The period that the slot was sent with, or else the one that it would get. */
async function periodOfSlot(queries: Queries, { current, now }: Question, { run, slot }: Subject) {
  if (!current || run?.period || run?.isWanted === false) return run?.period;
  const withSlot = withRuns(current, [run]);
  // The slots that come before it are taken to pass.
  const { state } = caughtUp({ ...withSlot, state: caughtUp(withSlot).state, now: Math.max(now, slot.due) });
  const own = state.runs.find((each) => includesSlot(each, slot.at));
  if (!own?.isWanted) return undefined;
  const runs = state.runs.map(
    (each): RunOfSlot => (each.state === 'pending' ? { ...each, state: 'passed' } : each),
  );
  const single = { ...own, slot, firstAt: undefined };
  return (await withPeriod(queries, { ...current, state: { ...state, runs } }, single)).period;
}

function describeNextStep({ name }: Question, { slot, timezone, state }: RunOfSlot): string | undefined {
  if (state !== 'failed' && state !== 'unknown') return undefined;
  const again = backfillCommand({ name, timezone }, { from: slot.due, to: slot.due }, '--again');
  const accept = jobCommand('ack', name, '--slot', formatInstant(slot.at, timezone));
  const otherwise =
    state === 'unknown' ? ', but only if the work was not done. If it was done' : '. If it need not run';
  return `To call it again, run \`${again}\`${otherwise}, acknowledge it with \`${accept}\`.`;
}

async function findBackfillCommand(queries: Queries, { current, now }: Question, { run, slot }: Subject) {
  if (!current || (run?.state !== 'missed' && run?.state !== 'skipped')) return undefined;
  const { job, rules } = current;
  const { left } = await readSlot(queries, job, slot, { again: 'no', rules, now });
  return !left || left.reason === 'upstream'
    ? backfillCommand(job, { from: slot.due, to: slot.due })
    : undefined;
}

function ruleByRule(
  { current }: Question,
  subject: Subject | undefined,
): Pick<Explanation, 'rules' | 'rules_from'> {
  const line = (rule: string, cause: string | undefined) => ({
    rule,
    passed: cause === undefined,
    detail: cause ?? null,
  });
  const run = subject?.run;
  if (run?.result && run.result.reason !== 'misfire') {
    const { reason } = run.result;
    const stopper = RULES.findIndex(({ reasons }) => reasons.some((each) => each === reason));
    const asked = stopper < 0 ? RULES : RULES.slice(0, stopper + 1);
    const rules = asked.map(({ name }, index) =>
      line(name, index === stopper ? (run.cause ?? '') : undefined),
    );
    return { rules_from: 'record', rules };
  }
  if (!current || !subject) return { rules_from: null, rules: [] };
  const candidate = { job: current.job, due: subject.slot.due, trigger: 'schedule' } as const;
  return {
    rules_from: 'manifest',
    rules: RULES.map(({ name, check }) => line(name, check(candidate, current.rules)?.cause)),
  };
}
