import { expect, test } from 'vitest';
import { labelled } from '../../src/alerts/message.ts';

test('no text in an alert can break its line or turn it round', () => {
  expect(labelled({ name: 'm', environment: 'production' }, 'a\u202eb\u2028c\u2066d\ne')).toBe(
    '[m, production] a\\u202eb\\u2028c\\u2066d e',
  );
});
