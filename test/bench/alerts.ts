/**
 * An idle tick with its comparison for the alerts, beside one of release 1.1.0 with no webhook, which made none.
 * Every job has a result, as it has once it has run.
 */
import { startApi } from '../support/api.ts';
import { buildRelease } from '../support/release.ts';
import { interleaved, must, reportRatio } from './measure.ts';
import { tickCase, tickedProject } from './ticks.ts';

export async function alerts() {
  const [api, receiver] = [await startApi(), await startApi()];
  for (const count of [14, 1000]) {
    const jobs = (schedule) =>
      `defaults: { schedule_policy: { mode: always } }\njobs:\n${Array.from({ length: count }, (_, index) => `  - name: job${index}\n    schedule: "${schedule}"\n    path: /job${index}\n`).join('')}`;
    const idle = async (variables, bin) => {
      const project = await tickedProject(api, jobs('* * * * *'), variables, bin);
      // Twice in that day, since the edit of a rare job would be alerted.
      project.setManifest(jobs('0,30 0 29 2 *'));
      return tickCase(api, project, 0);
    };
    const times = await interleaved(61, {
      on: await idle({ DISPATCH_ALERT_URL: receiver.url }),
      off: await idle({}, `${await buildRelease('1.1.0')}/bin/dispatch`),
    });
    must(receiver.requests.length === 0, 'an idle tick sent an alert');
    reportRatio(
      `idle tick of ${count.toLocaleString('en')} jobs, with alerts / 1.1.0 without`,
      times.on,
      times.off,
      1.1,
    );
  }
}
