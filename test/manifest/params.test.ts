import { expect, test } from 'vitest';
import { inspect } from '../../src/manifest/settings.ts';
import { useProject } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

function paramsOf(prefix, count, value) {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}${index}`, value]));
}

function problemsOf(defaults, own) {
  const project = useProject({ defaults: { params: defaults }, jobs: [job('a', '1m', { params: own })] });
  const { problems } = inspect({ manifest: project.path('dispatch.yaml') }, 'preview', {});
  return problems.map(({ message }) => message);
}

test.each([
  [5, 'x'.repeat(500), 'at most 4000 bytes'],
  [17, 'x', 'at most 32 parameters'],
])("%i default parameters and as many of a job's own are refused only together", (count, value, limit) => {
  const shared = paramsOf('shared', count, value);
  expect(problemsOf(shared, shared)).toEqual([]);
  expect(problemsOf(shared, paramsOf('own', count, value))).toEqual([
    expect.stringMatching(`^jobs.0..params: a: .*${limit}.*\`defaults\``),
  ]);
});
