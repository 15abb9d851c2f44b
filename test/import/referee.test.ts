/** The short form of `npm run chaos -- import`. */
import { expect, test } from 'vitest';
import { kindOf, referee } from './referee/referee.ts';

test('an imported job sends what curl or wget sent, or a warning names the difference', async () => {
  const { silent, leaked, same, named, refused } = await referee(100, 3);
  expect({ silent, leaked }).toEqual({ silent: [], leaked: [] });
  // Refusing every line, or differing on every one, would pass the above.
  expect(same).toBeGreaterThan(50);
  expect(refused).toBeLessThan(15);
  // So would a referee that sees no difference.
  expect(named).toBeGreaterThan(0);
});

test('the referee objects to a difference that no warning is about', () => {
  const warnings = [[], ['it follows redirects'], ['its body is sent differently']];
  expect(warnings.map((said) => kindOf(['body'], said))).toEqual(['silent', 'silent', 'named']);
});
