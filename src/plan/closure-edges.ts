/** When the slots of a job can turn from open to closed, or back. A span of slots must end there. */
import { edgesOfHours } from '../calendar/hours.ts';
import { type Job, upstreamOf } from '../manifest/manifest.ts';
import { firstSlotOf } from '../record/span.ts';
import { endOfDay, startOfDay } from '../time/zone.ts';
import { firstDueAfter, lastDueBy } from './due.ts';
import type { Rules } from './rules.ts';
import type { Situation } from './situation.ts';

/** The edges of a chain are found once, and not again for each of its jobs. */
const found = new WeakMap<Rules, Map<string, number>>();

/** By today's rules: the job's midnight, an end of its hours, or an edge of a job that it waits for. */
export function nextClosureEdge(job: Job, instant: number, rules: Rules): number {
  const edges = [
    endOfDay(instant, job.timezone),
    ...edgesOfHours(job.hours, instant, job.timezone),
    ...upstreamOf(rules.settings, job).flatMap((other) => [
      // The other job's closed slots count only from this job's midnight on.
      firstDueFrom(other, startOfDay(instant, job.timezone), rules),
      firstDuePastEdge(other, instant, rules),
    ]),
  ];
  return Math.min(...edges.filter((edge) => edge > instant));
}

/** The runs that a job waits for may have been made under earlier rules, and so have edges of their own. */
export function edgesOfAwaitedRuns({ job, rules, upstream }: Situation): number[] {
  return upstreamOf(rules.settings, job).flatMap((other) => {
    const runs = upstream?.get(other.id)?.runs.toSorted((a, b) => a.slot.due - b.slot.due) ?? [];
    const turns = runs.filter((run, index) => run.isWanted !== runs[index - 1]?.isWanted);
    const last = runs.at(-1);
    const firstWithoutRun = last ? [firstDueFrom(other, last.slot.due + 1, rules)] : [];
    return [...turns.map((run) => firstSlotOf(run).due), ...firstWithoutRun];
  });
}

/** When the job's first slot is due that may be open or closed unlike its latest slot at an instant. */
function firstDuePastEdge(job: Job, instant: number, rules: Rules): number {
  const latest = lastDueBy(job, instant, rules);
  if (!latest) return firstDueFrom(job, instant, rules);
  const known = found.get(rules) ?? new Map<string, number>();
  found.set(rules, known);
  const key = `${job.id} ${latest.due}`;
  const due = known.get(key) ?? firstDueFrom(job, nextClosureEdge(job, latest.due, rules), rules);
  known.set(key, due);
  return due;
}

function firstDueFrom(job: Job, instant: number, rules: Rules): number {
  return firstDueAfter(job, instant - 1, rules)?.due ?? Infinity;
}
