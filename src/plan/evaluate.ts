/** What the rules say of slots that have no run yet. The tick turns the answers into runs, and the previews show them. */
import type { Cursor } from '../record/cursor.ts';
import type { SkipCause } from '../record/reasons.ts';
import type { RunOfSlot } from '../record/run.ts';
import { firstSlotOf } from '../record/span.ts';
import { formatInstant } from '../time/zone.ts';
import { edgesOfAwaitedRuns } from './closure-edges.ts';
import { leadOf } from './due.ts';
import { closureOf, skipCauseOfSlot } from './rules.ts';
import type { Situation } from './situation.ts';
import { type Span, spansAfter } from './spans.ts';
import { findSuperseding } from './superseded.ts';
import { findUnmet } from './upstream.ts';

export interface Evaluated extends Span {
  /** Set when the store has a run of these slots already, as after `--job`. Nothing else is then said of them. */
  hasRun?: boolean;
  /** Why they are not called. Undefined when they are to run. */
  skip?: SkipCause | undefined;
  isWanted: boolean;
}

/** The slots after a cursor that are due by an instant. `edges` are further instants before which a span must end. */
export function* evaluate(
  situation: Situation,
  cursor: Cursor,
  dueBy: number,
  edges: number[] = [],
): Generator<Evaluated> {
  const { job, state, rules } = situation;
  const oldest = Math.min(cursor.upTo + 1, ...cursor.kept.map(({ at }) => at));
  const ahead = state.runs.filter(({ slot }) => slot.at >= oldest);
  const edgesOfRuns = ahead.flatMap((run) => [firstSlotOf(run).at, run.slot.at + 1]);
  const hasRun = ({ first }: Span) =>
    ahead.some((run) => firstSlotOf(run).at <= first.at && first.at <= run.slot.at);

  const findEdges = () => [...edges, ...edgesOfRuns, ...edgesOfAwaitedRuns(situation)];
  for (const together of dueTogether(spansAfter(job, cursor, rules, dueBy, findEdges))) {
    const lead = leadOf(together.map(({ first }) => first));
    for (const span of together) {
      if (hasRun(span)) yield { ...span, hasRun: true, isWanted: false };
      else yield evaluateSpan(situation, span, span.first !== lead || movedOntoCall(span, state.runs));
    }
  }
}

function evaluateSpan(situation: Situation, span: Span, sharesCall: boolean): Evaluated {
  const { state, rules } = situation;
  const { job, first } = span;
  const closure = closureOf(job, first.due, rules);
  if (sharesCall && !closure) {
    const cause = `one call, due at ${formatInstant(first.due, job.timezone)}, serves it and another slot`;
    return { ...span, skip: { reason: 'merged', cause }, isWanted: false };
  }
  const superseding = findSuperseding(job, first.at, state.runs);
  if (superseding) return { ...span, skip: superseding, isWanted: false };

  const skip = skipCauseOfSlot(job, first.due, rules);
  if (closure) return { ...span, skip, isWanted: false };
  const unmet = findUnmet(situation, first);
  if (unmet?.kind !== 'closed') return { ...span, skip, isWanted: true };
  return { ...span, skip: skip ?? { reason: 'upstream', cause: unmet.cause }, isWanted: false };
}

/** An edit of the calendar can move a slot to when the call of another slot was due. */
function movedOntoCall({ job, first }: Span, runs: RunOfSlot[]): boolean {
  return job.move !== undefined && runs.some(({ slot, isWanted }) => isWanted && slot.due === first.due);
}

function* dueTogether(spans: Iterable<Span>): Generator<Span[]> {
  let together: Span[] = [];
  for (const span of spans) {
    if (together[0] && together[0].first.due !== span.first.due) {
      yield together;
      together = [];
    }
    together.push(span);
  }
  if (together.length > 0) yield together;
}
