/** Two hosts on one MariaDB store, each with its own manifest, env file and API. */
import { describe, expect, test } from 'vitest';
import { withStore } from '../../src/store/open.ts';
import { writeMeta } from '../../src/store/tables/meta.ts';
import { useDatabase } from '../support/fixtures.ts';
import { job } from '../support/project.ts';
import { settingsIn } from '../support/simulation.ts';
import { useStory } from './story.ts';

const database = useDatabase();
const report = (schedule) => [job('report', schedule)];

async function twoHosts(first, second) {
  const variables = { DISPATCH_STORE_URL: await database.create() };
  return [await useStory(first, variables), await useStory(second, variables)];
}

describe('hosts with different schedules', () => {
  test('the host with 09:02 takes over after the run at 09:00, and makes no second one', async () => {
    const [older, newer] = await twoHosts(report('2 9 * * *'), report('0 9 * * *'));
    await older.tick('08:58');
    await newer.tick('08:59', '09:00');
    await older.tick('09:02', '09:06', '01-13 09:02');
    expect(newer.calls()).toEqual(['report 09:00']);
    expect(older.calls()).toEqual(['report 01-13 09:02']);
  });

  test('the day has one run if the deciding host stops before its own slot', async () => {
    const [older, newer] = await twoHosts(report('0 9 * * *'), report('30 9 * * *'));
    await older.tick('08:58');
    await newer.tick('08:59');
    await older.tick('09:00', '09:04', '09:30');
    await newer.tick('09:31');
    expect([...older.calls(), ...newer.calls()]).toHaveLength(1);
  });
});

test('a pass on one host lets a job that waits for it go on at another', async () => {
  const jobs = [job('extract', '0 2 * * *'), job('report', '0 9 * * *', { after: ['extract'] })];
  const [first, second] = await twoHosts(jobs, jobs);
  await first.tick('02:00');
  await first.run('--job extract', '01-10 12:00');
  expect(await second.tick('09:00')).toEqual(['report PASS ok']);
});

describe('a standby host that is switched off by its env file', () => {
  async function liveAndStandby() {
    const [live, standby] = await twoHosts(report('0 9 * * *'), report('0 9 * * *'));
    standby.project.setEnv({ DEV_CRON_ENABLED: 'false' });
    await live.tick('08:56');
    return { live, standby };
  }

  test('costs no slot while the live host is down, and does not hide that no tick comes', async () => {
    const { live, standby } = await liveAndStandby();
    await standby.tick('08:57', '09:00', '09:01');
    const problems = [await live.problems('09:01'), await standby.problems()];
    await live.tick('09:02');
    expect(live.calls()).toEqual(['report 09:00']);
    expect(standby.calls()).toEqual([]);
    expect(problems).toEqual([['no-tick'], ['no-tick']]);
  });

  test('leaves the slots of six days to be reported as missed', async () => {
    const { live, standby } = await liveAndStandby();
    await standby.tick('09:00', '01-18 09:00');
    await live.tick('01-18 12:00');
    expect(await live.problems()).toEqual(['job-missed report']);
    await live.run('backfill report --from 2027-01-12');
    expect(live.calls()).toHaveLength(5);
  });

  test('notices that the store has gone back, if it is the first to tick', async () => {
    const { live, standby } = await liveAndStandby();
    await standby.tick('08:57');
    await withStore(settingsIn(live.project), 'write', ({ sql }) => writeMeta(sql, 'revision', '0'));
    await standby.tick('01-20 08:01');
    await live.tick('01-20 08:02');
    expect(await live.history('report')).toContain('01-19 09:00 unknown restored');
  });

  test('stays a standby on a store that is restored from a backup of over 7 days ago', async () => {
    const { live, standby } = await liveAndStandby();
    // No tick since the 12th is in the store, as after such a restore.
    expect(await live.run('store restore', '01-20 08:00')).toMatchObject({ code: 0 });
    await standby.tick('01-20 08:01');
    await live.tick('01-20 08:02');
    expect(await live.history('report')).toContain('01-19 09:00 unknown restored');
  });

  test('counts as the only host once the live one has been gone for 7 days', async () => {
    const { standby } = await liveAndStandby();
    await standby.tick('01-20 09:00');
    expect(await standby.problems()).not.toContain('no-tick');
  });
});

test('a new host knows a renamed job, though no host has ticked for over 7 days', async () => {
  const payroll = (name, schedule) => [job(name, schedule, { path: '/payroll' })];
  const [old, fresh] = await twoHosts(payroll('payroll', '0 9 12 * *'), payroll('salaries', '0 9 21 * *'));
  await old.tick('09:00');
  await fresh.tick('01-21 08:00', '01-21 09:00');
  expect([...old.calls(), ...fresh.calls()]).toEqual(['payroll 09:00']);
});
