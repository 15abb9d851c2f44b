/** The short form of `npm run chaos -- model-sqlite model-mysql`. */
import { expect, test } from 'vitest';
import { runModel } from './model.ts';

/** The last column is what must come up in the stories, or they prove little. */
test.each([
  [
    'sqlite',
    1500,
    ['interrupted', 'misfire', 'paused', 'merged', 'upstream', 'abandoned', 'backfill', 'receipt'],
  ],
  ['mysql', 300, ['interrupted', 'misfire', 'receipt']],
])(
  'on %s, all eight promises hold through %i faults',
  { timeout: 600_000 },
  async (engine, faults, expected) => {
    const { failures, seen } = await runModel(engine, faults, [1]);
    expect(failures).toEqual([]);
    expect(seen).toEqual(expect.arrayContaining(expected));
  },
);
