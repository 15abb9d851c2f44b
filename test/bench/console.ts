import { startApi } from '../support/api.ts';
import { launchBrowser, signIn } from '../support/browser.ts';
import { API_TOKEN, job, serve } from '../support/project.ts';
import { interleaved, must, reportRatio } from './measure.ts';
import { tickedProject } from './ticks.ts';

/** From asking for the page, in a tab that has nothing cached, until its banner and rows have been painted. */
export async function firstScreen() {
  const [api, browser] = [await startApi(), await launchBrowser()];
  const caseOf = async (count) => {
    const jobs = Array.from({ length: count }, (_, index) =>
      job(`job${index}`, '* * * * *', { schedule_policy: { mode: 'always' } }),
    );
    const server = await serve(await tickedProject(api, jobs, { DISPATCH_API_TOKEN: API_TOKEN }));
    must((await server.get(`/api/scheduler/jobs/job${count - 1}`)).last_result, 'the last job has no result');
    let page;
    return {
      async before() {
        page = await browser.newPage();
        await signIn(page, API_TOKEN);
      },
      async run() {
        await page.goto(server.url, { waitUntil: 'commit' });
        await page.waitForFunction(() => document.querySelector('tbody tr'));
        await page.evaluate(() => new Promise(requestAnimationFrame));
      },
      after: () => page.close(),
    };
  };
  const times = await interleaved(15, { large: await caseOf(10_000), small: await caseOf(14) });
  await browser.close();
  reportRatio("the console's first screen: 10,000 jobs / 14", times.large, times.small, 3);
}
