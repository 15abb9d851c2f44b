import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { launchBrowser } from '../support/browser.ts';
import { setUp } from '../support/fixtures.ts';
import { API_TOKEN, job, serve } from '../support/project.ts';

const html = (where) => `<img src=x onerror="document.title='${where}'"><b>${where}</b>`;
let browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

async function signedIn(options) {
  const { api, project } = await setUp([job('a', '1m', { description: html('description') }), job('b')], {
    DISPATCH_API_TOKEN: API_TOKEN,
  });
  const server = await serve(project, { at: '10:00:00' });
  const page = await browser.newPage(options);
  onTestFinished(() => page.close());
  const trouble = [];
  page.on('pageerror', (error) => trouble.push(error.message));
  page.on(
    'console',
    (message) => /Content Security|Trusted/.test(message.text()) && trouble.push(message.text()),
  );
  page.on('request', (request) => request.url().startsWith(server.url) || trouble.push(request.url()));

  expect((await page.goto(server.url)).headers()['content-security-policy']).toContain("default-src 'none'");
  for (const token of ['wrong', API_TOKEN]) {
    await page.getByLabel('DISPATCH_API_TOKEN').fill(token);
    await page.keyboard.press('Enter');
    await page.getByText(token === 'wrong' ? 'not accepted' : 'Unhealthy').waitFor();
  }
  const press = (name) => page.getByRole('button', { name, exact: true }).click();
  const sees = (text) => expect.poll(() => page.locator('body').innerText()).toContain(text);
  const open = async (name) => {
    await page.getByRole('link', { name, exact: true }).click();
    await page.locator(`nav a[aria-current][href="#${name}"]`).waitFor();
  };
  return { api, project, server, page, trouble, press, sees, open };
}

test('an operator pauses, sees the skip, blacks out, changes a policy and runs a job; HTML stays text', async () => {
  const { api, project, page, trouble, press, sees, open } = await signedIn();
  await sees(html('description'));
  await press('Pause a');
  await page.getByLabel('Note').fill(html('note'));
  await press('Pause');
  await sees(html('note'));

  api.handle = (_, response) =>
    response.end(JSON.stringify({ ok: false, error: { error_code: html('error') } }));
  await project.tick('10:00:01');
  await sees('SKIP paused');
  await open('history');
  await page.getByLabel('Outcome').selectOption('FAIL');
  await sees(html('error'));
  await expect.poll(() => page.locator('tbody tr').count()).toBe(1);
  await open('timeline');
  expect(await page.locator('.timeline td[title]').allInnerTexts()).toEqual(['–', '✕']);

  await open('calendar');
  await sees('대체공휴일');
  await press('Add a blackout');
  await page.getByLabel('Start').fill('2026-02-30');
  await press('Add');
  await sees('start: expected a real date');
  await page.getByLabel('Start').fill('2026-03-20');
  await press('Add');
  await expect
    .poll(() => page.locator('.month td', { hasText: 'blackout' }).allInnerTexts())
    .toEqual(['20\nblackout']);
  expect(await project.json('blackout list')).toMatchObject([{ start: '2026-03-20' }]);
  await press('Remove blackout 1');
  await press('Remove');
  await sees('No blackouts');

  await open('jobs');
  await press('Policy b');
  await page.getByLabel('Mode').selectOption('always');
  await page.getByLabel('sun').uncheck();
  await press('Save');
  await sees('holidays too, mon tue wed thu fri sat, overridden');
  api.handle = (_, response) => response.end();
  await press('Run b');
  expect(api.jobs()).toEqual(['b']);
  await press('Run now');
  await sees('b: PASS ok');

  await open('audit');
  await sees(html('note'));
  expect((await project.json('audit')).map(({ source }) => source)).toEqual(Array(4).fill('console'));
  expect([trouble, await page.title(), await page.locator('img').count()]).toEqual([[], 'dispatch', 0]);
});

test('it works by keyboard on a narrow, dark screen, and says when the server has gone', async () => {
  const { project, server, page, sees, open } = await signedIn({
    viewport: { width: 360, height: 700 },
    colorScheme: 'dark',
  });
  const focused = () => page.evaluate(() => document.activeElement.getAttribute('aria-label'));
  for (let presses = 0; presses < 20 && (await focused()) !== 'Pause b'; presses++)
    await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await page.keyboard.press('Enter');
  await expect.poll(focused).toBe('Resume b');

  await project.tick('10:00:01');
  for (const view of ['timeline', 'history', 'calendar', 'audit', 'jobs']) {
    await open(view);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), view).toBe(360);
  }
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe('rgb(20, 23, 28)');
  server.child.kill('SIGKILL');
  await sees('does not answer');
});
