/** The short form of `npm run chaos -- model-sqlite model-mysql model-breaks`. */
import { expect, test } from 'vitest';
import { BREAKS, brokenSource } from './breaks.ts';
import { runModel } from './model.ts';

/** The last column is what must come up in the stories, or they prove little. */
test.each([
  [
    'sqlite',
    700,
    ['interrupted', 'misfire', 'paused', 'merged', 'upstream', 'abandoned', 'backfill', 'receipt'],
  ],
  ['mysql', 120, ['interrupted', 'misfire', 'receipt']],
])(
  'on %s, all eight promises hold through %i faults',
  { timeout: 600_000 },
  async (engine, faults, expected) => {
    const { failures, seen } = await runModel(engine, faults, [1]);
    expect(failures).toEqual([]);
    expect(seen).toEqual(expect.arrayContaining(expected));
  },
);

test('each deliberate break still has its place in the source, and the oracle catches one', async () => {
  expect(() => Object.keys(BREAKS).map(brokenSource)).not.toThrow();
  const { failures } = await runModel('sqlite', 500, [1], 'the request leaves before its claim commits');
  expect(failures[0].findings).toContainEqual(
    expect.stringMatching(/^5: a call left without a committed claim/),
  );
});
