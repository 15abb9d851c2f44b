/**
 * Which job of an earlier manifest each job continues. A job that takes another's id needs no row moved: its
 * claims, cursor, controls, history and idempotency keys are simply still there, also for a host that is behind.
 */
import type { Outline, OutlinedJob } from '../record/outline.ts';

/** A job that arrived as others left that call the same path, and that took over from none of them. */
export interface UnclearRename {
  arrived: OutlinedJob;
  left: OutlinedJob[];
}

export interface Identified {
  outline: Outline;
  unclear: UnclearRename[];
}

/** `earlier` has the latest first. `formerNames` has the id that each name known to the store last stood for. */
export function identify(
  outline: Outline,
  earlier: Outline[],
  formerNames: ReadonlyMap<string, string>,
): Identified {
  const ids = new Map<OutlinedJob, string>();
  const taken = new Set<string>();
  const arrivals = () => outline.jobs.filter((job) => !ids.has(job));
  const leavers = ({ jobs }: Outline) => jobs.filter(({ id }) => !taken.has(id));
  const give = (job: OutlinedJob, candidates: (string | undefined)[]) => {
    const id = candidates.find((each) => each !== undefined && !taken.has(each));
    if (id === undefined) return;
    ids.set(job, id);
    taken.add(id);
  };

  const known = earlier.flatMap(({ jobs }) => jobs);
  const [declared, stored] = [groupBy(known, 'declaredId'), groupBy(known, 'id')];
  const namesakes = ({ declaredId }: OutlinedJob) =>
    [declared, stored].flatMap((by) => by.get(declaredId) ?? []);
  // Where two jobs could claim one id, it goes to the one that still makes the same request.
  for (const job of arrivals())
    give(
      job,
      namesakes(job).map(({ id, request }) => (request === job.request ? id : undefined)),
    );
  for (const job of arrivals())
    give(
      job,
      namesakes(job).map(({ id }) => id),
    );
  // An `id` that names a job of the store is meant as it is written, whatever has come in between.
  for (const job of arrivals()) if (job.declaredId !== job.name) give(job, [formerNames.get(job.declaredId)]);

  for (const before of earlier) {
    const left = groupBy(leavers(before), 'request');
    for (const [request, [job, rival]] of groupBy(arrivals(), 'request')) {
      const [old, other] = left.get(request) ?? [];
      if (job && old && !rival && !other) give(job, [old.id]);
    }
  }

  const left = groupBy(earlier[0] ? leavers(earlier[0]) : [], 'endpoint');
  const unclear = arrivals().map((arrived) => ({ arrived, left: left.get(arrived.endpoint) ?? [] }));
  for (const job of arrivals()) {
    // No manifest can declare an id with a tilde.
    for (let count = 1; !ids.has(job); count++)
      give(job, [formerNames.get(job.declaredId), job.declaredId, `${job.declaredId}~${count}`]);
  }
  return {
    outline: { ...outline, jobs: outline.jobs.map((job) => ({ ...job, id: ids.get(job) ?? job.id })) },
    unclear: unclear.filter((each) => each.left.length > 0),
  };
}

export function describeUnclear({ arrived, left }: UnclearRename): string {
  const names = left
    .slice(0, 3)
    .map(({ name }) => name)
    .join(' and ');
  return (
    `${arrived.name} arrives as ${names} ${left.length > 1 ? 'leave' : 'leaves'} the same path, and starts with no ` +
    `claims and no controls. If that is a rename, give it \`id: ${left.length > 1 ? 'OLD' : left[0]?.id}\`.`
  );
}

function groupBy(jobs: OutlinedJob[], key: 'id' | 'declaredId' | 'request' | 'endpoint') {
  const groups = new Map<string, OutlinedJob[]>();
  for (const job of jobs) {
    if (!groups.get(job[key])?.push(job)) groups.set(job[key], [job]);
  }
  return groups;
}
