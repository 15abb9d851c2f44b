/** Prints the milliseconds that an idle tick spends on its first write: `with` all that deploys need, or `without`. */
import { hostname } from 'node:os';
import { arrive } from '../../src/hosts/arrive.ts';
import { withStoredIds } from '../../src/hosts/identities.ts';
import { shareOf } from '../../src/hosts/share.ts';
import { inspect, settingsOf } from '../../src/manifest/settings.ts';
import { mayRetireJobs } from '../../src/plan/hosts.ts';
import { writeHostFile } from '../../src/store/host-files.ts';
import { withStore } from '../../src/store/open.ts';
import { noteTick } from '../../src/store/tables/ticks.ts';

const settings = settingsOf(inspect({}, 'calls'));
const dispatcher = { host: hostname() };

withStore(settings, 'write', async ({ sql }) => {
  // A tick has written one such file by now.
  writeHostFile(settings.site, 'ticks.json', { at: Date.now(), unended: 0 });
  const [start, now] = [performance.now(), Date.now()];
  if (process.argv[2] === 'with') {
    const { self, others } = await arrive(dispatcher, sql, settings, now);
    mayRetireJobs(self, others, now);
    // For the lane, and for its rules.
    await withStoredIds(sql, await withStoredIds(sql, settings));
    const share = await shareOf({ dispatcher, lane: 'main', lock: { sql }, settings }, now);
    for (const job of share.jobs) share.changedAt(job);
  } else {
    await sql.transaction((tx) => noteTick(tx, { at: now, host: dispatcher.host, refusal: null }));
  }
  console.log(performance.now() - start);
});
