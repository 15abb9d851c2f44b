import axe from 'axe-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchBrowser, signIn } from './browser.ts';
import { setUp } from './fixtures.ts';
import { API_TOKEN, serve } from './project.ts';

/** Each look at the page costs the browser a layout. */
const UNHURRIED = { interval: 80 };

/** One browser for the file. A page fails its test if it throws, breaks its policy or asks another server. */
export function useConsole() {
  let browser;
  let shared;
  beforeAll(async () => {
    browser = await launchBrowser();
    shared = await browser.newPage();
    await signIn(shared, API_TOKEN);
  });
  afterAll(() => browser?.close());

  async function visit(server, hash = '', { token = API_TOKEN, before, ...options } = {}) {
    // A new page costs more than most tests do, so those that need nothing special take turns on one.
    const isShared = token === API_TOKEN && !before && Object.keys(options).length === 0;
    const page = isShared ? shared : await browser.newPage(options);
    const trouble = [];
    page.on('pageerror', (error) => trouble.push(error.message));
    page.on(
      'console',
      (message) => /Content Security|Trusted/.test(message.text()) && trouble.push(message.text()),
    );
    page.on(
      'request',
      (request) =>
        /^(data|blob):/.test(request.url()) ||
        request.url().startsWith(server.url) ||
        trouble.push(request.url()),
    );
    onTestFinished(async () => {
      await (isShared ? clear(page) : page.close());
      expect(trouble).toEqual([]);
    });
    await before?.(page);
    if (token && !isShared) await signIn(page, token);
    await page.goto(`${server.url}/#${hash}`);
    if (isShared) await signInAgain(page);

    // `getByRole` would work out the name of every element. axe checks the roles.
    const button = (name) =>
      page.locator(`button[aria-label="${name}"], button:not([aria-label]):text-is("${name}")`);
    const textOf = async (selector) =>
      (await page.locator(selector).allInnerTexts()).join('\n').replace(/\s+/g, ' ');
    return {
      page,
      button,
      textOf,
      /** By keyboard, which a dialog takes at once. */
      async press(name) {
        await expect.poll(() => button(name).isEnabled(), UNHURRIED).toBe(true);
        await button(name).press('Enter');
      },
      go: (to) => page.evaluate((to) => location.assign(`#${to}`), to),
      sees: (text, within = 'body') => expect.poll(() => textOf(within), UNHURRIED).toContain(text),
      focused: () =>
        page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent),
      /** In place of waiting for the next poll. */
      refresh: () => page.evaluate(() => dispatchEvent(new Event('refresh'))),
    };
  }

  /** A site of the test's own, at 10:00 on a Tuesday. */
  async function visitNew(manifest, hash, { variables, ...options } = {}) {
    const site = await setUp(manifest, { DISPATCH_API_TOKEN: API_TOKEN, ...variables });
    site.project.setClock('10:00:05');
    const server = await serve(site.project);
    return { ...site, server, ...(await visit(server, hash, options)) };
  }
  return { visit, visitNew };
}

/** Signing out ends the polls, and drops every dialog and notice, with no need to load the page again. */
async function clear(page) {
  await page.removeAllListeners();
  await page.unrouteAll({ behavior: 'ignoreErrors' });
  await page.setViewportSize({ width: 1280, height: 720 });
  await page.evaluate(() => dispatchEvent(new CustomEvent('signed-out', { detail: '' })));
}

/** A page that was newly loaded has its token already, and no form. */
function signInAgain(page) {
  return page.evaluate((token) => {
    const form = document.querySelector('.sign-in');
    if (!form) return;
    form.token.value = token;
    form.requestSubmit();
  }, API_TOKEN);
}

/** axe finds nothing serious, and the page is no wider than its window. */
export async function expectAccessible(page, what) {
  if (await page.evaluate(() => !window.axe)) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ['violations'] }));
  const grave = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  expect(
    grave.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
    what,
  ).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth), what).toBe(
    page.viewportSize().width,
  );
}

export function row(name) {
  return `tr:has(a:text-is("${name}"))`;
}
