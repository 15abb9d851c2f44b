import { cpSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cronTick } from '../support/cron-line.ts';
import { job } from '../support/project.ts';
import { useWatched } from '../support/watched.ts';

const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

test('a rename that is not clear is alerted once, with the id to add', async () => {
  const { tick, edit, status } = await useWatched([job('purge', '0 0 1 1 *', { path: '/purge?days=30' })]);
  await tick('10:01:01');
  edit([job('cleanUp', '0 0 1 1 *', { path: '/purge?days=60' })]);
  expect(await tick('10:02:01')).toEqual([
    expect.stringMatching(/cleanUp is new, and may be purge.*`id: purge`/),
  ]);
  expect([await tick('10:03:01'), codesOf(await status())]).toEqual([[], ['paused', 'rename-unclear']]);
  expect([await tick('23:00:01'), codesOf(await status())]).toEqual([[], ['paused']]);
});

test('a store that has gone back in time says so, even if it has lost only a pause', async () => {
  const { tick, project, status } = await useWatched([job('a', '0 0 1 1 *')]);
  await tick('10:01:01');
  await project.run('store backup saved.db');
  await project.run('pause', { at: '10:01:30' });
  cpSync(project.path('saved.db'), project.path('.runtime/dispatch.db'));
  expect(await tick('10:02:01')).toEqual([expect.stringContaining('The store has gone back in time')]);
  expect([await tick('10:03:01'), codesOf(await status())]).toEqual([[], ['store-went-back']]);
  expect(project.log()).toMatchObject([{ event: 'warning' }]);
});

test('without an installed line, a new store is used and alerted', async () => {
  const { tick, project } = await useWatched([job('a', '0 0 1 1 *')]);
  await tick('10:01:01');
  rmSync(project.path('.runtime/dispatch.db'));
  expect(await tick('10:02:01')).toEqual([expect.stringContaining('not the one that this host used before')]);
});

test('a store that has vanished from under its line is alerted once, and status has it before any tick', async () => {
  const { project, messages } = await useWatched([job('a', '0 0 1 1 *')]);
  await project.run('install');
  rmSync(project.path('.runtime'), { recursive: true });
  expect((await project.json('status')).problems).toMatchObject([
    { code: 'store-unavailable', message: expect.stringContaining('installed with') },
  ]);
  for (const time of ['10:01:01', '10:02:01']) await cronTick(project, time);
  expect(messages).toEqual([expect.stringContaining('installed with')]);
});
