/** `after` must name jobs that can have passed before this job is called. */
import { didYouMean } from '../errors/nearest.ts';
import { quote } from '../errors/quote.ts';
import type { Job } from './manifest.ts';
import type { Issue } from './values.ts';

/** Looking for the nearest name compares it with every name. */
const MAX_HINTS = 20;

export function* checkAfter(jobs: Job[]): Generator<Issue> {
  if (jobs.every(({ after }) => after.length === 0)) return;
  const indexes = new Map(jobs.map(({ name }, index) => [name, index]));
  const circle = findCircle(jobs, indexes);
  if (circle[0]) {
    const message = `expected no circle, found ${circle.slice(0, 10).join(' after ')}${circle.length > 10 ? ' …' : ''}`;
    yield { path: ['jobs', indexes.get(circle[0]) ?? 0, 'after'], message };
  }
  let hints = MAX_HINTS;
  for (const [index, { after, lane, name: own }] of jobs.entries()) {
    for (const name of after) {
      const path = ['jobs', index, 'after'];
      const other = indexes.get(name);
      if (other === undefined) {
        const hint = hints-- > 0 ? didYouMean(name, [...indexes.keys()]) : '';
        yield { path, message: `expected the name of a job, found ${quote(name)}.${hint}` };
      } else if (other > index && jobs[other]?.lane === lane && !circle.includes(name)) {
        yield {
          path,
          message: `${name} comes later in lane ${lane}, whose jobs are called in order; put it before ${own}`,
        };
      }
    }
  }
}

/** The names along one circle, with the first again at the end. Empty when there is none. */
function findCircle(jobs: Job[], indexes: Map<string, number>): string[] {
  const afterOf = (name: string) => jobs[indexes.get(name) ?? -1]?.after ?? [];
  const cleared = new Set<string>();
  for (const job of jobs) {
    // A loop and not recursion, since a chain can be as long as the manifest.
    const path = [job.name];
    const onPath = new Set([job.name]);
    for (let name = path.at(-1); name !== undefined; name = path.at(-1)) {
      const next = afterOf(name).find((each) => !cleared.has(each));
      if (next === undefined) {
        cleared.add(name);
        path.pop();
      } else if (onPath.has(next)) {
        return [...path.slice(path.indexOf(next)), next];
      } else {
        onPath.add(next);
        path.push(next);
      }
    }
  }
  return [];
}
