/** What the console tells an operator. All but the last test leave the site as they found it. */
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { READ_TOKEN, startBadWeek } from '../support/bad-week.ts';
import { expectAccessible, row, useConsole } from '../support/console.ts';

const { visit } = useConsole();
let week;
beforeAll(async () => {
  week = await startBadWeek();
});
afterAll(() => week?.stop());

test('the banner and the rows give the cause, with jobs in trouble first and times in words', async () => {
  const { page, sees, textOf } = await visit(week.server);
  await sees('syncOrders is failing: api-error: SHOP_TIMEOUT', '.health');
  await sees('SHOP_TIMEOUT', row('syncOrders'));
  await sees('missed', row('dailyReport'));
  expect((await textOf('[data-label=Job] a')).split(' ').slice(0, 4)).toEqual([
    'syncOrders',
    'dailyReport',
    'nyseClose',
    'backup',
  ]);
  await sees('At 16:00 (America/New_York)', row('nyseClose'));
  await sees('Sun 15 Mar 05:00 Sat 14 Mar 16:00 in America/New_York', row('nyseClose'));
  expect(await textOf('body')).not.toMatch(/\dT\d/);

  await page.keyboard.press('/');
  await page.keyboard.type('SALAR');
  await expect.poll(() => textOf('[data-label=Job] a')).toBe('payroll');
});

test('history shows each slot of a record, why it was lost, and what ran late', async () => {
  const { page, go, sees, textOf } = await visit(week.server, 'history?job=dailyReport');
  await sees(
    'Thu 12 Mar 09:00 Fri 13 Mar 09:00 dailyReport – SKIP misfire 2 missed no tick came in that minute',
  );
  await sees('SKIP weekend 2026-03-14 is on a weekend');
  await go('history?job=backup');
  await sees('PASS ok started 47m late');
  await go('history?job=warmCache');
  await sees('waiting for the new CDN', 'tbody');

  await go('history?job=backup&since=6h');
  await expect.poll(() => textOf('[data-label=Time]')).toBe('Sat 14 Mar 09:00');
  await go('history?job=backup');
  await page.getByLabel('Up to').fill('2026-03-12');
  await expect
    .poll(() => textOf('[data-label=Time]'))
    .toBe('Thu 12 Mar 09:00 Fri 13 Mar 09:00 Wed 11 Mar 09:00');
  await page.getByLabel('From').fill('2026-03-12');
  await expect.poll(() => textOf('[data-label=Time]')).toBe('Thu 12 Mar 09:00 Fri 13 Mar 09:00');

  await go('history?job=DAILY');
  await expect.poll(() => textOf('[data-label=Job]')).toBe('dailyReport dailyReport dailyReport');

  await go('history?job=gone&since=90m&outcome=fail&until=2026-03-14 09:30');
  await sees('No records');
  const values = await page
    .locator('.filters :is(input, select)')
    .evaluateAll((all) => all.map(({ value }) => value));
  expect(values).toEqual(['gone', 'fail', '90m', '', '2026-03-14 09:30']);
});

test('the timeline marks the whole of an outage and a pause, goes back a day and leads to its records', async () => {
  const { page, sees } = await visit(week.server, 'timeline');
  await sees('Fri 13 Mar Sat 14 Mar', 'thead');
  await sees('No tick came from Wed 11 Mar 09:01 until Sat 14 Mar 09:47');
  expect(await page.locator(`${row('payroll')} .outage`).count()).toBe(47);
  expect(await page.locator(`${row('warmCache')} td[title*=pause]`).count()).toBe(2);
  expect(await page.locator(`${row('syncOrders')} td a`).count()).toBe(48);

  await page.getByRole('link', { name: 'Day before' }).click();
  await page
    .getByRole('link', { name: /^dailyReport 09:00: 1 SKIP.*missed/ })
    .filter({ hasText: '!' })
    .click();
  await sees('2 missed', 'tbody');
  expect(await page.getByLabel('Since').inputValue()).toBe('2026-03-13T09:00:00+09:00');

  await page.goBack();
  await page.getByLabel('Day', { exact: true }).fill('2026-03-11');
  await sees('Wed 11 Mar', 'thead');
  await page.getByRole('link', { name: 'Today' }).click();
  await sees('Last 24 hours');
});

test('moved runs are on the calendar and on the page of their job, which explains any slot', async () => {
  const { page, go, sees } = await visit(week.server, 'calendar');
  await sees('20 payroll 09:00 from 22 Mar 21 22 payroll moved to 20 Mar');
  await page.getByRole('link', { name: 'office' }).click();
  await sees('16 invoices 10:00 from 14 Mar');
  await go('calendar?month=2040-05');
  await sees('projected from the statute');

  await go('job?name=payroll');
  await sees('Fri 20 Mar 09:00 moved from Sun 22 Mar run', '.columns');
  await page.getByLabel("A slot's date or time").fill('2026-03-20');
  await page.keyboard.press('Enter');
  await sees('It will run, if a tick comes. Its slot moved', '.answer');
});

test("the report puts a month's gaps first, lists a job's slots, and saves the CSV that the command prints", async () => {
  const { page, go, button, sees } = await visit(week.server, 'report', { token: READ_TOKEN });
  await sees(
    "dailyReport 2 gaps 1 of 3 passed Sun 1 Mar 00:00 until Wed 11 Mar 09:00: before the job's",
    'tbody tr:first-child',
  );
  await page.locator('main').getByRole('link', { name: 'dailyReport' }).click();
  await sees('Wed 11 Mar 09:00 passed PASS at Wed 11 Mar 09:00:01', 'section tbody');
  await sees('Thu 12 Mar 09:00 missed gap', 'section tbody');

  const [download] = await Promise.all([page.waitForEvent('download'), button('Download CSV').click()]);
  const printed = await week.project.run('report dailyReport --month 2026-03 --csv', {
    stripFinalNewline: false,
    encoding: 'buffer',
  });
  expect(download.suggestedFilename()).toBe('report-2026-03.csv');
  expect(readFileSync(await download.path())).toEqual(Buffer.from(printed.stdout));

  await go('report?job=warmCache');
  await sees('1 gap 2 of 147 passed, 144 covered by a later run');
  await go('report?month=2026-04');
  await sees('expected a month that has begun', '[role=alert]');
});

test.each([
  ['a laptop', { viewport: { width: 1280, height: 800 } }],
  ['a dark phone', { viewport: { width: 360, height: 700 }, colorScheme: 'dark' }],
])('axe finds nothing serious on any screen of %s, and none is too wide', async (_, options) => {
  const { page, go, press, sees } = await visit(week.server, '', options);
  const check = (screen) => expectAccessible(page, screen);
  for (const [screen, text] of Object.entries({
    jobs: 'Pay salaries',
    'timeline?q=r': 'No tick came',
    history: '47m late',
    calendar: 'payroll 09:00',
    'report?job=dailyReport': 'Slots of',
    audit: 'Paused until',
    'job?name=dailyReport': 'The rules',
  })) {
    await go(screen);
    await sees(text, 'main');
    await check(screen);
  }
  await press('Backfill all');
  await sees('would be called');
  await check('a dialog');
  await press('Cancel');
  await press('Sign out');
  await sees('Sign in');
  await check('sign in');
});

test('the read token sees everything and is offered no change', async () => {
  const { go, sees, textOf } = await visit(week.server, '', { token: READ_TOKEN });
  for (const [screen, text] of [
    ['jobs', 'Pay salaries'],
    ['job?name=dailyReport&at=2026-03-12', 'no tick came'],
    ['calendar', 'No blackouts'],
  ]) {
    await go(screen);
    await sees(text, 'main');
    expect((await textOf('button')).replace(' Explain', '')).toBe('Sign out');
  }
  await sees('read-only', 'header');
});

test('three clicks lead from the banner to the cause and the cure', async () => {
  const { page, button, press, go, sees, textOf } = await visit(week.server);
  week.api.requests.length = 0;
  await page.locator('.health').getByRole('link', { name: 'dailyReport' }).click();
  await sees('It did not run: no tick came in that minute. The one before came at Wed 11 Mar 09:00:01.');
  await button('Backfill all').click();
  await sees('2 slots would be called, oldest first. Thu 12 Mar 09:00 Fri 13 Mar 09:00', 'dialog');
  expect(week.api.requests).toEqual([]);
  await button('Call them').click();
  await sees('dailyReport: 2 backfilled');
  expect(week.api.requests.map(({ headers }) => headers['x-dispatch-scheduled-at'].slice(0, 10))).toEqual([
    '2026-03-12',
    '2026-03-13',
  ]);

  await go('job?name=warmCache');
  await press('Acknowledge Sat 14 Mar 10:00');
  await press('Acknowledge');
  await sees('It was acknowledged by api-token', '.answer');

  await go('job?name=syncOrders');
  await press('Acknowledge all');
  await page.getByLabel('Note').fill('the shop knows');
  await press('Acknowledge');
  await go('audit');
  await sees('Acknowledged every failed and missed slot: the shop knows');
  await sees('Acknowledged the skipped slot of Sat 14 Mar 10:00');
  await sees('Backfilled Thu 12 Mar 09:00 through');
  // The backfilled records were written last, and still stand at their own times.
  await go('history?job=dailyReport');
  await expect
    .poll(async () => (await textOf('[data-label=Time]')).match(/\d+(?= Mar)/g))
    .toEqual(['14', '13', '12', '11']);
  await expect.poll(() => page.locator('.health').innerText()).not.toMatch(/syncOrders|dailyReport/);
});
