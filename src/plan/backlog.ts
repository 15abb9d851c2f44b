/** Of the slots that are due and not judged, which one has its turn, and what becomes of those before it. */
import type { Job } from '../manifest/manifest.ts';
import type { Cursor, JobState } from '../record/job-state.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { isSubMinute } from '../schedule/schedule.ts';
import { previousSlot } from '../schedule/slots.ts';
import { cursorPast, JUDGED_ONE_BY_ONE, judgedUpTo, unjudgedCalls } from './cursor.ts';
import { leadOf, slotOf } from './due.ts';
import { isLate, judgePast, lateUpTo, whyLost } from './judge-slot.ts';
import { controlInForce, type Rules } from './rules.ts';
import { mergedSkips, type Skip, skipOf, skipsOfSpan, skipsTogether } from './skips.ts';
import { spansOf } from './spans.ts';

export interface Backlog {
  /** The slots before the turn, and the cursor past them. */
  earlier: { skips: Skip[]; cursor: Cursor };
  /** The slot whose turn it is, unless it has been claimed, and those that fall due with it. */
  turn: { slot: Slot; others: Slot[] } | undefined;
  /** Past the turn too. */
  cursor: Cursor;
  /** Whether a later slot is due as well, as it can be under `run-all`. */
  hasMore: boolean;
}

export interface Situation {
  job: Job;
  state: JobState;
  rules: Rules;
  /** Settles which slots are due. */
  now: number;
  /** When the call would be made, which may be later. */
  moment: number;
}

/**
 * A tick does not stay alive for sub-minute slots that policy will skip, so the next one finds a minute of
 * them. Those are not misfires, and this many are judged one by one.
 */
const MAX_JUDGED = 120;

/** The turn is the latest slot's, or under `run-all` that of the oldest that can still run. */
export function backlogOf(cursor: Cursor, situation: Situation): Backlog | undefined {
  return situation.job.move ? movedBacklog(cursor, situation) : plainBacklog(cursor, situation);
}

function plainBacklog(cursor: Cursor, situation: Situation): Backlog | undefined {
  const { job, state, rules, now, moment } = situation;
  const after = judgedUpTo(cursor);
  const latest = previousSlot(job, now, after);
  if (latest === undefined) return undefined;

  const lostUpTo = job.runsAll ? Math.max(after, Math.min(latest - 1, lateUpTo(job, moment))) : latest - 1;
  const skips = pastSkips(after, lostUpTo, situation);
  let at = latest;
  for (const { first, last, cause } of job.runsAll ? spansOf(job, rules, lostUpTo, latest - 1) : []) {
    const why = cause ?? controlInForce(job, rules, moment);
    if (!why) {
      at = first;
      break;
    }
    skips.push(...skipsOfSpan(job, first - 1, last, state.claimed, why));
  }
  const before = skips.at(-1)?.last;
  return {
    earlier: { skips, cursor: before ? cursorPast(job, cursor, before) : cursor },
    turn: state.claimed.includes(at) ? undefined : { slot: slotAt(at), others: [] },
    cursor: cursorPast(job, cursor, slotAt(at)),
    hasMore: at < latest,
  };
}

/** The unclaimed slots of a span, as one misfire. The newest may have a better reason, such as what it waited for. */
function pastSkips(after: number, upTo: number, { job, state, rules }: Situation): Skip[] {
  const skips: Skip[] = [];
  let at = previousSlot(job, upTo, after);
  let left = isSubMinute(job.schedule) ? MAX_JUDGED : Math.min(1, job.after.length);
  for (; at !== undefined && left > 0; left--) {
    if (!state.claimed.includes(at))
      skips.unshift(skipOf(job, slotAt(at), judgePast(job, slotAt(at), state, rules)));
    at = previousSlot(job, at - 1, after);
  }
  return at === undefined ? skips : [...skipsOfSpan(job, after, at, state.claimed, whyLost(job)), ...skips];
}

function movedBacklog(cursor: Cursor, { job, state, rules, now, moment }: Situation): Backlog | undefined {
  const { claimed } = state;
  const after = judgedUpTo(cursor);
  const recent = Math.max(after, now - JUDGED_ONE_BY_ONE);
  const byDue = unjudgedCalls(job, cursor, rules, now);
  if (byDue.size === 0) return undefined;

  const skips = skipsOfSpan(job, after, recent, claimed, whyLost(job));
  // The last call counts where it was made, and where today's calendar would have put it before that.
  const isLastCall = (due: number) =>
    claimed.includes(after) &&
    (due === cursor.at || (due < cursor.at && due === slotOf(job, after, rules).due));
  let [before, past] = [cursor, cursor];
  let turn: Backlog['turn'];
  for (const [due, together] of byDue) {
    if (turn && job.runsAll && !isLate(job, turn.slot, moment)) {
      return { earlier: { skips, cursor: before }, turn, cursor: past, hasMore: true };
    }
    if (turn)
      skips.push(...skipsTogether(job, turn.slot, turn.others, judgePast(job, turn.slot, state, rules)));
    [before, past] = [past, together.reduce((each, slot) => cursorPast(job, each, slot), past)];
    const open = together.filter(({ at }) => !claimed.includes(at));
    // An edit has moved them onto a call that was made already.
    const isCalled = open.length < together.length || isLastCall(due);
    if (isCalled) skips.push(...mergedSkips(job, open, due));
    const slot = isCalled ? undefined : leadOf(open);
    turn = slot && { slot, others: open.filter((each) => each !== slot) };
  }
  return { earlier: { skips, cursor: before }, turn, cursor: past, hasMore: false };
}
