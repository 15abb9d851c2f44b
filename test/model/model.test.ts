/** The short form of `npm run chaos -- model-sqlite model-mysql model-postgres model-breaks`. */
import { expect, test } from 'vitest';
import { BREAKS, brokenSource } from './breaks.ts';
import { runModel } from './model.ts';

const STATES = ['pending', 'passed', 'failed', 'unknown', 'missed', 'skipped'];
const REASONS = [
  'interrupted',
  'misfire',
  'paused',
  'merged',
  'superseded',
  'upstream',
  'restored',
  'off-hours',
];

const CALM = { weathers: ['calm'], firstSeed: 45, seeds: 9 };
const STORMY = { weathers: ['stormy'], firstSeed: 42, seeds: 1 };
const IN_CALM = [...STATES, ...REASONS, 'manual', 'backfill', 'receipt'];
const IN_STORM = ['passed', 'missed', 'killed with a lock', 'query failed', 'commit reply lost', 'refused'];

/** `expected` is what must come up in the stories, or they prove little. The seeds are chosen to have it soon. */
test.each([
  { engine: 'sqlite', ...CALM, expected: IN_CALM },
  { engine: 'mysql', ...STORMY, expected: IN_STORM },
  { engine: 'postgres', ...STORMY, expected: IN_STORM },
])('on $engine, the guarantees hold through $weathers stories', { timeout: 600_000 }, async (order) => {
  const { findings, seen, faults } = await runModel(order);
  expect(findings).toEqual([]);
  expect([...seen, ...Object.keys(faults)]).toEqual(expect.arrayContaining(order.expected));
});

test('each deliberate break still has its place in the source, and the oracle catches one', async () => {
  expect(() => Object.keys(BREAKS).map(brokenSource)).not.toThrow();
  const deliberateBreak = 'an edit runs a day twice';
  const { findings } = await runModel({ engine: 'sqlite', ...CALM, deliberateBreak });
  expect(findings).toContainEqual(expect.stringMatching(/has two wanted slots/));
});
