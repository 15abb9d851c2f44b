/** Which job a new job continues, and what becomes of a pause when that is not clear. */
import { describe, expect, test } from 'vitest';
import { job } from '../support/project.ts';
import { useStory } from './story.ts';

const hourly = (name, path, more) => job(name, '0 * * * *', { path, ...more });
const forTenant = (name) => hourly(name, '/sync', { headers: { 'x-tenant': name } });

describe('a job for another tenant, which differs only in a header', () => {
  test("does not inherit the old job's history", async () => {
    const story = await useStory([forTenant('acme')]);
    await story.tick('09:00');
    story.edit([forTenant('globex')]);
    await story.tick('10:00');
    expect(await story.json('history globex')).toMatchObject([{ scheduled_at: '2027-01-12T10:00:00+09:00' }]);
  });

  test("does not inherit the old job's pause: it starts with one of its own", async () => {
    const story = await useStory([forTenant('acme')]);
    await story.tick('09:00');
    await story.run('pause acme --note unpaid');
    story.edit([forTenant('globex')]);
    expect(await story.tick('10:00')).toEqual(['globex SKIP paused']);
    expect(story.alerts()).toEqual([expect.stringContaining('globex')]);

    await story.run('resume globex');
    expect(await story.tick('11:00')).toEqual(['globex PASS ok']);
    story.edit([forTenant('acme'), forTenant('globex')]);
    expect(await story.tick('12:00')).toEqual(['acme SKIP paused', 'globex PASS ok']);
  });
});

describe('an old name that is used again', () => {
  test.each([
    ['has a new path', hourly('cleanUp', '/purge/v2')],
    ['is renamed again, with an id', hourly('sweep', '/purge/v2', { id: 'cleanUp' })],
  ])('does not take the pause of the renamed job, which %s', async (_, renamed) => {
    const story = await useStory([hourly('purge', '/purge')]);
    await story.tick('09:00');
    story.edit([hourly('cleanUp', '/purge')]);
    await story.tick('09:01');
    await story.run('pause cleanUp');
    story.edit([hourly('purge', '/cache'), renamed]);
    expect(await story.tick('10:00')).toEqual(['purge PASS ok', `${renamed.name} SKIP paused`]);
  });

  test('in the very edit that renames a paused job does not let the paused request out', async () => {
    const story = await useStory([hourly('purge', '/purge')]);
    await story.tick('09:00');
    await story.run('pause purge');
    story.edit([hourly('cleanUp', '/purge'), hourly('purge', '/cache')]);
    expect(await story.tick('10:00')).toContain('cleanUp SKIP paused');
  });
});

describe('an edit that removes a paused job', () => {
  async function pausedPurge() {
    const story = await useStory([hourly('purge', '/purge'), hourly('kept', '/kept')]);
    await story.tick('09:00');
    await story.run('pause purge');
    return story;
  }

  test('changing name and path together lifts no pause, and is alerted once', async () => {
    const story = await pausedPurge();
    story.edit([hourly('cleanUp', '/clean-up'), hourly('kept', '/kept')]);
    expect((await story.run('--job cleanUp', '09:30')).code).toBe(3);
    expect(await story.tick('10:00')).toEqual(['cleanUp SKIP paused', 'kept PASS ok']);
    await story.run('resume cleanUp');
    expect(await story.tick('11:00')).toEqual(['cleanUp PASS ok', 'kept PASS ok']);
    expect(story.alerts()).toEqual([expect.stringContaining('cleanUp')]);
  });

  test('two new jobs with its request both start paused, and neither has its history', async () => {
    const story = await pausedPurge();
    story.edit([hourly('first', '/purge'), hourly('second', '/purge')]);
    expect(await story.tick('10:00')).toEqual(['first SKIP paused', 'second SKIP paused']);
    expect(await story.json('history first')).toHaveLength(1);
  });

  test('a job that a later edit adds is not paused', async () => {
    const story = await pausedPurge();
    story.edit([hourly('kept', '/kept')]);
    await story.tick('09:01');
    story.edit([hourly('kept', '/kept'), hourly('added', '/added')]);
    expect(await story.tick('10:00')).toEqual(['kept PASS ok', 'added PASS ok']);
  });
});

describe('a monthly job that gets a new name', () => {
  const monthly = (name, day, path, more) => job(name, `0 9 ${day} * *`, { path, ...more });
  const newHeader = { headers: { 'x-version': '2' } };

  test('and a later day runs again that month only if it has another path', async () => {
    const story = await useStory(['a', 'b', 'c', 'd'].map((name) => monthly(name, 25, `/${name}`)));
    await story.tick('01-25 09:00');
    story.edit([
      monthly('sameRequest', 28, '/a'),
      monthly('withId', 28, '/b', { ...newHeader, id: 'b' }),
      monthly('samePath', 28, '/c', newHeader),
      monthly('otherPath', 28, '/other'),
    ]);
    await story.tick('01-25 09:01');
    expect((await story.tick('01-28 09:00')).sort()).toEqual([
      'otherPath PASS ok',
      'samePath SKIP paused',
      'sameRequest SKIP superseded',
      'withId SKIP superseded',
    ]);
  });

  test('and starts paused, runs once it has its old name as id', async () => {
    const story = await useStory([monthly('payroll', 25, '/payroll')]);
    await story.tick('09:00');
    story.edit([monthly('salaries', 25, '/payroll', newHeader)]);
    await story.tick('09:01');
    story.edit([monthly('salaries', 25, '/payroll', { ...newHeader, id: 'payroll' })]);
    expect(await story.tick('01-25 09:00')).toEqual(['salaries PASS ok']);
  });
});
