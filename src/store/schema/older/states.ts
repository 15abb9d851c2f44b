/** Gives the slots of an old record their states, and the problems that `status` showed for them. It is pure. */
import type { Reason } from '../../../record/reasons.ts';
import { dueOf, hasSlot, type Run, type RunOfSlot, type RunState } from '../../../record/run.ts';
import type { Slot } from '../../../record/slot.ts';
import { firstSlotOf, splitRun } from '../../../record/span.ts';
import { countSlots, nextSlot, previousSlot, timetableOf } from '../../../schedule/slots.ts';
import { formatInstant } from '../../../time/zone.ts';
import type { OldJob } from './jobs.ts';
import type { SkipRules } from './skip-rules.ts';

/** A row of `dispatch_missed`. Its first and last slots were missed, and `slots` in all. */
export interface MissedRow {
  id: number;
  job_name: string;
  run_id: string;
  first_slot: number;
  slot: number;
  due: number;
  slots: number;
  reason: Reason;
  cause: string | null;
  noted_at: number;
}

export interface JobFacts {
  job: OldJob;
  skipRules: SkipRules;
  /** At least those that touch the record's slots. */
  missedRows: MissedRow[];
  /** The id for a run of the job that ends with a slot, and had no record of its own. */
  idFor(at: number): string;
}

/** Slots stay in one run as long as they have the same status. */
interface SlotStatus {
  state: RunState;
  isWanted: boolean;
  /** Set when `status` showed them as missed, or would have but for an `ack`. */
  isLost?: boolean;
  /** The manual run whose state they take. */
  standIn?: Run;
}

/** The slots were not delivered, and no rule kept them back. Format 1 says no more of a missed slot. */
const MISSED_REASONS: (Reason | undefined)[] = ['misfire', 'unreachable', 'unguarded', 'already-running'];

/** One run, or several for a span whose slots differ. */
export function runsOfRecord(record: Run, facts: JobFacts): Run[] {
  const { job } = facts;
  const open = job.open.get(record.runId);
  const receipt = job.receipts.get(record.runId);
  if (record.state === 'passed' && !open) return [record];
  if (open || !hasSlot(record) || !record.isWanted) {
    return [withOldProblem({ ...record, ...open, receipt }, job)];
  }
  return piecesOf(record, facts).map(({ run, status: { state, isWanted, isLost, standIn } }) => {
    const cause = standIn ? withStandIn(run, standIn) : run.cause;
    // A manual run has passed in its place, and no receipt may undo that.
    const piece = { ...run, state, isWanted, cause, receipt: state === 'passed' ? undefined : receipt };
    return withOldProblem(piece, job, isLost);
  });
}

export function needsMissedRows({ state, isWanted }: Run): boolean {
  return state === 'skipped' && isWanted;
}

function piecesOf(record: RunOfSlot, facts: JobFacts): { run: RunOfSlot; status: SlotStatus }[] {
  const first = firstSlotOf(record);
  const rows = facts.missedRows.filter((row) => row.first_slot <= record.slot.at && row.slot >= first.at);
  const statusAt = (slot: Slot) => statusOf(record, slot, rows, facts);
  const pieces: { run: RunOfSlot; status: SlotStatus }[] = [];
  let rest = { run: record, status: statusAt(first) };
  for (const slot of record.count > 1 ? slotsThatMayDiffer(record, rows, facts) : []) {
    const status = statusAt(slot);
    const isAlike = (['state', 'isWanted', 'isLost', 'standIn'] as const).every(
      (key) => status[key] === rest.status[key],
    );
    const { earlier, later } = isAlike ? {} : splitRun(rest.run, slot.at - 1, () => record.runId);
    if (!earlier || !later) continue;
    pieces.push({ run: earlier, status: rest.status });
    rest = { run: later, status };
  }
  pieces.push(rest);

  // `status` and the alerts have named the record for its last missed slot.
  const named = pieces.findLast(({ status }) => status.state === 'missed') ?? rest;
  return pieces.map((piece) =>
    piece === named ? piece : { ...piece, run: { ...piece.run, runId: facts.idFor(piece.run.slot.at) } },
  );
}

function* slotsThatMayDiffer(
  span: RunOfSlot,
  rows: MissedRow[],
  { job, skipRules }: JobFacts,
): Generator<Slot> {
  const timetable = timetableOf(span);
  const first = firstSlotOf(span).at;
  const stoodInFor = job.manualRuns.flatMap((run) =>
    dueOf(run) < first ? [] : (previousSlot(timetable, Math.min(dueOf(run), span.slot.at), first - 1) ?? []),
  );
  const edges = [
    ...rows.flatMap((row) => [row.first_slot, row.slot, row.slot + 1, row.first_slot + 1]),
    ...stoodInFor.flatMap((at) => [at, at + 1]),
  ].sort((a, b) => b - a);
  for (let at: number | undefined = first; ; ) {
    while ((edges.at(-1) ?? Infinity) <= at) edges.pop();
    at = nextSlot(
      timetable,
      Math.min(skipRules.nextChange(span, at), edges.at(-1) ?? Infinity) - 1,
      span.slot.at,
    );
    if (at === undefined) return;
    yield { at, due: at };
  }
}

function statusOf(record: RunOfSlot, slot: Slot, rows: MissedRow[], facts: JobFacts): SlotStatus {
  const own = record.state === 'skipped' ? statusIfUndelivered(record, slot, rows, facts) : undefined;
  const status = own ?? { state: record.state, isWanted: true };
  const standIn = status.isWanted ? findStandIn(record, slot, facts.job) : undefined;
  return standIn ? { state: standIn.state, isWanted: true, standIn } : status;
}

function statusIfUndelivered(record: RunOfSlot, slot: Slot, rows: MissedRow[], facts: JobFacts): SlotStatus {
  const { job, skipRules } = facts;
  const reason = record.result?.reason;
  const row = rows.findLast((each) => each.first_slot <= slot.at && slot.at <= each.slot);
  const missed: SlotStatus = { state: 'missed', isWanted: true, isLost: row && row.due > job.ranAt };
  const isAtEnd = row?.first_slot === slot.at || row?.slot === slot.at;
  if (row && (isAtEnd || row.slots === countSlots(timetableOf(record), row.first_slot - 1, row.slot))) {
    return missed;
  }
  // A slot that was called was open. One that waited for another job in vain has a row, unless that job's was closed.
  const wasCalled = record.result?.startedAt !== undefined;
  if (!wasCalled && ((reason === 'upstream' && !row) || skipRules.isClosed(record, slot.due))) {
    return { state: 'skipped', isWanted: false };
  }
  const isUnnoted = rows.length === 0 && MISSED_REASONS.includes(reason);
  return (row || isUnnoted) && !skipRules.isHeld(slot.due) ? missed : { state: 'skipped', isWanted: true };
}

/** Of the manual runs that were made after the slot's own call and before the next slot: one that passed, or the last. */
function findStandIn(record: RunOfSlot, { at, due }: Slot, { manualRuns }: OldJob): Run | undefined {
  const from = Math.max(due, record.result?.startedAt ?? 0);
  const later = manualRuns.filter((run) => dueOf(run) >= from);
  if (later.length === 0) return undefined;
  const next = nextSlot(timetableOf(record), Math.max(at, due)) ?? Infinity;
  const standIns = later.filter((run) => dueOf(run) < next);
  return standIns.find(({ state }) => state === 'passed') ?? standIns.at(-1);
}

function withStandIn({ cause, timezone }: Run, standIn: Run): string {
  const text = `a manual run at ${formatInstant(dueOf(standIn), timezone)} stood in for it`;
  return cause ? `${cause}, and ${text}` : text;
}

/** A job had two problems at most: its failures in a row, and the slots that it had missed since it last ran. */
function withOldProblem(run: Run, { failing, missed, ack }: OldJob, isLost = false): Run {
  if (!failing && !isLost) return run;
  const last = failing?.last;
  const startedAt = run.result?.startedAt ?? dueOf(run);
  const isInRow = startedAt >= (failing?.since ?? Infinity) && startedAt < (last?.result.startedAt ?? 0);
  // Of a claim with no record, the row of failures is all that is known.
  const isFailure = run.result ? run.result.outcome === 'FAIL' : run.state === 'unknown';
  const hasFailed = run.runId === last?.runId || (isInRow && isFailure && (isLost || run.state !== 'missed'));
  if (!hasFailed && !isLost) return run;

  const isFailureKnown = ack?.failure?.runId === last?.runId && ack?.failure?.reason === last?.result.reason;
  const isKnown = isLost ? ack?.missedRunId === missed?.runId : isFailureKnown;
  const since = hasFailed && failing ? failing.since : (run.result?.finishedAt ?? startedAt);
  return {
    ...run,
    // A problem of a missed run counts as a missed slot, and `status` showed only the failure.
    state: run.state === 'missed' && !isLost ? 'skipped' : run.state,
    hasFailed: (hasFailed && isFailureKnown === isKnown) || undefined,
    problem: { status: isKnown ? 'acknowledged' : 'open', since },
    ack: ack && isKnown ? { by: ack.by, at: ack.at, note: ack.note, reason: run.result?.reason } : undefined,
  };
}
