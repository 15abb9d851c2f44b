import { expect, test } from 'vitest';
import { sendHeartbeat } from '../../src/alerts/heartbeat.ts';
import { useApi } from '../support/fixtures.ts';

test.each(['not found', 'rate limited'])("Healthchecks' OK (%s) is no delivery", async (word) => {
  const monitor = await useApi((_, response) => response.end(`OK (${word})`));
  await expect(sendHeartbeat(`${monitor.url}/uuid`, 'passed')).rejects.toThrow(word);
});

test.each(['', '?status=up&msg=OK&ping='])(
  'Uptime Kuma is told of a failure in the query: %j',
  async (query) => {
    const monitor = await useApi();
    for (const tick of ['passed', 'failed']) await sendHeartbeat(`${monitor.url}/api/push/Ab1${query}`, tick);
    expect(monitor.requests.map(({ url }) => url)).toEqual([
      `/api/push/Ab1${query}`,
      expect.stringMatching(/^\/api\/push\/Ab1\?status=down&msg=The\+tick\+failed/),
    ]);
  },
);
