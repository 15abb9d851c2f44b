import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { API_TOKEN, job, serve } from '../support/project.ts';

const READ_TOKEN = 'read-token-0123456789abcdef0123456789abcdef';

test('the read token opens every GET route and no other, and the API token can acknowledge', async () => {
  const { api, project } = await setUp([job('a')], {
    DISPATCH_API_TOKEN: API_TOKEN,
    DISPATCH_READ_TOKEN: READ_TOKEN,
  });
  api.handle = (_, response) => response.writeHead(500).end();
  await project.tick('10:00:01');
  const { url, call, get } = await serve(project, { at: '10:00:30' });

  const { paths } = await get('/api/openapi.json');
  for (const [path, methods] of Object.entries(paths)) {
    for (const method of Object.keys(methods)) {
      const headers = { authorization: `Bearer ${READ_TOKEN}` };
      const { status } = await fetch(url + path.replace(/\{\w+\}/, 'a'), {
        method: method.toUpperCase(),
        headers,
      });
      expect([401, 403].includes(status), `${method} ${path}`).toBe(method !== 'get');
    }
  }
  expect([
    api.requests.length,
    (await get('/api/audit')).entries,
    (await get('/api/status')).healthy,
  ]).toMatchObject([1, [], false]);

  const ack = () => call('POST', '/api/scheduler/jobs/a/ack', { note: `known ${READ_TOKEN}` });
  expect([(await ack()).body, (await ack()).body]).toMatchObject([
    { change: { action: 'ack', source: 'api', after: { note: 'known [redacted]' } } },
    { change: null },
  ]);
  expect(await get('/metrics')).toContain('dispatch_job_failing{manifest="dispatch",job_name="a"} 0');
});
