import { expect, test } from 'vitest';
import { describeUnclear, identify } from '../../src/plan/renames.ts';

/** Each job is `name:path`, or `name=id:path`. */
function outline(text) {
  const jobs = text.split(' ').map((word) => {
    const [, name, id, request] = /^(\w+)(?:=(\w+))?:(.+)$/.exec(word);
    return {
      name,
      declaredId: id ?? name,
      id: id ?? name,
      keys: { id },
      hashed: {},
      request,
      endpoint: request.split('?')[0],
    };
  });
  return { jobs };
}

test.each([
  ['a clear rename', ['a:x', 'b:x'], 'a'],
  ['two at once', ['a:x c:y', 'b:x d:y'], 'a c'],
  ['one after another', ['a:x', 'b:x', 'c:x'], 'a'],
  ['an edit of the request afterwards', ['a:x', 'b:x', 'b:y'], 'a'],
  ['id added later, with a new request', ['a:x', 'b:x', 'b=a:y'], 'a'],
  ['a second rename that gives the last name as id', ['a:x', 'b:x', 'c=b:y'], 'a'],
  ['id taken away', ['b=a:x', 'b:x'], 'a'],
  ['a new job under the old name', ['a:x', 'b:x', 'a:y b:x'], 'a~1 a'],
  ['an id beside the old name', ['a:x', 'b:x', 'a:y c=b:z'], 'a~1 a'],
  ['a new request beside the old name', ['a:x', 'b:x', 'a:y b:z'], 'a~1 a'],
  ['id taken away beside the old name', ['a:x', 'b=a:x', 'a:y b:x'], 'a~1 a'],
  ['a rollback from there', ['a:x', 'b:x', 'a:y b:x', 'a:x'], 'a'],
  ['two jobs that swap their paths', ['a:x b:y', 'a:y b:x'], 'a b'],
  ['a copy beside the old job', ['a:x', 'a:x b:x'], 'a b'],
  ['another job altogether', ['a:x', 'b:y'], 'b'],
  ['two that leave', ['a:x c:x', 'b:x'], 'b', ['b']],
  ['two that arrive', ['a:x', 'b:x c:x'], 'b c', ['b', 'c']],
  ['another query', ['a:x?1', 'b:x?2'], 'b', ['b']],
])('%s', (_, [first, ...deploys], ids, unclear = []) => {
  let last = { outline: outline(first) };
  for (const each of deploys)
    last = identify(outline(each), [last.outline], { ids: new Set(), aliases: new Map(), paused: new Set() });
  expect(last.outline.jobs.map(({ id }) => id).join(' ')).toBe(ids);
  expect(last.unclear.map(({ arrived }) => arrived.name)).toEqual(unclear);
});

test('a job that comes back under a name that it had gets its id again', () => {
  const { jobs } = identify(outline('b:x'), [outline('z:y')], {
    ids: new Set(),
    aliases: new Map([['b', 'a']]),
    paused: new Set(),
  }).outline;
  expect(jobs[0].id).toBe('a');
});

test.each([
  ['that is stored under an id with a tilde', 'a:y?2 b:x', 'c:y?3 b:x', 'a'],
  ['whose first name another job has taken', 'a:y b:x', 'a:y c:x?2', 'b'],
])('the advice for a job %s names an id that leads to that job', (_, third, fourth, advised) => {
  const nothing = { ids: new Set(), aliases: new Map(), paused: new Set() };
  let last = { outline: outline('a:x') };
  for (const each of ['b:x', third, fourth]) last = identify(outline(each), [last.outline], nothing);
  expect(last.unclear.map(describeUnclear)).toEqual([expect.stringContaining(`\`id: ${advised}\``)]);
});
