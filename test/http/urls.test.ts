import { once } from 'node:events';
import { createServer } from 'node:https';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { setUp, useApi, useProject } from '../support/fixtures.ts';
import { job, TOKEN } from '../support/project.ts';

test('the credentials and the query of KASI_BASE_URL are sent', async () => {
  const gateway = await useApi((_, response) => response.writeHead(403).end());
  const { project } = await setUp([], {
    KASI_SERVICE_KEY: 'key',
    KASI_BASE_URL: `${gateway.url.replace('//', '//me:pw@')}/kasi/?team=ops`,
  });
  await project.run('calendar sync');
  expect(gateway.requests[0]).toMatchObject({
    url: expect.stringMatching(/^\/kasi\/getRestDeInfo\?team=ops&serviceKey=key&/),
    headers: { authorization: `Basic ${btoa('me:pw')}`, 'user-agent': 'cron-dispatch' },
  });
});

test('an https API is unreachable until its certificate is trusted, and the slot is then called', async () => {
  const project = useProject([job('a', '0 10 * * *', { retries: 0 })]);
  const words = 'req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem';
  await execa('openssl', words.split(' '), { cwd: project.dir });
  const names = [];
  const server = createServer(
    { key: project.read('key.pem'), cert: project.read('cert.pem') },
    ({ socket }, response) => response.end(String(names.push(socket.servername))),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  project.setEnv({ DEV_CRON_BASE_URL: `https://localhost:${server.address().port}`, DEV_CRON_TOKEN: TOKEN });
  expect(await project.tick('10:00:01')).toEqual(['a FAIL unreachable']);
  expect((await project.run('doctor')).stdout).toMatch(/FAIL.*no connection to https:.*self.signed/);
  expect(await project.tick('10:01:01', { env: { NODE_EXTRA_CA_CERTS: 'cert.pem' } })).toEqual(['a PASS ok']);
  expect(names).toEqual(['localhost']);
});
