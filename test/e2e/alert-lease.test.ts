import { expect, test } from 'vitest';
import { setUp, stall, useApi } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

test('an alert that one tick is sending is left to it, and is sent again if that tick dies', async () => {
  const receiver = await useApi();
  const { api, project } = await setUp([job('a', '0 10 * * *')], {
    DISPATCH_ALERT_URL: `${receiver.url}/hook`,
  });
  api.handle = (_, response) => response.writeHead(500).end();
  const message = stall(receiver, 'hook');
  const sender = project.start([], { at: '10:00:01' });
  await message.reached();
  // Stopped, it cannot time out and give the alert back, however long the next tick takes.
  sender.kill('SIGSTOP');
  message.release();

  expect([await project.tick('10:00:05'), receiver.requests.length]).toEqual([[], 1]);
  sender.kill('SIGKILL');
  await sender;
  for (const at of ['10:02:01', '10:03:01']) await project.tick(at);
  expect(receiver.requests).toHaveLength(2);
});
