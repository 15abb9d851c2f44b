import { expect, test } from 'vitest';
import { evaluateReply } from '../../src/call/reply.ts';

test.each([
  ['7', 7000],
  ['0', 0],
  ['9'.repeat(400), 2 ** 31 * 1000],
  ['Tue, 10 Mar 2026 01:02:00 GMT', 120_000],
  ['Tuesday, 10-Mar-26 01:02:00 GMT', 120_000],
  ['Tue, 10 Mar 2026 10:02:00 +0900', 120_000],
  ['Tue Mar 10 01:02:00 2026', 120_000],
  ['Tue, 10 Mar 2026 00:00:00 GMT', 0],
  ['-1', undefined],
  ['in 2030', undefined],
  [undefined, undefined],
])('Retry-After: %s', (header, wait) => {
  const reply = { status: 429, headers: { 'retry-after': header }, body: '' };
  const result = evaluateReply({ expect: {} }, reply, Date.UTC(2026, 2, 10, 1));
  expect([result.reason, result.retryAfter]).toEqual(['http-status', wait]);
});
