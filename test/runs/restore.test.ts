/** A store that went back in time has forgotten calls, so it makes none that may be a second one. */
import { copyFileSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { job } from '../support/project.ts';
import { useRouter } from '../support/routed.ts';
import { describeCall, runAll, useStory } from './story.ts';

const report = (schedule = '0 9 * * *') => [job('report', schedule)];

/** Puts the backup in the store's place by hand. The next tick notices that. */
function copyBack({ project }) {
  for (const suffix of ['-wal', '-shm'])
    rmSync(project.path(`.runtime/dispatch.db${suffix}`), { force: true });
  copyFileSync(project.path('backup.db'), project.path('.runtime/dispatch.db'));
}

async function restoreByCommand(story, time) {
  expect(await story.run('store restore backup.db', time)).toMatchObject({ code: 0 });
}

describe.each([
  ['a backup that is copied back', copyBack],
  ['store restore', restoreByCommand],
])('after %s', (_, restore) => {
  test('a slot that ran since the backup is unknown, and only a person sends it again', async () => {
    const story = await useStory(report());
    await story.tick('08:00');
    await story.run('store backup backup.db');
    await story.tick('09:00');
    await restore(story, '09:09');
    expect(await story.json('--dry-run', '09:09')).not.toContainEqual(
      expect.objectContaining({ outcome: 'RUN' }),
    );
    await story.tick('09:10');
    await story.run('backfill report --from 2027-01-12');
    expect(story.calls()).toEqual(['report 09:00']);
    expect(await story.json('history')).toMatchObject([{ state: 'unknown' }]);
    expect((await story.run('status')).code).toBe(1);

    await story.run('backfill report --from 2027-01-12 --again');
    await story.tick('01-13 09:00');
    expect(story.calls()).toEqual(['report 09:00', 'report 09:00', 'report 01-13 09:00']);
  });
});

test('receipts settle what ran, and only the slot that never started is sent', async () => {
  const started = [];
  const handler = ({ headers }, response) => {
    started.push(describeCall({ job: 'load', headers }));
    response.writeHead(started.length === 3 ? 500 : 200).end();
  };
  const guard = await useRouter({ 'GET /load': handler }, { receipts: 'memory' });
  const story = await useStory(
    { guard: {}, jobs: [job('load', '0 * * * *', runAll('6h'))] },
    { DEV_CRON_BASE_URL: guard.url },
  );
  await story.tick('08:00');
  await story.run('store backup backup.db');
  await story.tick('09:00', '10:00');
  copyBack(story);
  await story.tick('11:10', '11:11');

  expect(started).toEqual(['load 08:00', 'load 09:00', 'load 10:00', 'load 11:00']);
  expect(await story.history('load')).toEqual(
    expect.arrayContaining(['09:00 passed ok', '10:00 failed http-status', '11:00 passed ok']),
  );
});

test('runs that the backup has as pending or missed are unknown, since they may have been sent since', async () => {
  const story = await useStory([job('missed', '0 7 * * *'), job('pending', '0 9 * * *')]);
  story.api.stop();
  await story.tick('06:00', '09:00');
  await story.run('store backup backup.db');
  await story.api.restart();
  await story.tick('09:01');
  await story.run('backfill missed --from 2027-01-12');
  copyBack(story);
  await story.tick('09:10');
  await story.run('backfill missed --from 2027-01-12');

  expect(story.calls()).toEqual(['pending 09:00', 'missed 07:00']);
  for (const name of ['missed', 'pending'])
    expect((await story.json(['history', name]))[0].state).toBe('unknown');
});

test.each(['backfill report --from 2027-01-12', 'pause other'])(
  'it is noticed as well if `%s` comes before the next tick',
  async (command) => {
    const story = await useStory([...report('0 7,9 * * *'), job('other', '0 0 1 1 *')]);
    await story.tick('06:00');
    await story.run('store backup backup.db');
    await story.tick('07:00', '09:00');
    copyBack(story);
    await story.run(command, '09:09');
    await story.tick('09:10');
    expect(story.calls()).toEqual(['report 07:00', 'report 09:00']);
    expect(await story.history('report')).toContainEqual(expect.stringContaining(' unknown '));
  },
);

test('a day has one run if a slot of the old or of the new schedule may have run', async () => {
  const jobs = (first, second) => [
    job('movedEarlier', `0 ${first} * * *`),
    job('movedLater', `0 ${second} * * *`),
  ];
  const story = await useStory(jobs(11, 9));
  await story.tick('08:00');
  await story.run('store backup backup.db');
  story.edit(jobs(9, 9));
  await story.tick('09:00');
  story.edit(jobs(9, 11));
  copyBack(story);
  await story.tick('09:10', '11:00');
  expect(story.calls()).toEqual(['movedEarlier 09:00', 'movedLater 09:00']);
});

test('a closed slot stays skipped', async () => {
  const story = await useStory(report());
  await story.tick('01-15 09:00');
  await story.run('store backup backup.db');
  await story.tick('01-16 09:00');
  copyBack(story);
  await story.tick('01-16 09:10');
  expect(await story.history('report')).toEqual(['01-16 09:00 skipped weekend', '01-15 09:00 passed ok']);
});

test('a guard that has lost its receipts cannot say that a slot never started', async () => {
  let starts = 0;
  const startGuard = () =>
    useRouter({ 'GET /report': (_, response) => response.end(String(++starts)) }, { receipts: 'memory' });
  const story = await useStory(
    { guard: {}, jobs: report() },
    { DEV_CRON_BASE_URL: (await startGuard()).url },
  );
  await story.tick('01-11 09:00');
  await story.run('store backup backup.db');
  await story.tick('09:00');
  copyBack(story);
  story.project.setEnv({ DEV_CRON_BASE_URL: (await startGuard()).url });
  await story.tick('09:10', '09:11');
  expect(starts).toBe(2);
  expect((await story.json('history'))[0].state).toBe('unknown');
});

test('store restore on a new host, which cannot notice anything by itself, sends no slot again', async () => {
  const lost = await useStory({ name: 'shop', jobs: report() });
  await lost.tick('08:00');
  await lost.run('store backup backup.db');
  await lost.tick('09:00');

  const fresh = await useStory({ name: 'shop', jobs: report() });
  copyFileSync(lost.project.path('backup.db'), fresh.project.path('backup.db'));
  await restoreByCommand(fresh, '09:09');
  await fresh.tick('09:10', '01-13 09:00');
  expect(fresh.calls()).toEqual(['report 01-13 09:00']);
  expect(await fresh.history('report')).toContainEqual(expect.stringMatching(/^09:00 unknown/));
});
