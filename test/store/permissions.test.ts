import { chmodSync, existsSync, mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

test('a store that was read-only for a while works again as soon as it is not', async () => {
  const { project } = await setUp([job('a')]);
  // In a user namespace of its own, root too is bound by a file's mode.
  const under = ['unshare', '--user'];
  await project.tick('10:00:01', { under });
  chmodSync(project.path('.runtime/dispatch.db'), 0o400);
  expect((await project.run('--once', { at: '10:01:01', under })).stderr).toContain('mode 600');
  chmodSync(project.path('.runtime/dispatch.db'), 0o600);
  expect(await project.tick('10:01:30', { under })).toEqual(['a PASS ok']);
});

test("root does not make the first runtime directory in a user's folder, unless it insists", async () => {
  const { api, project } = await setUp([job('a')]);
  const under = ['fakeroot', 'sh', '-c', 'chown 4321 . dispatch.env dispatch.yaml && "$@"', 'sh'];
  for (const words of ['--job a --force', 'pause a', '--runtime-dir var/run --once']) {
    expect(await project.run(words, { under })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("sudo -u '#4321'"),
    });
  }
  expect([existsSync(project.path('.runtime')), existsSync(project.path('var')), api.jobs()]).toEqual([
    false,
    false,
    [],
  ]);
  mkdirSync(project.path('.runtime'));
  expect(await project.tick('10:00:01', { under })).toEqual(['a PASS ok']);
});
