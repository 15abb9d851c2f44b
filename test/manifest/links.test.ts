import { chmodSync, mkdirSync, renameSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { areOfTwoReleases, besideFile } from '../../src/env/links.ts';
import { setUp, useProject } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

function folders(...names) {
  const { path } = useProject();
  for (const name of names) mkdirSync(path(name), { recursive: true });
  return path;
}

test('the runtime directory may be a link, to a private one', async () => {
  const { api, project } = await setUp([job('a')]);
  symlinkSync('kept', project.path('.runtime'));
  expect((await project.run('--once')).stderr).toContain('a symlink to nothing');
  mkdirSync(project.path('kept'));
  chmodSync(project.path('kept'), 0o755);
  expect((await project.run('--once')).stderr).toContain('chmod 700');
  chmodSync(project.path('kept'), 0o700);
  expect([await project.tick('10:00:01'), api.jobs()]).toEqual([['a PASS ok'], ['a']]);
  renameSync(project.path('kept'), project.path('moved'));
  expect(await project.json('history --runtime-dir moved')).toHaveLength(1);
});

test('from behind a link, `..` is read in the way that leads somewhere', () => {
  const path = folders('app/releases/1', 'app/shared');
  symlinkSync('releases/1', path('app/current'));
  for (const typed of ['../shared/runtime', '../../shared/runtime'])
    expect(besideFile(path('app/current/dispatch.yaml'), typed)).toBe(path('app/shared/runtime'));
});

test('releases are told from projects that only lie side by side', () => {
  const path = folders('app/releases/1', 'app/releases/2', 'web/v1/cron', 'web/v2/cron', 'shop', 'blog');
  symlinkSync('v2', path('web/current'));
  const pairs = [
    ['app/releases/1', 'app/releases/2'],
    ['web/v1/cron', 'web/current/cron'],
    ['shop', 'blog'],
    ['app/releases/1', 'web/v2'],
  ];
  expect(pairs.map((pair) => areOfTwoReleases(...pair.map((each) => path(`${each}/dispatch.yaml`))))).toEqual(
    [true, true, false, false],
  );
});
