/** Why a job ran, did not or will not. */
import type { Interval } from '../calendar/blackout.ts';
import type { Job } from '../config/manifest.ts';
import { RULES, type Rules, type SkipCause, skipCauseOfSlot } from '../plan/rules.ts';
import type { RunRecord, StoredRecord } from '../record/record.ts';
import { nextSlot, previousSlot, type Timetable } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { formatInstant } from '../time/zone.ts';
import { explainPast } from './past.ts';

export interface Question {
  name: string;
  /** Undefined when the manifest is refused, or no longer has the job. */
  current: { job: Job; rules: Rules } | undefined;
  /** The job's, or else the last that the store saw. */
  timetable: Timetable;
  /** The first slot in it is the one to explain. */
  span: Interval;
  now: number;
}

export interface Answer {
  answer:
    | 'ran'
    | 'running'
    | 'skipped'
    | 'not-due'
    | 'no-tick'
    | 'lock-busy'
    | 'manifest-refused'
    | 'disabled'
    | 'pending'
    | 'no-record'
    | 'will-run'
    | 'will-skip';
  summary: string;
  slot?: number | undefined;
  stored?: StoredRecord | undefined;
  /** The schedule that held at the time, where the store knows better than the manifest. */
  timetable?: Timetable | undefined;
}

export interface Explanation extends Pick<Answer, 'answer' | 'summary'> {
  job_name: string;
  at: string;
  schedule: string;
  scheduled_at: string | null;
  previous_slot: string | null;
  next_slot: string | null;
  /** `record` when the rules are shown as the tick found them, `manifest` when as they stand today. */
  rules_from: 'record' | 'manifest' | null;
  rules: { rule: string; passed: boolean; detail: string | null }[];
  record: RunRecord | null;
}

export async function explain(queries: Queries, question: Question): Promise<Explanation> {
  const { span, now } = question;
  const found =
    (span.from <= now ? await explainPast(queries, question) : undefined) ?? explainFuture(question);
  const { answer, summary, slot, stored, timetable = question.timetable } = found;
  const shown = (instant: number | undefined) =>
    instant === undefined ? null : formatInstant(instant, timetable.timezone);
  return {
    job_name: question.name,
    at: formatInstant(span.from, timetable.timezone),
    answer,
    summary,
    schedule: timetable.schedule.text,
    scheduled_at: shown(slot),
    previous_slot: shown(previousSlot(timetable, (slot ?? span.from) - 1)),
    next_slot: shown(nextSlot(timetable, slot ?? span.until - 1)),
    ...ruleByRule(question, found),
    record: stored?.record ?? null,
  };
}

/** For what the store knows nothing of. */
function explainFuture({ current, timetable, span }: Question): Answer {
  const slot = nextSlot(timetable, span.from - 1, span.until - 1);
  if (slot === undefined) return { answer: 'not-due', summary: 'Its schedule has no slot then.' };
  if (!current)
    return { slot, answer: 'will-skip', summary: 'It will not run: no valid manifest has this job.' };
  const stop = skipCauseOfSlot(current.job, slot, current.rules);
  if (!stop) return { slot, answer: 'will-run', summary: 'It will run, if a tick comes.' };
  return { slot, answer: 'will-skip', summary: `It will be skipped (${stop.reason}): ${stop.cause}.` };
}

function ruleByRule(
  { current }: Question,
  { slot, stored }: Answer,
): Pick<Explanation, 'rules' | 'rules_from'> {
  const line = (rule: string, stop: Pick<SkipCause, 'cause'> | undefined) => ({
    rule,
    passed: !stop,
    detail: stop?.cause ?? null,
  });
  // Slots that were overtaken were never put to the rules.
  if (stored && stored.record.reason !== 'misfire') {
    const stopper = RULES.findIndex(({ reasons }) =>
      reasons.some((reason) => reason === stored.record.reason),
    );
    const asked = stopper < 0 ? RULES : RULES.slice(0, stopper + 1);
    const rules = asked.map(({ name }, index) =>
      line(name, index === stopper ? { cause: stored.cause ?? '' } : undefined),
    );
    return { rules_from: 'record', rules };
  }
  if (!current || slot === undefined) return { rules_from: null, rules: [] };
  const candidate = { job: current.job, slot, moment: slot, trigger: 'schedule' } as const;
  return {
    rules_from: 'manifest',
    rules: RULES.map(({ name, check }) => line(name, check(candidate, current.rules))),
  };
}
