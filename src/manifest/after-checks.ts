/** `after` must name jobs that can have passed before this job is called. */
import { didYouMean } from '../errors/nearest.ts';
import { quote } from '../errors/quote.ts';
import type { Job } from './manifest.ts';
import type { Issue } from './values.ts';

/** Looking for the nearest name compares it with every name. */
const MAX_HINTS = 20;

/** The planner follows a chain by recursion, and Node's stack holds a little over twice as many jobs. */
const MAX_CHAIN = 500;

export function* checkAfter(jobs: Job[]): Generator<Issue> {
  if (jobs.every(({ after }) => after.length === 0)) return;
  const indexes = new Map(jobs.map(({ name }, index) => [name, index]));
  const pathOf = (name: string) => ['jobs', indexes.get(name) ?? 0, 'after'];
  const { circle, lengths } = followChains(jobs, indexes);
  if (circle[0]) {
    const message = `expected no circle, found ${circle.slice(0, 10).join(' after ')}${circle.length > 10 ? ' …' : ''}`;
    yield { path: pathOf(circle[0]), message };
  }
  const [tooDeep] = [...lengths].find(([, length]) => length > MAX_CHAIN) ?? [];
  if (tooDeep) {
    const message = `expected a chain of at most ${MAX_CHAIN} jobs, found a longer one at ${tooDeep}`;
    yield { path: pathOf(tooDeep), message };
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

interface Chains {
  /** The names along one circle, with the first again at the end. Empty when there is none. */
  circle: string[];
  /** By name: how many jobs the longest chain has that ends at a job. */
  lengths: Map<string, number>;
}

function followChains(jobs: Job[], indexes: Map<string, number>): Chains {
  const afterOf = (name: string) => jobs[indexes.get(name) ?? -1]?.after ?? [];
  const lengths = new Map<string, number>();
  for (const job of jobs) {
    // A loop and not recursion, since a chain can be as long as the manifest.
    const path = [job.name];
    const onPath = new Set([job.name]);
    for (let name = path.at(-1); name !== undefined; name = path.at(-1)) {
      const next = afterOf(name).find((each) => !lengths.has(each));
      if (next === undefined) {
        lengths.set(name, 1 + Math.max(0, ...afterOf(name).map((each) => lengths.get(each) ?? 0)));
        path.pop();
      } else if (onPath.has(next)) {
        return { circle: [...path.slice(path.indexOf(next)), next], lengths };
      } else {
        onPath.add(next);
        path.push(next);
      }
    }
  }
  return { circle: [], lengths };
}
