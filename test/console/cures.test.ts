/** From an open slot to its cure. The tests share one site, and each has jobs of its own. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startApi } from '../support/api.ts';
import { expectAccessible, row, useConsole } from '../support/console.ts';
import { API_TOKEN, createProject, job, serve, TOKEN } from '../support/project.ts';

const LONG_NAMES = ['sendMonthlySettlementReportToPartners', '월말정산'.repeat(15)];
const always = { schedule_policy: { mode: 'always' } };
const daily = (name, more) => job(name, '0 12 * * *', { ...always, ...more });
const JOBS = [
  ...['last', 'first', 'flaky', 'mixed', 'served', 'raced', 'keyed', 'paused'].map((name) => daily(name)),
  ...LONG_NAMES.map((name) => daily(name, { path: '/long' })),
  daily('purge', { destructive: true }),
  job('poll', '10s', { ...always, every_slot: false, misfire: { window: '1m' } }),
  job('refused', '0 10 * * *', { ...always, base_url: 'CLOSED' }),
  daily('told', { params: { tenant: 'all', limit: null } }),
  daily('export', { async: { deadline: '2h' } }),
  daily('evening', { schedule_policy: { mode: 'always', hours: '11:00-21:00' } }),
  job('reindex', 'manual'),
  job('launched', '2026-03-12 09:00'),
  job('launch', '2026-03-23 09:00'),
  job('broken', '0 10 * * *', always),
];

const { visit } = useConsole();
/** The calls that the API fails, as `job` or `job date`. */
const failing = new Set(['broken']);
/** By job, a status and a body in place of an empty 200. */
const replies = new Map();
let api;
let project;
let server;
const dateOf = ({ headers }) => headers['x-dispatch-scheduled-at']?.slice(0, 10);
const callsOf = (name) => api.requests.filter((each) => each.job === name).map(dateOf);
const post = (name, action, body) => server.call('POST', `/api/scheduler/jobs/${name}/${action}`, body);

// No tick comes from Tuesday night until Saturday at 10:00, so each daily job misses 11, 12 and 13 March.
beforeAll(async () => {
  const closed = await startApi();
  closed.stop();
  api = await startApi((request, response) => {
    const fails = failing.has(request.job) || failing.has(`${request.job} ${dateOf(request)}`);
    const [status, body] = replies.get(request.headers['x-dispatch-job']) ?? [fails ? 500 : 200];
    response.writeHead(status, { location: '/progress' }).end(JSON.stringify(body));
  });
  project = createProject(JSON.stringify({ jobs: JOBS }).replace('CLOSED', closed.url), {
    DEV_CRON_BASE_URL: api.url,
    DEV_CRON_TOKEN: TOKEN,
    DISPATCH_API_TOKEN: API_TOKEN,
  });
  await project.tick('23:00:01');
  await project.tick('2026-03-14 10:00:01');
  project.setClock('2026-03-14 10:00:05');
  server = await serve(project);
});
afterAll(async () => {
  api?.stop();
  await project?.remove();
});

test('a backfill of one missed day leaves the others open, whichever day it is', async () => {
  const { go, press, sees, textOf, focused, page } = await visit(server);
  for (const [name, day, rest] of [
    ['last', 'Fri 13', 'Wed 11 Mar 12:00 Thu 12 Mar 12:00'],
    ['first', 'Wed 11', 'Thu 12 Mar 12:00 Fri 13 Mar 12:00'],
  ]) {
    await go(`job?name=${name}`);
    await press(`Backfill ${day} Mar 12:00`);
    await press('Call them');
    await sees(`${name}: 1 backfilled. 2 slots still open.`, '.notices .SKIP');
    await expect.poll(() => textOf('.open [data-label=Due]')).toBe(rest);
    await sees('2 slots since', '[aria-label=Trouble]');
    // The button that had the focus has gone with its slot.
    expect(await page.evaluate(() => document.activeElement.tagName), await focused()).toBe('MAIN');
  }
  expect([callsOf('last'), callsOf('first')]).toEqual([['2026-03-13'], ['2026-03-11']]);
});

test('a day on which a backfill failed is offered again, and its notice goes with the cure', async () => {
  const { page, press, sees, textOf } = await visit(server, 'job?name=flaky');
  const backfillFrom = async (date) => {
    await press('Backfill');
    await page.getByRole('dialog').getByLabel('From').fill(date);
  };
  failing.add('flaky 2026-03-12');
  await backfillFrom('2026-03-11');
  await press('Call them');
  await sees('flaky: 1 backfilled. Stopped with 1 to go', '.notices .FAIL');
  expect(await page.locator('.notices small time').count()).toBe(1);

  failing.delete('flaky 2026-03-12');
  await backfillFrom('2026-03-11');
  await sees('Thu 12 Mar 12:00: it was called, and failed', 'dialog .SKIP');
  await press('Call them');
  await sees(
    '1 slot left out. The first is Thu 12 Mar 12:00: it was called, and failed. 1 slot still open',
    '.notices .SKIP',
  );
  expect(await page.locator('.notices > div').count()).toBe(1);

  await press('Backfill Thu 12 Mar 12:00');
  await sees('1 slot would be called, oldest first. Thu 12 Mar 12:00 failed', 'dialog');
  await press('Cancel');
  await post('flaky', 'backfill', { from: '2026-03-11', again: 'open' });
  await page.evaluate(() => dispatchEvent(new Event('refresh')));
  await expect.poll(() => textOf('.notices, .open')).toBe('');
  expect(callsOf('flaky').map((date) => date.slice(8))).toEqual(['11', '12', '13', '12']);

  await page.locator('td').getByRole('link', { name: 'Thu 12 Mar 12:00' }).first().click();
  await expect.poll(() => textOf('.attempts .badge')).toBe('✕ FAIL http-status ✓ PASS ok');
});

test('Backfill all calls the failed and the missed slots, and not one that was acknowledged', async () => {
  failing.add('mixed');
  await post('mixed', 'backfill', { from: '2026-03-11' });
  failing.delete('mixed');
  const { page, press, sees } = await visit(server, 'job?name=mixed');
  await press('Acknowledge Thu 12 Mar 12:00');
  await page.getByLabel('Note').fill('paid by hand');
  await press('Acknowledge');
  await sees('2 open slots');
  await press('Backfill all');
  await sees('Thu 12 Mar 12:00: api-token has acknowledged it', 'dialog');
  await press('Call them');
  await sees('mixed: 2 backfilled.', '.notices .PASS');
  expect(callsOf('mixed')).toEqual(['2026-03-11', '2026-03-11', '2026-03-13']);
});

test('Run says which slot it serves, and calls nothing if that has changed', async () => {
  const { press, sees } = await visit(server, 'jobs?q=served');
  await press('Run served');
  await sees('It will serve the slot of Fri 13 Mar 12:00 missed', 'dialog');
  await post('served', 'run', {});
  await press('Run now');
  await sees('Nothing was done, since the call would now be an extra run', 'dialog');
  expect(callsOf('served')).toEqual(['2026-03-13']);
  await sees('It will be an extra run', 'dialog');
  await press('Run now');
  await sees('served: PASS ok', '.notices');
  expect(callsOf('served')).toHaveLength(2);
});

test('Enter, pressed twice or held, only opens the dialog, and a forbidden run asks for no name', async () => {
  const { page, button, press, sees, focused } = await visit(server);
  for (const name of ['Run keyed', 'Pause every job']) {
    await press(name);
    await expect.poll(() => page.locator('dialog .primary').isEnabled()).toBe(true);
    await page.keyboard.press('Enter');
    for (let repeat = 0; repeat < 5; repeat++) await page.keyboard.down('Enter');
    await page.keyboard.up('Enter');
    await press('Cancel');
    await expect.poll(focused).toBe(name);
  }
  expect([callsOf('keyed'), (await server.get('/api/status')).paused]).toEqual([[], false]);

  await press('Run keyed');
  await expect.poll(() => button('Run now').isEnabled()).toBe(true);
  await button('Run now').focus();
  await page.keyboard.down('Enter');
  await sees('keyed: PASS ok', '.notices');
  await page.keyboard.down('Enter');
  await page.keyboard.up('Enter');
  expect([callsOf('keyed').length, await page.locator('dialog').count()]).toEqual([1, 0]);

  await press('Run purge');
  await sees('It cannot run now: DEV_CRON_DESTRUCTIVE_ENABLED is false', 'dialog');
  expect([await page.getByLabel('to confirm').count(), await button('Run now').isEnabled()]).toEqual([
    0,
    false,
  ]);
});

test('a pause, a policy or an open slot that has changed behind its dialog is left as it is', async () => {
  const { page, press, sees, refresh } = await visit(server, 'job?name=raced');
  const patch = (body) => server.call('PATCH', '/api/scheduler/jobs/raced', body);
  const race = async (action, meanwhile, verb, news) => {
    await refresh();
    await press(action);
    await meanwhile();
    await press(verb);
    await sees(`Nothing was done, since ${news}`, 'dialog');
    await press('Cancel');
  };
  const pauseAll = (note) => () => server.call('PUT', '/api/pause', { note });
  const by = 'was paused meanwhile by api-token until resumed';
  await race('Pause raced', () => patch({ paused: true, note: 'one' }), 'Pause', `raced ${by}: one`);
  await race('Resume raced', () => patch({ paused: true, note: 'two' }), 'Resume', `raced ${by}: two`);
  await race('Pause every job', pauseAll('three'), 'Pause', `every job ${by}: three`);
  await race('Resume every job', pauseAll('four'), 'Resume', `every job ${by}: four`);
  expect(await server.get('/api/scheduler/jobs/raced')).toMatchObject({
    own_pause: { note: 'two' },
    pause: { note: 'four' },
  });
  await server.call('DELETE', '/api/pause');
  await patch({ paused: false });

  const changeDays = async () => {
    await page.getByLabel('sun').press('Space');
    await patch({ schedule_policy: { days: ['wed', 'thu', 'fri'] } });
  };
  await race('Policy raced', changeDays, 'Save', 'the policy of raced was changed meanwhile');
  failing.add('raced');
  const fail = (from) => () => post('raced', 'backfill', { from });
  await race('Acknowledge all', fail('2026-03-11'), 'Acknowledge', 'the open slots of raced have changed');
  await race(
    'Acknowledge Thu 12 Mar 12:00',
    fail('2026-03-12'),
    'Acknowledge',
    'that slot was called meanwhile',
  );
  expect((await server.get('/api/scheduler/jobs/raced/open')).total).toBe(3);
});

test('a pause until a date says that it includes that day', async () => {
  const { page, press, sees } = await visit(server, 'jobs?q=paused');
  await press('Pause paused');
  await page.getByLabel('Until').fill('monday');
  await press('Pause');
  await sees('expected a duration such as 2h', 'dialog');
  await page.getByLabel('Until').fill('2027-01-04');
  await press('Pause');
  await sees('Paused paused until the end of Mon 4 Jan 2027', '.notices');
  await sees('until the end of Mon 4 Jan 2027', row('paused'));
});

test('a long name wraps in a dialog, and a notice leaves the last button within reach', async () => {
  const { page, button, press, sees } = await visit(server);
  const isOnTop = (element) => {
    const { left, right, top } = element.getBoundingClientRect();
    return [left + 5, right - 5].every((x) => document.elementFromPoint(x, top + 5) === element);
  };
  for (const [name, width] of [
    [LONG_NAMES[1], 1280],
    [LONG_NAMES[0], 390],
  ]) {
    await page.setViewportSize({ width, height: 700 });
    await press(`Run ${name}`);
    await expect.poll(() => button('Run now').evaluate(isOnTop)).toBe(true);
    expect(await page.locator('dialog').evaluate((each) => each.scrollWidth - each.clientWidth)).toBe(0);
    await press('Cancel');
  }
  await press('Run broken');
  await sees('Its handler may have done some or all of the work', 'dialog');
  await press('Run now');
  await sees('broken: FAIL', '.notices');
  const last = page.locator('main button').last();
  await last.focus();
  expect(await last.evaluate(isOnTop)).toBe(true);
});

test("a slot's badge is its state, and an outage is blamed on the tick that did not come", async () => {
  const { go, sees, textOf } = await visit(server);
  for (const [name, state] of [
    ['refused', 'pending'],
    ['broken', 'failed'],
  ]) {
    await go(`job?name=${name}`);
    await expect.poll(() => textOf('.answer h3')).toBe(`Sat 14 Mar 10:00 ${state}`);
  }

  await go('history?job=poll');
  await sees('no tick came after the one at Tue 10 Mar 23:00:01', 'tbody');
  await go('job?name=poll');
  await sees('no tick came', 'main');
  expect(await textOf('body')).not.toContain('a later slot');
});

test("a job's page has each run's period, result and error text, a chart, and a run with parameters", async () => {
  const html = '<img src=x><b>acme</b> & co';
  const { page, go, press, sees, textOf } = await visit(server, 'job?name=told');
  for (const [day, status, body] of [
    [11, 200, { result: { processed: 1200, refunds: -3 } }],
    [12, 500, { error: { message: html } }],
    [13, 200, { result: { processed: 600 } }],
  ]) {
    replies.set('told', [status, body]);
    await post('told', 'backfill', { from: `2026-03-${day}`, to: `2026-03-${day}`, params: {} });
  }
  await page.reload();
  await sees(`failed expected HTTP 2xx, found 500 ${html}`, '.open');
  await sees('period Thu 12 Mar 12:00 until Fri 13 Mar 12:00 ✓ PASS ok', '.answer');
  await sees('processed 600', '.attempts');
  await sees('from 600 to 1,200 in 2 runs', '.charts');
  const heights = await page
    .getByRole('img', { name: 'processed, oldest first: 1200, 600' })
    .locator('rect')
    .evaluateAll((bars) => bars.map((bar) => bar.getBBox().height));
  expect(heights[0] / heights[1]).toBeCloseTo(2, 0);
  await expectAccessible(page, 'a job with results');

  await press('Backfill Thu 12 Mar 12:00');
  await page.getByLabel('tenant').fill(html);
  await sees('Slots that have not passed with these values', 'dialog');
  await press('Call them');
  await sees('told: 1 backfilled. 1 slot still open', '.notices');
  await press('Run told');
  await page.getByLabel('limit').fill('5');
  await sees('It will be an extra run', 'dialog');
  await expectAccessible(page, 'a dialog with parameters');
  await press('Run now');
  await sees('told: PASS ok processed 600 with tenant=all, limit=5', '.notices');
  const queries = api.requests
    .filter(({ url }) => url.startsWith('/told'))
    .map(({ url }) => decodeURIComponent(url));
  expect(queries.slice(-3)).toEqual(['/told?tenant=all', `/told?tenant=${html}`, '/told?tenant=all&limit=5']);
  await sees(`with tenant=${html}`, 'section tbody');
  expect([await textOf('.open h2'), await page.locator('img').count()]).toEqual(['1 open slot', 0]);
  await go('audit');
  await sees(`through Thu 12 Mar 12:00 with tenant=${html}`);
  await sees('Ran it by hand with tenant=all, limit=5');
});

test('a long job shows since when it runs; hours, a job by hand and one that fires once are shown as such', async () => {
  const { page, go, press, button, sees } = await visit(server, 'jobs?q=export');
  replies.set('export', [202, {}]);
  await press('Run export');
  await sees('period Thu 12 Mar 12:00 until Fri 13 Mar 12:00', 'dialog');
  await press('Run now');
  await sees('export: RUN started', '.notices');
  await sees('running missed since Sat 14 Mar 10:00:05', row('export'));
  await sees('export running', '.health');
  expect(await button('Run export').isEnabled()).toBe(false);
  await go('timeline?q=export');
  await sees('▶', row('export'));

  await go('job?name=evening');
  await press('Run evening');
  await sees('It cannot run now', 'dialog');
  await page.getByLabel('outside its hours').press('Space');
  await press('Run now');
  await sees('evening: PASS ok', '.notices');
  const path = '/api/scheduler/jobs/evening';
  const { schedule_policy } = await server.get(path);
  expect((await server.call('PATCH', path, { schedule_policy })).body.policy_overridden).toBe(false);

  await go('job?name=reindex');
  await sees('It runs only by hand');
  expect([await button('Backfill').count(), await page.locator('main [role=alert]').count()]).toEqual([0, 0]);
  await go('calendar');
  await sees('12 launched 09:00 missed', '.month');
  await sees('23 launch 09:00 24', '.month');
});
