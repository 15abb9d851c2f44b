import { execa } from 'execa';
import { chromium } from 'playwright-core';

/** A name that the browser takes for 127.0.0.1, and the server does not. */
export const PUBLIC_NAME = 'ops.test';

/** Chromium reads only the last such list, so this one repeats what the tests need of Playwright's. */
const FEATURES_OFF = [
  'HttpsUpgrades',
  'HttpsFirstBalancedModeAutoEnable',
  'PaintHolding',
  'MediaRouter',
  'OptimizationHints',
  'NetworkTimeServiceQuerying',
  'PreconnectToSearch',
  'AimEnabled',
  // These draw an address bar that nobody sees, or prepare processes and frames that no test uses.
  'WebUIOmniboxPopup',
  'WebUIOmniboxAimPopup',
  'SpareRendererForSitePerProcess',
  'RenderDocument',
];

/** The system's Chromium, told to keep to the pages that it is sent to. */
export async function launchBrowser() {
  const { failed, stdout } = await execa('which', ['chromium'], { reject: false });
  if (failed)
    throw new Error('Chromium is missing. Run: sudo apt-get install --no-install-recommends chromium');
  const quiet = [
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    '--disable-quic',
    '--no-first-run',
  ];
  return chromium.launch({
    executablePath: stdout,
    args: [
      ...quiet,
      `--disable-features=${FEATURES_OFF}`,
      `--host-resolver-rules=MAP ${PUBLIC_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
    ],
  });
}

/** Gives the console its token before it loads. */
export function signIn(page, token) {
  return page.addInitScript((token) => sessionStorage.setItem('dispatch-token', token), token);
}
