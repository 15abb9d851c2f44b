import { expect, test } from 'vitest';
import { expectOne, parseCount, parseLockResult } from '../../src/fence/parse.ts';

test('exactly the numbers are read', () => {
  expect([parseLockResult([[0]]), parseLockResult([[1]]), parseCount([[7]]), expectOne([[1]])]).toEqual([
    0,
    1,
    7,
    undefined,
  ]);
  expect(() => parseLockResult([[2]])).toThrow('0 or 1');
  expect(() => expectOne([[0]])).toThrow('the number 1');
});

const values = ['1', '0', true, false, null, undefined, [1], 1n, -1, 0.5, Number.NaN, 2 ** 53].map(
  (value) => [[value]],
);

test.each([...values, [], [[1], [1]], [[1, 1]], [[]], { affectedRows: 1 }, null].map((rows) => [rows]))(
  'nothing is made of %o',
  (rows) => {
    for (const parse of [parseLockResult, parseCount, expectOne])
      expect(() => parse(rows)).toThrow(/^expected/);
  },
);
