/** Alerts across hosts. */
import { expect, test } from 'vitest';
import { useDatabase, useProject } from '../support/fixtures.ts';
import { inProcess } from '../support/in-process.ts';
import { job, TOKEN } from '../support/project.ts';
import { failing, like, passing, useWatched } from '../support/watched.ts';
import { closedOn } from './calendar-file.ts';
import { useReceiver } from './receivers.ts';

const database = useDatabase();

function useSecondHost(project) {
  const other = useProject(project.read('dispatch.yaml'));
  other.write('dispatch.env', project.read('dispatch.env'));
  return other;
}

test('of two hosts that tick together, one alerts each channel', async () => {
  const finance = await useReceiver();
  const jobs = [job('a'), job('daily', '30 10 * * *')];
  const manifest = {
    channels: { finance: { url: finance.hook } },
    defaults: { retries: 0, alert: { to: ['default', 'finance'] } },
    jobs,
  };
  const DISPATCH_STORE_URL = await database.create();
  const { api, project, messages, problems } = await useWatched(manifest, { DISPATCH_STORE_URL });
  const other = useSecondHost(project);
  const both = (at) => Promise.all([project.tick(at), other.tick(at)]);
  api.handle = failing;
  for (const at of ['10:00:01', '10:01:01']) await both(at);
  api.handle = passing;
  for (const at of ['12:00:01', '12:01:01']) await both(at);
  const lines = like(/a is failing/, /a recovered/, /a was missed/, /daily was missed/);
  expect([messages.flatMap((text) => text.split('\n')).sort(), finance.take().sort()]).toEqual([
    lines,
    lines,
  ]);
  expect(await problems('12:01:30')).toEqual(['job-missed']);
});

test('a holiday that only one host has yet is announced once, and not taken back by the other', async () => {
  const DISPATCH_STORE_URL = await database.create();
  const manifest = { calendar: { ics: ['own.ics'] }, jobs: [job('a', '0 9 25 * *')] };
  const { project, tick, messages } = await useWatched(manifest, { DISPATCH_STORE_URL });
  const other = inProcess(useSecondHost(project));
  for (const each of [project, other]) each.write('own.ics', closedOn('20261228'));
  await tick('10:00:01');
  project.write('own.ics', closedOn('20261228', '20260325'));
  await tick('10:01:01');
  await other.tick('10:01:02');
  await tick('10:02:01');
  expect(messages).toEqual(
    like(/New day off: Wed 25 Mar 2026 \(Closed\). a moves from Wed 25 Mar to Thu 26 Mar.$/),
  );
});

test('a host with no webhook leaves the alerts to one that has it, while that one ticks', async () => {
  const DISPATCH_STORE_URL = await database.create();
  const { api, project, tick } = await useWatched([job('a')], { DISPATCH_STORE_URL });
  const other = useProject(project.read('dispatch.yaml'), {
    DEV_CRON_BASE_URL: api.url,
    DEV_CRON_TOKEN: TOKEN,
    DISPATCH_STORE_URL,
  });
  inProcess(other);
  await tick('10:00:01');
  api.handle = failing;
  expect((await other.run('--once', { at: '10:01:01' })).stderr).toBe('');
  expect(await tick('10:01:02')).toEqual(like(/a is failing/));
  api.handle = passing;
  expect((await other.run('--once', { at: '10:05:01' })).stderr).toContain('a recovered');
});

test('a host that lacks a failing job does not say that it has gone', async () => {
  const DISPATCH_STORE_URL = await database.create();
  const { api, receiver, tick, messages } = await useWatched([job('a')], { DISPATCH_STORE_URL });
  const other = useProject([], {
    DEV_CRON_TOKEN: TOKEN,
    DISPATCH_STORE_URL,
    DISPATCH_ALERT_URL: receiver.url,
  });
  inProcess(other);
  api.handle = failing;
  await other.tick('09:59:01');
  for (const at of ['10:00:01', '10:01:01']) {
    await tick(at);
    await other.tick(at);
  }
  expect(
    messages
      .join('\n')
      .split('\n')
      .filter((line) => line.includes('] a ')),
  ).toEqual(like(/a is failing/));
});
