import { expect, test } from 'vitest';
import { setUpInProcess } from '../support/in-process.ts';
import { API_TOKEN, job, serve } from '../support/project.ts';

const policy = (schedule_policy) => ({ schedule_policy });
const at = '10:00:01';

test('a job that can never run is the problem never-runs, and a warning of validate', async () => {
  const { project } = await setUpInProcess([
    job('sunday', '0 9,18 * * sun', policy({ mode: 'workday' })),
    job('newYear', '0 0 1 1 *', policy({ roll: 'none' })),
    job('offDay', '0 9 * * mon', policy({ days: ['tue'], roll: 'none' })),
    job('rolled', '0 9 * * sun', policy({ mode: 'workday', roll: 'following' })),
    job('leapDay', '0 0 9 29 2 ?', policy({ roll: 'none' })),
    job('disabled', '0 9,18 * * sun', { enabled: false, ...policy({ mode: 'workday' }) }),
  ]);
  await project.tick(at);
  const dead = async () =>
    (await project.json('status', { at })).problems.map(({ code, job_name }) => `${code} ${job_name}`);
  expect(await dead()).toEqual(['never-runs sunday', 'never-runs newYear', 'never-runs offDay']);
  expect((await project.run('validate')).stdout).toMatch(/newYear: .*never-runs/);
  await project.run('policy sunday --mode always');
  expect(await dead()).toHaveLength(2);
  expect((await project.run('policy sunday --reset')).code).toBe(0);
});

test('the CLI and the API refuse a policy that can never run', async () => {
  const { project } = await setUpInProcess([job('a', '0 9,18 * * mon')], { DISPATCH_API_TOKEN: API_TOKEN });
  expect(await project.run('policy a --days tue')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('would never run'),
  });
  const { call, get } = await serve(project, { at });
  const replies = [
    await call('PATCH', '/api/scheduler/jobs/a', policy({ days: ['tue'] })),
    await call('PUT', '/api/preferences/a', { schedule_type: 'weekends' }),
  ];
  expect(replies.map(({ status }) => status)).toEqual([400, 400]);
  expect((await get('/api/scheduler/jobs/a')).policy_overridden).toBe(false);
});

test('weekdays keeps holidays on, and PATCH takes back what GET gave', async () => {
  const { project } = await setUpInProcess(
    {
      blackout_ranges: [{ start: '2026-04-01' }],
      jobs: [job('a', '0 9 * * *', policy({ blackout_ranges: [{ start: '2026-04-02' }] }))],
    },
    { DISPATCH_API_TOKEN: API_TOKEN },
  );
  const { call, get } = await serve(project, { at });
  const patch = (value) => call('PATCH', '/api/scheduler/jobs/a', policy(value));
  await call('POST', '/api/blackouts', { start: '2026-04-03' });
  await call('POST', '/api/blackouts', { start: '2026-04-06', job: 'a' });
  const before = await get('/api/scheduler/jobs/a');
  const whole = before.schedule_policy;
  expect(await patch(whole)).toEqual({ status: 200, body: before });
  expect((await patch({ ...whole, mode: 'always' })).body.schedule_policy).toEqual({
    ...whole,
    mode: 'always',
  });

  const [first, ...others] = whole.blackout_ranges;
  const edits = {
    timezone: 'UTC',
    country: 'none',
    roll: 'preceding',
    offset: 1,
    calendar: 'other',
    blackout_ranges: [{ ...first, end: '2026-04-09' }, ...others],
  };
  for (const [key, value] of Object.entries(edits))
    expect((await patch({ ...whole, [key]: value })).body.error.field).toContain(`schedule_policy.${key}`);

  const plain = { mode: 'workday', country: 'KR', timezone: 'Asia/Seoul', blackout_ranges: [] };
  expect((await patch(plain)).body.schedule_policy).toMatchObject({
    mode: 'workday',
    blackout_ranges: whole.blackout_ranges.slice(0, 3),
  });

  await patch({ mode: 'always', days: ['mon-fri'] });
  expect((await get('/api/preferences/a')).schedule_type).toBe('custom');
  await call('PUT', '/api/preferences/a', { schedule_type: 'weekdays' });
  expect((await get('/api/scheduler/jobs/a')).schedule_policy.mode).toBe('workday');
  expect((await get('/api/preferences/a')).schedule_type).toBe('weekdays');
});
