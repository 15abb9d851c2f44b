/** `after`: whether the slots that a slot waits for have passed. */
import { type Job, upstreamOf } from '../manifest/manifest.ts';
import { isOwnSlot, type JobState } from '../record/cursor.ts';
import type { Run, RunOfSlot, RunState } from '../record/run.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { firstSlotOf } from '../record/span.ts';
import { isRare } from '../schedule/cadence.ts';
import { previousSlot, timetableOf } from '../schedule/slots.ts';
import { DAY } from '../time/duration.ts';
import { formatInstant, startOfDay } from '../time/zone.ts';
import { jobUnder, lastDueBy, slotOf } from './due.ts';
import { closureOf, lastClosureEdge, type Rules } from './rules.ts';
import type { Situation } from './situation.ts';
import { findSuperseding } from './superseded.ts';

/** What can be wrong with an awaited slot, worst first: it was not to run, no tick will make it pass, or it may yet pass. */
const KINDS = ['closed', 'lost', 'waiting'] as const;

export interface Unmet {
  kind: (typeof KINDS)[number];
  cause: string;
  /** The jobs that have not passed. */
  jobs: Job[];
  /** This and `state` are those of the first job's awaited slot, if that job has one. */
  due: number | undefined;
  state: RunState | undefined;
}

/** The slot of another job that a slot waits for. */
interface AwaitedSlot {
  slot: Slot;
  state: RunState;
  /** Set when it is closed: why. */
  closure?: string | undefined;
  isOnlyAccepted?: boolean;
}

/** The search for one awaited slot. */
interface Search extends Pick<Situation, 'rules' | 'now'> {
  other: Job;
  /** By own instants if both jobs are rare, and otherwise by due times. */
  order: keyof Slot;
  /** The latest that the slot may be, in that order. */
  upTo: number;
  /** When the slot that waits is due. */
  ownDue: number;
  /** Closed slots that are due before this are passed over. */
  closedCountFrom: number;
}

const SEARCHED_BACK = 400 * DAY;

/** The closed days of a chain are found once, and not again for each of its jobs. */
const chainClosures = new WeakMap<Rules, Map<string, string | undefined>>();

export function findUnmet(situation: Situation, slot: Slot): Unmet | undefined {
  const { job, rules, upstream } = situation;
  const all = upstreamOf(rules.settings, job).flatMap(
    (other) => unmetBy(searchFor(job, slot, other, situation), upstream?.get(other.id)) ?? [],
  );
  const [worst] = all.sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
  return worst && { ...worst, jobs: all.flatMap(({ jobs }) => jobs) };
}

/** A 202 says that the work was taken on, and not that it is done. */
export function isOnlyAccepted({ expect }: Job, { result }: Run): boolean {
  return result?.reason === 'accepted' && !expect.status?.includes(202);
}

function searchFor(job: Job, slot: Slot, other: Job, { rules, now }: Pick<Search, 'rules' | 'now'>): Search {
  const order = isRare(job) && isRare(other) ? 'at' : 'due';
  const closedCountFrom = isRare(other) ? 0 : startOfDay(slot.due, job.timezone);
  return { rules, now, other, order, upTo: slot[order], ownDue: slot.due, closedCountFrom };
}

function unmetBy(search: Search, known: JobState | undefined): Unmet | undefined {
  const { other } = search;
  const own = known ? latestOwnSlot(search, known) : latestOnSchedule(search, () => true);
  const whileDisabled = known && latestWhileDisabled(search, known, own);
  const awaited = whileDisabled ?? own;
  // A job has no slots before it is added, or while it is disabled. A run by hand then counts.
  const hasPassedByHand = (known?.extraPassAt ?? -1) >= (whileDisabled?.slot.due ?? 0);
  if ((!own || whileDisabled) && hasPassedByHand) return undefined;
  if (awaited?.state === 'passed' && !awaited.isOnlyAccepted) return undefined;
  // Where nothing is known of a job, it is taken to pass each slot when that is due.
  if (!known && !awaited?.closure && (awaited?.slot.due ?? 0) <= search.ownDue) return undefined;

  const about = { jobs: [other], due: awaited?.slot.due, state: awaited?.state };
  if (awaited?.closure) {
    return { ...about, kind: 'closed', cause: `${other.name} does not run that day: ${awaited.closure}` };
  }
  const which = awaited ? ` its slot of ${formatInstant(awaited.slot.due, other.timezone)}` : '';
  if (awaited?.isOnlyAccepted) {
    const cause = `${other.name} has only accepted${which}, with a 202; give it \`async\`, or list 202 in its \`expect.status\``;
    return { ...about, kind: 'lost', cause };
  }
  const isLost = awaited && ['failed', 'missed', 'skipped'].includes(awaited.state);
  return { ...about, kind: isLost ? 'lost' : 'waiting', cause: `${other.name} has not passed${which}` };
}

/** Of the slots that have a run, and those that no tick has reached yet. */
function latestOwnSlot(search: Search, { cursor, runs }: JobState): AwaitedSlot | undefined {
  const { other, order, rules, upTo } = search;
  const candidates = [latestStored(search, runs)];
  if (cursor?.isEnabled) {
    const isAfterCursor = (slot: Slot) => slot.at > cursor.upTo && isOwnSlot(cursor, slot);
    candidates.push(latestOnSchedule(search, isAfterCursor, runs));
    const kept = cursor.kept
      .filter((slot) => !findSuperseding(timetableOf(slot), slot.at, runs))
      .map((slot) => slotOf(jobUnder(other, slot), slot.at, rules));
    for (const slot of kept) if (slot[order] <= upTo) candidates.push({ slot, state: 'pending' });
  }
  // Of two that are equal, the stored one stays first.
  return candidates.filter((each) => each !== undefined).sort((a, b) => b.slot[order] - a.slot[order])[0];
}

function latestStored(
  { other, order, upTo, closedCountFrom }: Search,
  runs: RunOfSlot[],
): AwaitedSlot | undefined {
  // A slot that had moved back before an edit is due earlier than the new schedule's slots that come before it.
  for (const run of runs.toSorted((a, b) => a.slot[order] - b.slot[order]).reverse()) {
    if (firstSlotOf(run)[order] > upTo) continue;
    const slot = run.slot[order] <= upTo ? run.slot : slotAt(previousSlot(timetableOf(run), upTo) ?? upTo);
    const call = isMerged(run) ? runs.find((each) => each.slot.due === slot.due && !isMerged(each)) : run;
    if (call?.isWanted) return { slot, state: call.state, isOnlyAccepted: isOnlyAccepted(other, call) };
    if (call && call.result?.reason !== 'superseded' && slot.due >= closedCountFrom) {
      return { slot, state: call.state, closure: call.cause ?? 'its day is closed' };
    }
  }
  return undefined;
}

/** By today's schedule, going back for as long as slots are `isInRange`. `runs` may supersede some. */
function latestOnSchedule(
  search: Search,
  isInRange: (slot: Slot) => boolean,
  runs: RunOfSlot[] = [],
): AwaitedSlot | undefined {
  const { other, order, rules, closedCountFrom } = search;
  for (let upTo = search.upTo; upTo > search.upTo - SEARCHED_BACK; ) {
    const at = order === 'at' ? previousSlot(other, upTo) : lastDueBy(other, upTo, rules)?.at;
    const slot = at === undefined ? undefined : slotOf(other, at, rules);
    if (!slot || !isInRange(slot)) return undefined;
    if (!findSuperseding(other, slot.at, runs)) {
      const closure = closureOf(other, slot.due, rules)?.cause ?? closureOfChain(search, slot);
      if (!closure || slot.due >= closedCountFrom) return { slot, state: 'pending', closure };
    }
    upTo = lastClosureEdge(other, slot[order]) - 1;
  }
  return undefined;
}

/** A slot that the job would have had since its latest own slot, if it had not been disabled. */
function latestWhileDisabled(search: Search, { cursor }: JobState, own: AwaitedSlot | undefined) {
  if (!own || !cursor) return undefined;
  const upTo = cursor.isEnabled ? Math.min(search.upTo, cursor.enabledAt - 1) : search.upTo;
  const { order } = search;
  return upTo > own.slot[order]
    ? latestOnSchedule({ ...search, upTo }, (slot) => slot[order] > own.slot[order])
    : undefined;
}

/** Why a slot that has no run yet is closed by a job that it waits for in turn. */
function closureOfChain(search: Search, slot: Slot): string | undefined {
  const { other: job, rules, now } = search;
  // A rare job is missed, and not closed, for that reason.
  if (job.after.length === 0 || isRare(job)) return undefined;
  const known = chainClosures.get(rules) ?? new Map<string, string | undefined>();
  const key = `${job.id} ${slot.at}`;
  if (!known.has(key)) {
    const closures = upstreamOf(rules.settings, job)
      // Only the store can say which slot of a rare job counts, and the job's own round is about to ask it.
      .filter((next) => slot.due > now || !isRare(next))
      .map((next) => latestOnSchedule(searchFor(job, slot, next, search), () => true)?.closure);
    chainClosures.set(rules, known.set(key, closures.find(Boolean)));
  }
  return known.get(key);
}

function isMerged({ result }: RunOfSlot): boolean {
  return result?.reason === 'merged';
}
