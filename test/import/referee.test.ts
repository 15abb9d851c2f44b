/** The short form of `npm run chaos -- import`. */
import { expect, test } from 'vitest';
import { referee } from './referee/referee.ts';

test('an imported job sends what curl or wget sent, or a warning names the difference', async () => {
  const { silent, leaked, same, refused } = await referee(100, 3);
  expect({ silent, leaked }).toEqual({ silent: [], leaked: [] });
  // Refusing every line, or differing on every one, would pass the above.
  expect(same).toBeGreaterThan(50);
  expect(refused).toBeLessThan(15);
});

test('without the warnings, the referee objects', async () => {
  expect((await referee(20, 3, () => [])).silent).not.toEqual([]);
});
