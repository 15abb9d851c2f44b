import { expect, test } from 'vitest';
import { fetchYear } from '../../src/calendar/kasi.ts';

test.each([
  [401, 'Unauthorized', /refused the key; check KASI_SERVICE_KEY/],
  [403, 'Forbidden', /refused the key; check KASI_SERVICE_KEY/],
  [429, 'API token quota exceeded', /daily quota/],
  [200, 'API token quota exceeded', /daily quota/],
  [429, 'API rate limit exceeded', /try again later/],
  [404, 'API not found', /check KASI_BASE_URL/],
  [500, 'Unexpected errors', /HTTP 500 without a list of days/],
])("the gateway's plain %i %s is explained", async (status, body, advice) => {
  const kasi = { key: 'key', baseUrl: 'http://127.0.0.1', get: async () => ({ status, body }) };
  await expect(fetchYear(kasi, 2027)).rejects.toThrow(advice);
});
