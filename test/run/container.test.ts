/**
 * The image and the Kubernetes example, without a container engine: the Dockerfile's files and the pod's volumes in a
 * root that is read-only, and its command as process 1, under a user id that has no account.
 */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { execa } from 'execa';
import { request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { packages } from '../../package-lock.json';
import { shellCommand } from '../../src/errors/quote.ts';
import { useApi, useDatabase, useProject } from '../support/fixtures.ts';
import { API_TOKEN, ROOT, TOKEN } from '../support/project.ts';

const dockerfile = readFileSync(`${ROOT}ops/Dockerfile`, 'utf8');
const instruction = (name) => new RegExp(`^${name} (.*)`, 'm').exec(dockerfile)[1];
const [configMap, deployment] = parseAllDocuments(
  readFileSync(`${ROOT}ops/container/kubernetes.yaml`, 'utf8'),
).map((document) => document.toJS());
const sidecar = deployment.spec.template.spec.containers.find(({ name }) => name === 'dispatch');
const PRUNED = Object.keys(packages).filter((path) => path && !packages[path].dev);
const POD_IP = '10.1.2.3';

/** What the base image has of all that dispatch and the probe use, and then what the Dockerfile copies. */
const IMAGE = [
  ...['/lib', '/lib64', '/dev', '/bin/sh', '/bin/flock', '/bin/find', '/bin/grep'].map((path) => [
    path,
    path,
  ]),
  [process.execPath, '/usr/local/bin/node'],
  // Some builds of Node have their shared libraries beside them.
  [resolve(process.execPath, '../../lib'), '/usr/local/lib'],
  ...[...dockerfile.matchAll(/^COPY --from=build \/src\/(\S+) (\S+)/gm)].flatMap(([, from, to]) =>
    (from === 'node_modules' ? PRUNED.map((path) => path.slice(from.length)) : ['']).map((rest) => [
      ROOT + from + rest,
      to + rest,
    ]),
  ),
];

const MOUNT = `set -e
put() {
  [ -e "$1" ] || return 0
  if [ -d "$1" ]; then mkdir -p "root$2"; else mkdir -p "root\${2%/*}" && : >"root$2"; fi
  mount --rbind "$1" "root$2"
  [ "$3" = rw ] || mount -o remount,bind,ro "root$2"
}
mkdir -p root && mount -t tmpfs tmpfs root && mkdir root/proc`;

function podOf(api, storeUrl) {
  const project = useProject();
  const files = {
    'manifest/dispatch.yaml': configMap.data['dispatch.yaml'],
    'secrets/cron-token': TOKEN,
    'secrets/api-token': API_TOKEN,
    'secrets/store-url': `${storeUrl}\n`,
    'runtime/.keep': '',
  };
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(project.path(name)), { recursive: true });
    writeFileSync(project.path(name), content, { mode: 0o444 });
  }
  const mounts = [
    ...IMAGE.map(([from, to]) => [from, to, from === '/dev' ? 'rw' : 'ro']),
    ...sidecar.volumeMounts.map(({ name, mountPath, readOnly }) => [name, mountPath, readOnly ? 'ro' : 'rw']),
  ];
  const env = {
    ...Object.fromEntries([
      instruction('ENV').split('='),
      ...sidecar.env.map(({ name, value }) => [name, value]),
    ]),
    CRON_BASE_URL: api.url,
  };
  const script = [
    MOUNT,
    ...mounts.map((mount) => shellCommand(['put', ...mount])),
    'mount -o remount,bind,ro root',
    `exec unshare --map-user=${Number.parseInt(instruction('USER'), 10)} --pid --kill-child --mount-proc --root=root "$@"`,
  ].join('\n');
  return (words) => {
    const child = execa('unshare', ['--mount', '--map-root-user', 'sh', '-c', script, 'sh', ...words], {
      ...{ cwd: project.dir, stdin: 'ignore', reject: false, extendEnv: false },
      env: { PATH: '/usr/local/bin:/usr/bin:/bin', ...env },
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    return child;
  };
}

const database = useDatabase();

test('two replicas run a slot once, pass their probe, are scraped, and stop on SIGTERM as process 1', async () => {
  const [api, storeUrl] = [await useApi(), await database.create()];
  const args = sidecar.args.map((word) => word.replace('$(POD_IP)', POD_IP));
  const probe = sidecar.livenessProbe.exec.command;
  const pods = [podOf(api, storeUrl), podOf(api, storeUrl)];
  expect((await pods[0](probe)).exitCode).toBe(1);
  // In a rollout the sidecar starts before its API listens.
  api.stop();
  const replicas = pods.map((exec) => {
    const child = exec([...JSON.parse(instruction('ENTRYPOINT')), ...args, '--port', '0']);
    const replica = { exec, child, log: '' };
    child.stderr.on('data', (chunk) => (replica.log += chunk));
    return replica;
  });

  for (const replica of replicas) await expect.poll(() => replica.log).toMatch(/Waiting up to|Serving on/);
  await api.restart();

  for (const replica of replicas) {
    await expect.poll(() => replica.log).toContain('Serving on');
    const headers = { host: `${POD_IP}:8787`, authorization: `Bearer ${API_TOKEN}` };
    expect(
      (await request(`${/(?<=Serving on )http:\S+\d/.exec(replica.log)}/metrics`, { headers })).statusCode,
    ).toBe(200);
    expect((await replica.exec(probe)).exitCode).toBe(0);
  }
  await expect.poll(api.jobs).toContain('heartbeat');
  expect((await pods[0](['dispatch', 'history', '--json'])).stdout).not.toContain('unreachable');
  expect(await pods[0](['dispatch', 'pause', 'heartbeat'])).toMatchObject({ exitCode: 0, stderr: '' });
  expect((await pods[1](['dispatch', 'doctor'])).stdout).toMatch(/^(?!.*FAIL).*OK +run /s);

  for (const { child } of replicas) {
    const pid = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8').trim();
    expect(readFileSync(`/proc/${pid}/status`, 'utf8')).toMatch(/^NSpid:.*\s1$/m);
    process.kill(Number(pid), 'SIGTERM');
    expect((await child).exitCode).toBe(0);
  }
  const keys = api.requests.map(({ headers }) => headers['idempotency-key']);
  expect(keys).toEqual([...new Set(keys)]);
  expect(api.requests[0].headers['x-cron-token']).toBe(TOKEN);
});
