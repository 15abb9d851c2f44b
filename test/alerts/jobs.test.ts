/** What the alerts say of jobs that fail or are missed. */
import { describe, expect, test } from 'vitest';
import { inProcess } from '../support/in-process.ts';
import { job, seoul } from '../support/project.ts';
import { failing, like, MINUTE, passing, useWatched } from '../support/watched.ts';

const many = (count, schedule) => Array.from({ length: count }, (_, index) => job(`job${index}`, schedule));

describe('a failure', () => {
  test('is alerted with its cause, run and command, and its recovery with its own time', async () => {
    const { api, tick, status } = await useWatched([job('a', '0 * * * *')]);
    api.handle = (_, response) => response.end('{"ok":false,"error":{"error_code":"NO_BANK"}}');
    const [line] = await tick('10:00:01');
    const [problem] = (await status()).problems;
    expect(problem).toMatchObject({
      ...{ code: 'job-failed', job_name: 'a', since: '2026-03-10T10:00:01+09:00', message: line },
      ...{ error_code: 'NO_BANK', command: 'dispatch history a' },
      run_id: api.requests[0].headers['x-dispatch-run-id'],
    });
    for (const part of [problem.since, problem.run_id, 'NO_BANK', problem.command])
      expect(line).toContain(part);
    expect(await tick('10:01:01')).toEqual([]);
    api.handle = passing;
    expect(await tick('11:20:01')).toEqual(['a recovered (at 2026-03-10T11:20:01+09:00).']);
  });

  test('waits for after_failures, while status shows it at once', async () => {
    const { api, ticks, problems } = await useWatched([job('a', '1m', { alert: { after_failures: 3 } })]);
    const replies = [failing, failing, passing, failing, failing];
    const reply = (minute) => void Object.assign(api, { handle: replies[minute] });
    expect([await ticks('10:00:01', 5, reply), await problems()]).toEqual([[], ['job-failed']]);
    expect(await ticks('10:05:01', 2)).toEqual(like(/^a is failing.*since 2026-03-10T10:03:01/));
  });

  test('of a job that is removed is not called a recovery', async () => {
    const { api, tick, edit } = await useWatched([job('a')]);
    api.handle = failing;
    await tick('10:00:01');
    edit([]);
    expect(await tick('10:01:01')).toEqual(like(/^a has left the manifest/));
  });

  test('that flaps for 30 minutes makes three messages, and one more when it has been steady for 30', async () => {
    const { api, tick } = await useWatched([job('a', '0-29/5 10 * * *')]);
    const lines = [];
    for (let minute = 0; minute < 30; minute += 5) {
      api.handle = minute % 2 ? passing : failing;
      lines.push(...(await tick(seoul('10:00:01') + minute * MINUTE)));
    }
    expect(lines).toEqual(like(/^a is failing/, /^a recovered/, /flapping/));
    expect([await tick('10:54:01'), await tick('10:55:01'), await tick('10:56:01')]).toEqual([
      [],
      like(/^a recovered/),
      [],
    ]);
  });

  test('is alerted again after a day, with a pause that has no end', async () => {
    const { api, project, tick } = await useWatched([
      job('a', '0 10 1,10 * *'),
      job('b', '0 9 * * *'),
      job('c', '0 9 * * *'),
    ]);
    api.handle = failing;
    await inProcess(project).run('pause b', { at: '09:00' });
    await project.run('pause c --until 9d', { at: '09:00' });
    await tick('10:00:01');
    const reminder = like(/^Reminder: a is failing/, /^Reminder: b is paused.*`dispatch resume b`/);
    const lines = [];
    for (const at of ['11 09:59:01', '11 10:00:01', '11 10:01:01', '12 10:00:01'])
      lines.push(await tick(`2026-03-${at}`));
    expect(lines).toEqual([[], reminder, [], reminder]);
  });
});

describe('an outage', () => {
  test('is one line with the address and the number of jobs, and one when it ends', async () => {
    const { api, ticks } = await useWatched([...many(14, '1m'), job('later', '2 10 * * *')]);
    api.stop();
    expect(await ticks('10:00:01', 4)).toEqual(
      like(`^The API at ${api.url} is down, which stops 14 jobs: job0, `),
    );
    await api.restart();
    expect(await ticks('10:04:01', 2)).toEqual(like(`^The API at ${api.url} has recovered`));
  });

  test('that costs a slot is over when the API answers, and the slot stays missed', async () => {
    const { api, tick, problems } = await useWatched([
      job('daily', '0 10 * * *', { every_slot: false }),
      job('later', '0 12 * * *'),
    ]);
    api.stop();
    await tick('10:00:01');
    expect(await tick('11:00:02')).toEqual(like(/^daily was missed: unreachable/));
    await api.restart();
    expect([await tick('12:00:01'), await problems()]).toEqual([
      like(/has recovered/),
      ['job-failed', 'job-missed'],
    ]);
    expect(await tick('2026-03-11 10:00:01')).toEqual(like(/^daily has run again/));
  });

  test('that no call has met for an hour is not said to go on', async () => {
    const { api, tick } = await useWatched([job('pay', '0 10 10 * *')]);
    api.stop();
    await tick('10:00:01');
    await tick('16:00:02');
    await api.restart();
    expect(await tick('2026-03-11 10:00:01')).toEqual(
      like(
        `^Reminder: The API at ${api.url} was down when last called, which stopped 1 job: pay`,
        /pay was missed/,
      ),
    );
  });

  test('of 60 jobs, each with an error of its own, is alerted whole in messages that fit', async () => {
    const { api, ticks } = await useWatched(many(60, '0 10 * * *'));
    api.handle = ({ job: name }, response) =>
      response.end(JSON.stringify({ ok: false, error: { error_code: `${name} <>` } }));
    const names = (await ticks('10:00:01', 4)).map((line) => line.split(' ')[0]);
    expect(names).toEqual(many(60).map(({ name }) => name));
  });

  test('of 120 jobs with one error is a few lines that name them all', async () => {
    const { api, tick } = await useWatched(many(120, '0 10 * * *'));
    api.handle = failing;
    const lines = await tick('10:00:01');
    expect([lines.length, new Set(lines.join().match(/job\d+/g)).size]).toEqual([2, 120]);
  });
});

describe('a missed slot', () => {
  test('of a monthly job found too late is alerted once, and is open until the job runs', async () => {
    const { tick, problems } = await useWatched({
      history: { retention_days: 1 },
      jobs: [job('pay', '0 10 10 * *', { misfire: { window: '1h' } })],
    });
    await tick('09:59:01');
    expect(await tick('11:30:01')).toEqual(
      like(/^pay was missed: no tick ran between .*09:59:01.* and .*11:30:01/),
    );
    expect([await tick('11:31:01'), await problems()]).toEqual([[], ['job-missed']]);
    for (const at of ['11 11:31:01', '12 11:31:01', '12 11:32:01']) await tick(`2026-03-${at}`);
    expect(await problems()).toEqual(['job-missed']);
    const work = { kind: 'manual', names: ['pay'], force: false };
    expect([await tick('2026-03-12 11:33', { work }), await problems()]).toEqual([
      like(/^pay has run again/),
      [],
    ]);
  });

  test('under a clock that had leapt ahead is taken back, and the slot runs', async () => {
    const { api, tick } = await useWatched([job('a', '0 11 * * *')]);
    const lines = [];
    for (const at of ['10:00:01', '13:00:01', '10:02:01', '11:00:01']) lines.push(...(await tick(at)));
    expect([lines, api.jobs()]).toEqual([
      like(/^a was missed/, /^a no longer has a slot that counts as missed/),
      ['a'],
    ]);
  });

  test('of a daily job is alerted three days running', async () => {
    const { tick } = await useWatched([job('a', '0 10 * * *')]);
    await tick('09:00:01');
    for (const day of [10, 11, 12])
      expect(await tick(`2026-03-${day} 11:30:01`)).toEqual(like(/^a was missed/));
  });

  test('on several days has one command that backfills all of them, in status and in a late alert', async () => {
    const { receiver, tick, status } = await useWatched([job('a', '0 10 * * *', { every_slot: false })]);
    await tick('2026-03-09 09:00:01');
    await tick('2026-03-09 11:30:01');
    await tick('10:00:01');
    receiver.isDown = true;
    for (const day of [11, 12]) await tick(`2026-03-${day} 11:30:01`);
    receiver.isDown = false;
    const all = /3 slots, since 2026-03-11T10:00.* --from 2026-03-11T10:00:00\+09:00 --to 2026-03-13T10:00/;
    expect(await tick('2026-03-13 11:30:01')).toEqual(like(all));
    expect((await status()).problems.map(({ message }) => message)).toEqual(like(all));
  });

  test('is alerted when ticks return, in one line, though every job has run since', async () => {
    const { tick, problems } = await useWatched([...many(3, '1m'), job('hourly', '0 * * * *')]);
    await tick('10:00:01');
    expect(await tick('12:00:01')).toEqual(
      like(/^Each of 4 jobs was missed: no tick ran .*job0 \(119 slots\).*hourly/),
    );
    expect([await problems(), await tick('12:01:01')]).toEqual([[], []]);
  });

  test('of a frequent job that has run since is a count in the daily reminder', async () => {
    const { tick, edit } = await useWatched([job('a')]);
    for (const at of ['10:00:01', '10:02:01', '10:04:01']) expect(await tick(at)).toEqual([]);
    edit([job('a', '0 0 1 1 *')]);
    await tick('10:05:01');
    expect(await tick('2026-03-11 10:02:01')).toEqual(
      like(/^a was missed: .*\(2 slots, since 2026-03-10T10:01:00/),
    );
  });

  test('of a job that skips what is late, behind a job that takes four minutes, is alerted', async () => {
    const jobs = [
      job('slow', '*/10 * * * *'),
      job('prompt', '*/10 * * * *', { misfire: { policy: 'skip' } }),
    ];
    const { api, tick, setClock, problems } = await useWatched(jobs);
    api.handle = (request, response) => {
      setClock('10:04:01');
      passing(request, response);
    };
    expect(await tick('10:00:01')).toEqual(like(/^prompt was missed: misfire: found more than 1m late/));
    expect(await problems('10:03:00')).toEqual(['job-missed']);
  });
});

test('ack clears a job, is audited and alerted, and the next failure raises it again', async () => {
  const { api, project, tick, problems } = await useWatched([job('a', '*/5 * * * *')]);
  api.handle = failing;
  await tick('10:00:01');
  inProcess(project);
  const ack = () => project.run(['ack', 'a', '--note', 'on it'], { at: '10:00:30' });
  expect([await ack(), await problems()]).toMatchObject([
    { code: 0, stdout: like(/^Acknowledged a/)[0] },
    [],
  ]);
  expect((await ack()).stdout).toContain('no failure or missed slot');
  expect(await project.json('audit')).toMatchObject([
    { action: 'ack', job_name: 'a', after: { note: 'on it' } },
  ]);
  expect(await tick('10:01:01')).toEqual(like(/^a was acknowledged by \w+: on it/));
  expect([await tick('10:05:01'), await problems()]).toEqual([like(/^a is failing/), ['job-failed']]);
});

test('after the receiver was down, what is open comes before what is over, and status said so', async () => {
  const { api, receiver, tick, ticks, problems } = await useWatched([
    job('over', '0,1 10 * * *'),
    job('open', '5 10 * * *'),
  ]);
  receiver.isDown = true;
  api.handle = (request, response) =>
    (request.job === 'over' && api.requests.length > 1 ? passing : failing)(request, response);
  for (const at of ['10:00:01', '10:01:01', '10:05:01', '10:14:01']) await tick(at);
  expect(await problems('10:15:00')).toEqual(['job-failed']);
  expect(await problems('10:15:01')).toEqual(['job-failed', 'alerts-undelivered']);
  receiver.isDown = false;
  expect(await ticks('10:15:01', 2)).toEqual(
    like(/^open is failing/, /^Over now: over is failing.*over recovered/),
  );
  expect(await problems()).toEqual(['job-failed']);
});

test('a failure that was not alerted yet is not hidden by a later slot that found the API down', async () => {
  const { api, receiver, tick } = await useWatched([job('a', '0 10 * * *'), job('b', '0 12 * * *')]);
  receiver.isDown = true;
  api.handle = failing;
  await tick('10:00:01');
  api.stop();
  await tick('2026-03-11 10:00:01');
  await api.restart();
  api.handle = passing;
  receiver.isDown = false;
  expect(await tick('2026-03-11 12:00:01')).toContainEqual(
    expect.stringMatching(/^a is failing: http-status/),
  );
});

test('a handler that failed is alerted, though its retry found the API down and an earlier slot was missed', async () => {
  const { api, tick } = await useWatched([
    job('a', '0 10 * * *', { idempotent: true, retries: 1 }),
    job('b', '0 12 * * *'),
  ]);
  await tick('2026-03-09 09:00:01');
  await tick('2026-03-09 12:00:01');
  api.handle = (_, response) => response.writeHead(503, { connection: 'close' }).end(() => api.stop());
  await tick('10:00:01');
  await api.restart();
  api.handle = passing;
  expect(await tick('12:00:01')).toContainEqual(expect.stringMatching(/^a is failing/));
});
