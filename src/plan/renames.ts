/**
 * Which job of an earlier manifest each job continues. A job that takes another's id needs no row moved: its
 * runs, cursor, controls and idempotency keys are simply still there, also for a host that is behind.
 */

import { groupBy } from '../lists/group-by.ts';
import type { Pause } from '../record/controls.ts';
import type { Outline, OutlinedJob } from '../record/outline.ts';
import { isRare } from '../schedule/cadence.ts';
import { timetableOf } from '../schedule/slots.ts';
import { floorTo, MINUTE } from '../time/duration.ts';

/** A new job that may be an old one under another name, though it continues none. */
export interface UnclearRename {
  arrived: OutlinedJob;
  /** The jobs that it may be. */
  left: OutlinedJob[];
  /** Set when running it could undo a pause, or run a week or a month twice. */
  startsPaused: boolean;
}

export interface Identified {
  outline: Outline;
  unclear: UnclearRename[];
}

/** What the store remembers of jobs, beyond the hosts' last manifests. */
export interface KnownJobs {
  ids: ReadonlySet<string>;
  /** For each declared id that it knows by another: that one. */
  aliases: ReadonlyMap<string, string>;
  /** The ids of the jobs that have a pause of their own in force. */
  paused: ReadonlySet<string>;
}

export const MAY_BE_RENAME = 'it may be a rename';

/** `earlier` has the latest manifest first. */
export function identify(outline: Outline, earlier: Outline[], stored: KnownJobs): Identified {
  const ids = new Map<OutlinedJob, string>();
  const taken = new Set<string>();
  const unmatched = () => outline.jobs.filter((job) => !ids.has(job));
  const leavers = ({ jobs }: Outline) => jobs.filter(({ id }) => !taken.has(id));
  const give = (job: OutlinedJob, ...candidates: (string | undefined)[]) => {
    const id = candidates.find((each) => each !== undefined && !taken.has(each));
    if (id === undefined) return;
    ids.set(job, id);
    taken.add(id);
  };

  const known = earlier.flatMap(({ jobs }) => jobs);
  const byDeclaredId = groupBy(known, ({ declaredId }) => declaredId);
  const sameDeclared = ({ declaredId }: OutlinedJob) =>
    (byDeclaredId.get(declaredId) ?? []).map(({ id }) => id);
  const byStoredId = groupBy(known, ({ id }) => id);
  const withId = () => unmatched().filter(({ keys }) => keys.id !== undefined);

  // An `id` always wins over a name.
  for (const job of withId()) give(job, ...sameDeclared(job));
  for (const job of withId()) {
    const id = stored.aliases.get(job.declaredId) ?? job.declaredId;
    if (byStoredId.has(id) || stored.ids.has(id)) give(job, id);
  }
  // Where a name could mean two jobs, it means the one that made the same request.
  const byName = groupBy(known, ({ name }) => name);
  for (const job of unmatched().filter(({ keys }) => keys.id === undefined)) {
    const namesakes = [...(byName.get(job.name) ?? []), ...(byStoredId.get(job.name) ?? [])];
    give(job, ...namesakes.filter((each) => requestOf(each) === requestOf(job)).map(({ id }) => id));
  }
  for (const job of unmatched()) give(job, ...sameDeclared(job));

  for (const before of earlier) {
    const left = groupBy(leavers(before), requestOf);
    for (const [request, [job, rival]] of groupBy(unmatched(), requestOf)) {
      const [old, otherOld] = left.get(request) ?? [];
      if (job && old && !rival && !otherOld) give(job, old.id);
    }
  }

  const arrivals = unmatched();
  const [last] = earlier;
  const left = last ? leavers(last) : [];
  for (const job of arrivals) {
    // No manifest can declare an id with a tilde.
    for (let count = 1; !ids.has(job); count++) {
      give(job, stored.aliases.get(job.declaredId), job.declaredId, `${job.declaredId}~${count}`);
    }
  }
  const withStoredId = (job: OutlinedJob) => ({ ...job, id: ids.get(job) ?? job.id });
  const pausedBefore = last?.jobs.filter(({ id }) => stored.paused.has(id)) ?? [];
  return {
    outline: { ...outline, jobs: outline.jobs.map(withStoredId) },
    unclear: findUnclear(arrivals.map(withStoredId), left, pausedBefore),
  };
}

/** The pauses with which new jobs start, from the minute in which their slots do. They have no id until they are stored. */
export function startingPauses(unclear: UnclearRename[], now: number): Pause[] {
  const pause = {
    id: 0,
    from: floorTo(now, MINUTE),
    until: null,
    lifted: false,
    by: 'dispatch',
    note: MAY_BE_RENAME,
  };
  return unclear
    .filter(({ startsPaused }) => startsPaused)
    .map(({ arrived }) => ({ ...pause, job: arrived.id }));
}

export function describeUnclear({ arrived, left, startsPaused }: UnclearRename): string {
  const names = left
    .slice(0, 3)
    .map(({ name }) => name)
    .join(' or ');
  const start = startsPaused ? 'starts paused' : 'starts with no runs and no controls';
  return (
    `${arrived.name} is new, and may be ${names} under another name. It ${start}. ` +
    `If it is a rename, give it \`id: ${left.length > 1 ? 'OLD' : left[0]?.declaredId}\`` +
    (startsPaused ? '; if not, resume it.' : '.')
  );
}

function findUnclear(arrivals: OutlinedJob[], left: OutlinedJob[], paused: OutlinedJob[]): UnclearRename[] {
  const byPath = groupBy(left, ({ endpoint }) => endpoint);
  return arrivals.flatMap((arrived): UnclearRename[] => {
    // A paused job's name can stay, while its request goes to a new name.
    const pausedSuspects = paused.filter(
      (job) => job.id !== arrived.id && (left.includes(job) || requestOf(job) === requestOf(arrived)),
    );
    if (pausedSuspects.length > 0) return [{ arrived, left: pausedSuspects, startsPaused: true }];
    const samePath = (byPath.get(arrived.endpoint) ?? []).filter(({ id }) => id !== arrived.id);
    const startsPaused = samePath.some(isRareJob) && isRareJob(arrived);
    return samePath.length > 0 ? [{ arrived, left: samePath, startsPaused }] : [];
  });
}

function isRareJob({ keys }: OutlinedJob): boolean {
  return isRare(timetableOf({ schedule: String(keys.schedule), timezone: 'UTC' }));
}

/** The whole of it: a job for another tenant may differ only in a header. */
function requestOf({ request, hashed }: OutlinedJob): string {
  return `${request} ${hashed.headers} ${hashed.params}`;
}
