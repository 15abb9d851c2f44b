/** Behind a real nginx, with its defaults. */
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../ops/demo/database.ts';
import { whyUnreachable } from '../../src/call/listening.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { job, ROOT } from '../support/project.ts';

async function useNginx(project, api) {
  const url = `http://127.0.0.1:${await freePort()}`;
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${name};`,
  );
  // Two servers are as many as `localhost` gives where it has two addresses.
  const server = `server 127.0.0.1:${api.port} max_fails=0;`;
  project.write(
    'nginx.conf',
    `daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log off; ${folders.join(' ')}
      upstream api { ${server} ${server} }
      server { listen ${new URL(url).host}; location / { proxy_pass http://api; } }
    }`,
  );
  const nginx = execa('nginx', ['-p', project.dir, '-c', 'nginx.conf', '-e', 'stderr'], {
    env: { PATH: `${process.env.PATH}:/usr/sbin:${ROOT}.cache/nginx/usr/sbin` },
  });
  onTestFinished(() => void nginx.kill('SIGKILL'));
  await Promise.race([nginx, expect.poll(() => whyUnreachable([url])).toBeUndefined()]);
  return url;
}

test('nginx sends a GET twice and a POST once, and doctor fails until each GET is cured', async () => {
  const others = [job('post', '1m', { method: 'POST' }), job('safe', '1m', { idempotent: true, retries: 0 })];
  const { api, project } = await setUpInProcess([job('get'), ...others]);
  project.setEnv({ DEV_CRON_BASE_URL: await useNginx(project, api) });
  api.handle = (_, response) => response.destroy();
  await project.tick('10:00:01');
  expect(api.jobs()).toEqual(['get', 'get', 'post', 'safe', 'safe']);

  const diagnosis = async () => (await project.json('doctor')).find(({ check }) => check === 'proxy');
  expect(await diagnosis()).toMatchObject({
    status: 'fail',
    message: expect.stringMatching(/nginx.*: get$/),
    fix: expect.stringContaining('method: POST'),
  });
  project.setManifest(others);
  expect(await diagnosis()).toMatchObject({ status: 'ok' });
});
