/** The console does only what was asked for, and says only what is so. */
import { expect, test } from 'vitest';
import { row, useConsole } from '../support/console.ts';
import { stall } from '../support/fixtures.ts';
import { API_TOKEN, job } from '../support/project.ts';

const { visitNew } = useConsole();
const html = (where) => `<img src=x onerror="document.title='${where}'"><b>${where}</b>`;

test('an operator signs in and pauses by keyboard; what users and the API wrote stays text', async () => {
  const jobs = [job('a', '1m', { description: html('description') }), job('aLongerName')];
  const { api, project, server, page, go, press, sees, focused } = await visitNew(jobs, '', { token: null });
  expect((await fetch(server.url)).headers.get('content-security-policy')).toContain("default-src 'none'");
  for (const token of ['wrong', API_TOKEN]) {
    await page.getByLabel('Token').fill(token);
    await page.keyboard.press('Enter');
    await sees(token === 'wrong' ? 'not accepted' : html('description'));
  }
  const note = `${html('note')} ${'long'.repeat(200)}`;
  await press('Pause aLongerName');
  await page.getByLabel('Note').fill(note);
  await page.keyboard.press('Enter');
  await expect.poll(focused).toBe('Resume aLongerName');
  const linesOfName = () =>
    page
      .locator('main a:text-is("aLongerName")')
      .first()
      .evaluate(({ offsetHeight }) => Math.round(offsetHeight / 22));
  expect(await linesOfName()).toBe(1);

  api.handle = (_, response) =>
    response.end(JSON.stringify({ ok: false, error: { error_code: html('error') } }));
  await project.tick('10:00:06');
  await project.run('resume aLongerName');
  await go('history');
  await sees(html('error'), 'tbody');
  await go('audit');
  await sees(`api-token console on`, `tr:has-text("Paused until resumed")`);
  await sees(
    `Resumed It had been paused by api-token until resumed: ${html('note')}`,
    'tr:has-text("cli on")',
  );
  expect([await linesOfName(), await page.title(), await page.locator('img').count()]).toEqual([
    1,
    'dispatch',
    0,
  ]);
});

test('a running job is shown, no run waits unseen, and a result outlives its dialog', async () => {
  const { api, page, button, press, sees, refresh } = await visitNew([job('slow'), job('other')]);
  await press('Run other');
  await press('Cancel');
  const { reached } = stall(api, 'slow');
  await press('Run slow');
  await press('Run now');
  await reached();
  await sees('It can no longer be cancelled', 'dialog');
  expect(await button('Cancel').count()).toBe(0);
  await press('Hide');
  await refresh();
  await sees('running since', row('slow'));
  await sees('slow running', '.health');
  expect(await button('Run slow').isEnabled()).toBe(false);

  await press('Run other');
  await press('Run now');
  await sees('is busy: held by a manual run', 'dialog');
  await page.route('**/run', (route) => page.keyboard.press('Escape').then(() => route.continue()));
  await press('Run now');
  await sees('Run other: Lane main is busy', '.notices .FAIL');

  api.stop();
  await sees('slow: FAIL connection-lost', '.notices .FAIL');
  expect(api.jobs()).toEqual(['slow']);
  await expect.poll(() => page.locator('.notices > div').count()).toBe(2);
});

test('a double tap confirms nothing, and a destructive job needs its name', async () => {
  const jobs = [job('plain'), job('purge', '1m', { destructive: true })];
  const { api, page, button, press, sees } = await visitNew(jobs, '', {
    viewport: { width: 360, height: 700 },
    hasTouch: true,
    variables: { DEV_CRON_DESTRUCTIVE_ENABLED: true },
  });
  await button('Run plain').waitFor();
  // The dialog is held at the instant that it appears, however slow this machine is.
  const devTools = await page.context().newCDPSession(page);
  await devTools.send('Animation.setPlaybackRate', { playbackRate: 0 });
  await button('Run plain').tap();
  const { x, y } = await button('Run now').boundingBox();
  await page.touchscreen.tap(x + 9, y + 9);
  await devTools.send('Animation.setPlaybackRate', { playbackRate: 1 });
  await button('Cancel').tap();

  await press('Run purge');
  const name = page.getByLabel('to confirm');
  await name.fill('plain');
  await name.press('Enter');
  expect([await button('Run now').isEnabled(), api.jobs()]).toEqual([false, []]);
  await name.fill('purge');
  await press('Run now');
  await sees('purge: PASS ok', '.notices .PASS');
  expect(api.jobs()).toEqual(['purge']);
});

test('the banner does not stay healthy behind a dialog or before a stopped server, and slow replies arrive', async () => {
  const { project, server, page, press, sees, textOf } = await visitNew([job('a')], '', {
    before: (page) => page.clock.install(),
  });
  const after = async (ms, text) => {
    const seen = async () => {
      await page.clock.runFor(ms);
      return textOf('.health');
    };
    await expect.poll(seen).toContain(text);
  };
  await project.tick('10:00:05');
  await after(1000, '✓ Healthy');
  await press('Pause a');
  await page.getByLabel('Note').fill('half a th');
  server.child.kill('SIGSTOP');
  await after(1000, '? Unknown The server does not answer. What follows is from Tue 10 Mar 10:00:05');
  project.setClock('10:30:00');
  server.child.kill('SIGCONT');
  await after(1000, 'No tick has come');
  expect(await page.getByLabel('Note').inputValue()).toBe('half a th');

  // Every reply takes longer than the time between two polls.
  await page.route('**/api/**', async (route) => {
    await page.clock.runFor(6000);
    await route.continue();
  });
  await page.reload();
  await sees('Every minute', 'main');
  await page.unrouteAll({ behavior: 'ignoreErrors' });
});

test('a policy overrides only what was changed, and one that can never run is refused', async () => {
  const { project, page, press, sees, refresh } = await visitNew([
    job('a', '0 9 * * mon', { schedule_policy: { roll: 'none' } }),
  ]);
  await press('Policy a');
  await press('Save');
  await sees('Nothing was changed');
  expect(await project.json('audit')).toEqual([]);

  await press('Policy a');
  await page.getByLabel('mon').press('Space');
  await press('Save');
  await sees('a would never run', 'dialog');
  await page.getByLabel('mon').press('Space');
  await page.getByLabel('sun').press('Space');
  await press('Save');
  await sees('workdays only, mon tue wed thu fri sat, overridden', row('a'));
  project.setManifest([job('a', '0 9 * * mon', { schedule_policy: { mode: 'always' } })]);
  expect(await project.json('policy a')).toMatchObject({ mode: 'always' });
  await refresh();
  await sees('holidays too', row('a'));

  await press('Policy a');
  await page.getByLabel('Go back to the manifest').press('Space');
  await press('Save');
  await sees('a now runs on holidays too, as in the manifest');
});

test('a row keeps its own pause under that of all, and a broken manifest shows in rows and records', async () => {
  const { api, project, server, go, press, sees, refresh, textOf } = await visitNew([
    job('a'),
    job('b'),
    job('c'),
  ]);
  for (const name of ['a', 'b'])
    await server.call('PATCH', `/api/scheduler/jobs/${name}`, { paused: true, note: 'its own' });
  await server.call('PUT', '/api/pause', { note: 'of all' });
  await refresh();
  await sees('every job is paused paused by api-token until resumed: its own', row('a'));
  await press('Resume a');
  await press('Resume');
  await sees('a stays paused, since every job is', '.notices');
  await press('Resume every job');
  await press('Resume');
  await sees('Still paused separately: 1 job', '.notices');

  api.handle = (_, response) => response.writeHead(500).end();
  await server.call('POST', '/api/scheduler/jobs/c/run');
  project.setManifest('jobs: [');
  await refresh();
  await sees('failing manifest-refused', row('c'));
  expect(await textOf('[data-label="Next run"]')).toBe('– – –');

  project.setManifest([job('c')]);
  await project.tick('10:00:06');
  project.setManifest('jobs: [');
  await project.run('--once', { at: '10:01:01' });
  project.setManifest([job('c')]);
  await project.tick('10:02:01');
  await go('history?job=c');
  await sees('SKIP misfire missed the tick refused the manifest');
});

test('a blackout reads the same wherever it is shown, and one that stops nothing is refused', async () => {
  const jobs = [job('ny', '0 9 * * *', { schedule_policy: { timezone: 'America/New_York' } })];
  const { project, page, go, press, sees, textOf } = await visitNew(jobs, 'calendar');
  const add = async (fields) => {
    await press('Add a blackout');
    for (const [name, value] of Object.entries(fields))
      await page.locator(`dialog [name=${name}]`).fill(value);
    await press('Add');
  };
  const words = 'for ny, Fri 20 Mar through Sun 22 Mar: audit';
  await add({ start: '2026-03-20', end: '2026-03-22', job: 'ny', note: 'audit' });
  await sees(`Added the blackout ${words}`, '.notices');
  await expect.poll(() => textOf('.month td:has-text("blackout") b')).toBe('20 21 22');
  for (const [start, refusal] of [
    ['2026-03-21', 'covers that range already'],
    ['2026-03-08', 'wholly in the past'],
    ['2026-02-30', 'expected a real date'],
  ]) {
    await add({ start, job: 'ny' });
    await sees(refusal, 'dialog');
    await press('Cancel');
  }
  await press('Remove blackout 1');
  await sees(words, 'dialog');
  await press('Remove');
  await sees('No blackouts');
  await go('audit');
  await expect
    .poll(() => textOf('[data-label=Change]'))
    .toBe(`Removed the blackout ${words} Added the blackout ${words}`);
  const [removed, added] = await project.json('audit');
  expect(removed.before).toEqual(added.after);
});

test('with 60 jobs the failing one comes first, and a refresh keeps the scroll, the focus and the selection', async () => {
  const jobs = Array.from({ length: 60 }, (_, index) => job(`job${index}`, index < 59 ? '5 10 * * *' : '1m'));
  const { api, project, page, button, sees, textOf, focused, refresh } = await visitNew(jobs);
  await button('Run job14').focus();
  await page
    .locator(`${row('job14')} a`)
    .evaluate((link) => getSelection().selectAllChildren(link.closest('tr').cells[1]));
  const place = async () => [
    Math.round((await button('Run job14').boundingBox()).y),
    await focused(),
    await page.evaluate(() => getSelection().toString()),
  ];
  const [y, ...rest] = await place();
  api.handle = (_, response) => response.writeHead(500).end();
  await project.tick('10:00:05');
  await refresh();
  await sees('job59', 'tbody tr:first-child');
  expect(await place()).toEqual([expect.closeTo(y, -1), ...rest]);
  expect(rest).toEqual(['Run job14', expect.stringContaining('At 10:05')]);

  project.setClock('10:05:01');
  await project.tick('10:05:01');
  await refresh();
  await sees('and 57 more like these', '.health');
  expect(await page.locator('.health li').count()).toBeLessThan(7);
  await page.getByRole('link', { name: 'Next' }).click();
  await sees('Page 2 of 3');
  expect([await page.evaluate(() => scrollY), await textOf('tbody tr:first-child a')]).toEqual([0, 'job25']);
});

test('a long list keeps its rows and its place through Back and a reload, in the history, the audit and the jobs', async () => {
  const jobs = Array.from({ length: 105 }, (_, index) => job(`job${index}`, '0 10 * * *'));
  const { project, server, page, go, press, sees, textOf } = await visitNew(jobs, 'audit');
  await project.tick('10:00:06');
  const blackout_ranges = Array.from({ length: 55 }, (_, index) => ({ start: `${2030 + index}-01-01` }));
  for (const name of ['job103', 'job104'])
    await server.call('PATCH', `/api/scheduler/jobs/${name}`, { schedule_policy: { blackout_ranges } });
  const rows = page.locator('tbody tr');
  const place = () =>
    page.evaluate(() => [document.querySelectorAll('tbody tr').length, Math.round(scrollY)]);
  for (const [screen, count] of [
    ['jobs', 25],
    ['history', 100],
    ['audit', 100],
  ]) {
    await go(screen);
    if (count > 50) {
      await expect.poll(() => rows.count()).toBe(50);
      await press('Show older');
    }
    await expect.poll(() => rows.count()).toBe(count);
    const link = rows.nth(count - 5).locator('a:text("job")');
    await link.scrollIntoViewIfNeeded();
    const left = await place();
    expect(left[1]).toBeGreaterThan(500);
    await link.click();
    await sees('Coming runs');
    await page.goBack();
    await expect.poll(place).toEqual(left);
    if (screen === 'audit')
      await server.call('PATCH', '/api/scheduler/jobs/job0', { schedule_policy: { mode: 'always' } });
    await page.reload();
    await expect.poll(place).toEqual(left);
  }

  // The change of job0 is newer than the list.
  expect(await textOf('tr:first-child [data-label=For]')).toBe('job104');
  await page.getByRole('link', { name: 'Show the newest' }).click();
  await expect.poll(() => textOf('tr:first-child [data-label=For]')).toBe('job0');
});

test('the banner leads from slow jobs to the list of those that are running', async () => {
  const names = ['a', 'b', 'c', 'd'];
  const slow = (name) => job(name, '0 10 * * *', { lane: name, timeout: '1h', alert: { slower_than: '1m' } });
  const { api, project, page, sees, refresh } = await visitNew(names.map(slow), 'audit');
  const { reached } = stall(api, ...names);
  project.start(['--once']);
  await reached(4);
  project.setClock('10:02:00');
  await refresh();
  await page.locator('.health a:text("and 1 more like these")').click();
  expect(page.url()).toContain('show=running');
  await sees('running since', row('d'));
});

test('in the hour that comes twice, Backfill calls the slot that it stands beside', async () => {
  const schedule_policy = { mode: 'always', timezone: 'America/New_York' };
  const jobs = [job('hourly', '30 * * * *', { every_slot: true, schedule_policy })];
  const { api, project, go, press, sees } = await visitNew(jobs, 'audit');
  // In Seoul, New York's two 01:30 are 14:30 and 15:30.
  for (const time of ['13:30:01', '16:30:01']) await project.tick(`2026-11-01 ${time}`);
  project.setClock('2026-11-01 16:31:00');
  await go('job?name=hourly');
  await press('Backfill Sun 1 Nov 15:30');
  await press('Call them');
  await sees('hourly: 1 backfilled', '.notices');
  expect(api.requests.at(-1).headers['x-dispatch-scheduled-at']).toBe('2026-11-01T01:30:00-05:00');
});

test('the timeline leads to a failure that was cured, on whatever page its job is', async () => {
  const jobs = Array.from({ length: 42 }, (_, index) => job(`job${index}`, `0 ${index < 41 ? 23 : 2} * * *`));
  const { api, project, server, page, go, sees } = await visitNew(jobs);
  api.handle = (_, response) => response.writeHead(api.requests.length === 1 ? 500 : 200).end();
  await project.tick('02:00:01');
  project.setClock('08:00:00');
  await server.call('POST', '/api/scheduler/jobs/job41/run');
  await go('timeline');
  await sees('job41 failed on Tue 10 Mar 02:00', '.failed');
  await page.locator('.failed a').click();
  await sees('FAIL http-status', row('job41'));
  await go('timeline?page=2');
  await sees('✕', row('job41'));
});

test('the calendar draws every rare run as it will be, follows an edit, and says when it cannot', async () => {
  const jobs = [
    job('payroll', '0 9 25 * *', { schedule_policy: { roll: 'preceding' } }),
    job('nyClose', '0 16 9 * *', { schedule_policy: { timezone: 'America/New_York' } }),
    ...['w', 'x', 'y', 'z'].map((name) => job(name, '0 9 17 * *')),
  ];
  const { project, server, page, sees, textOf, refresh } = await visitNew(jobs, 'calendar');
  await project.tick('10:00:06');
  await sees('25 payroll 09:00 26', '.month');
  await page.getByText('and 1 more').click();
  await sees('z 09:00', '.month');

  project.setManifest({
    calendar: { holidays: [{ date: '2026-03-25', name: 'Founding' }] },
    jobs,
  });
  await refresh();
  await sees('24 payroll 09:00 from 25 Mar 25 Founding payroll moved to 24 Mar', '.month');
  await server.call('POST', '/api/blackouts', { start: '2026-03-24' });
  await refresh();
  await sees('payroll 09:00 from 25 Mar will not run: blackout', '.month');

  await page.getByLabel('Go to').fill('2026-04-20');
  await sees('10 nyClose 05:00 Thu 9 Apr 16:00 in America/New_York 11', '.month');
  await page.getByLabel('Job').fill('pay');
  await page.keyboard.press('Enter');
  await expect.poll(() => textOf('.month .slot')).toBe('payroll 09:00 from 25 Apr');
  await page.route('**/api/slots*', (route) => route.abort());
  await page.getByRole('link', { name: 'Today' }).click();
  await sees('March 2026');
  await sees('The runs may be missing or out of date', '[role=alert]');
});

test('a job shows what it waits for, an edit is in the audit trail, and verify says what it found', async () => {
  const jobs = [job('extract', '0 10 * * *'), job('load', '0 10 * * *', { after: ['extract'] })];
  const { api, project, server, go, press, sees, textOf, refresh } = await visitNew(jobs);
  api.handle = (_, response) => response.writeHead(500).end();
  await project.tick('10:00:05');
  await refresh();
  await sees('waiting for extract', 'tr:has([data-label=Job] a:text-is("load"))');

  const renamed = job('store', '0 11 * * *', { id: 'load', path: '/load' });
  project.setManifest({ guard: { path: '/_dispatch' }, jobs: [jobs[0], renamed] });
  await project.tick('10:00:06');
  await refresh();
  await press('Verify the API');
  await press('Verify');
  await sees('could not be verified', '.notices .FAIL');
  await go('audit');
  await sees('store.schedule: 0 10 * * * → 0 11 * * *');

  const extract = { ...jobs[0], body: { key: 1 }, method: 'POST', schedule_policy: { days: ['mon', 'tue'] } };
  project.setManifest({ guard: { path: '/_dispatch' }, jobs: [extract, { ...renamed, retries: 2 }] });
  await project.tick('10:00:07');
  for (const note of ['first', 'second']) await server.call('PUT', '/api/pause', { note });
  await server.call('PATCH', '/api/scheduler/jobs/store', { schedule_policy: { mode: 'workday' } });
  await project.run('token add mina --read-only');
  await refresh();
  await sees('the API Added the read-only token of mina', 'tbody');
  await sees('Kept “workdays only”, and made it override later edits', 'tbody');
  await sees('Paused until resumed: second It had been paused by api-token until resumed: first', 'tbody');
  await sees('extract, store Edited the manifest', 'tbody');
  await sees('extract.schedule_policy.days: not set → mon, tue', 'tbody');
  await sees('extract.body: added (its value is not kept', 'tbody');
  expect(await textOf('tbody')).not.toMatch(/[#{]/);
  await go('job?name=load');
  await sees('store', '.title');

  await go('jobs?show=nothing');
  await sees('show: expected all or trouble');
  await go('history');
  await sees('Unhealthy');
});
