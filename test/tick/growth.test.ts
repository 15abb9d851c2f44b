/** What a tick and the commands read from the store grows in step with the jobs, and not with their square. */
import { expect, test, vi } from 'vitest';
import { previewTick } from '../../src/tick/dry-run.ts';
import { readRules } from '../../src/tick/read-rules.ts';
import { readSituations } from '../../src/tick/read-state.ts';
import { MINUTE } from '../../src/time/duration.ts';
import { job } from '../support/project.ts';
import { REPLIES, simulate } from '../support/simulation.ts';

const rulesOf = ({ sql, settings, now }) => readRules(sql, settings, now);

const READERS = {
  'a tick': (world) => world.tick(),
  '--dry-run': async (world) => previewTick(await rulesOf(world), world.sql, world.now),
  'list and next': async (world) =>
    readSituations(world.sql, await rulesOf(world), world.settings.jobs, world.now),
  'a tick after they are removed': (world) => {
    world.edit([job('first', '10m')]);
    return world.tick();
  },
};

/** The rows that `read` gets from the store, while so many jobs wait for one that has failed. */
function rowsRead(count, read) {
  const waiting = Array.from({ length: count }, (_, index) =>
    job(`job${index}`, '10m', { after: ['first'] }),
  );
  return simulate({ manifest: [job('first', '10m'), ...waiting] }, async (world) => {
    world.reply = REPLIES.slow;
    await world.tick();
    expect(await world.sql.all("SELECT id FROM dispatch_job_runs WHERE state = 'pending'")).toHaveLength(
      count,
    );
    world.now += MINUTE;
    const all = vi.spyOn(world.sql, 'all');
    await read(world);
    return all.mock.settledResults.flatMap(({ value }) => value).length;
  });
}

test.each(Object.keys(READERS))(
  '%s reads at most four times the rows for four times the waiting jobs',
  async (name) => {
    const [few, many] = [await rowsRead(10, READERS[name]), await rowsRead(40, READERS[name])];
    expect(many).toBeGreaterThan(few);
    expect(many).toBeLessThanOrEqual(4 * few);
  },
);
