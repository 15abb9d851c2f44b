import { isDeepStrictEqual } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { inspect } from '../../src/manifest/settings.ts';
import { withStore } from '../../src/store/open.ts';
import { FORMAT } from '../../src/store/schema/migrate.ts';
import { TABLES } from '../../src/store/schema/tables.ts';
import { listHistory } from '../../src/store/tables/history.ts';
import { readJobs } from '../../src/store/tables/jobs.ts';
import { useDatabase, usePostgres } from '../support/fixtures.ts';
import { ROOT, seoul } from '../support/project.ts';
import { formatOf } from '../support/tables.ts';
import { IS_THOROUGH, releasesOn, useReleasedStore } from './fixture.ts';

const servers = { mysql: useDatabase(), postgres: usePostgres() };
const at = '10:03:30';

/** A kill comes before every so many statements, while the new tables are filled and while the old ones are dropped. */
const STRIDES = IS_THOROUGH ? { filling: 1, dropping: 1 } : { filling: 17, dropping: 5 };

const useStore = async (engine, release) => useReleasedStore(release, await servers[engine]?.create());

describe.each(['sqlite', 'mysql', 'postgres'])('on %s', (engine) => {
  test.each(releasesOn(engine))('the store that %s wrote opens whole, and goes on', async (release) => {
    const { project, answers, tables } = await useStore(engine, release);
    if (release === '1.0.0') {
      // It overlooked the pending slot, and named the day after the holiday.
      answers.list[1].next_run = '2026-03-10T10:03:00+09:00';
      // It also let a year from KASI remove the holidays of the bundled table.
      answers['calendar 2026'] = expect.arrayContaining(answers['calendar 2026']);
    }
    for (const answer of Object.values(answers)) {
      // What follows the first sentence of a summary is advice, and is worded anew.
      answer.summary &&= expect.stringContaining(answer.summary.split('. ')[0]);
      // A later release has more rules.
      answer.rules &&= expect.arrayContaining(answer.rules.map((rule) => expect.objectContaining(rule)));
    }
    const check = async () => {
      for (const [words, answer] of Object.entries(answers))
        expect({ [words]: await project.json(words, { at }) }).toMatchObject({ [words]: answer });
    };

    const before = await tables();
    await check();
    expect(await tables()).toEqual(before);

    expect(await project.run('install', { at })).toMatchObject({ code: 0 });
    const after = await tables();
    expect([formatOf(after), Object.keys(after).sort()]).toEqual([
      FORMAT,
      TABLES.map(({ name }) => name).sort(),
    ]);
    await check();
    expect(await project.tick('10:03:40')).toEqual(['a PASS ok', 'owed PASS ok', '한글 SKIP paused']);
  });
});

describe.each(['sqlite', 'mysql'])('on %s', (engine) => {
  test('a migration that is killed between its statements loses nothing', {
    timeout: 400_000,
  }, async () => {
    const { project, tables } = await useStore(engine, '1.1.0');
    const inspection = inspect({ manifest: project.path('dispatch.yaml') }, 'operates', {});
    const read = () =>
      withStore(inspection, 'read', async ({ sql }) => [
        await listHistory(sql, { limit: 99 }),
        await readJobs(sql),
      ]);
    vi.spyOn(Date, 'now').mockReturnValue(seoul(at));
    const contents = await read();
    const node = ['--require', `${ROOT}test/support/kill-at-statement.cjs`];

    // Each attempt starts from what the last one left, and gets further.
    let kills = 0;
    let before = await tables();
    for (let statement = 1; formatOf(before) < FORMAT; kills++) {
      const killed = await project.start(['--once'], { at, node, env: { TEST_KILL_AT: statement } });
      expect(killed.signal).toBe('SIGKILL');
      const after = await tables();
      // From here on, an attempt has less to do.
      if (before.dispatch_pending && !after.dispatch_pending) statement = 1 - STRIDES.dropping;
      if (!isDeepStrictEqual(after, before)) expect(await read()).toEqual(contents);
      statement += after.dispatch_pending ? STRIDES.filling : STRIDES.dropping;
      before = after;
    }
    expect(kills).toBeGreaterThan(6);
    expect(await project.tick('10:03:40')).toEqual(['a PASS ok', 'owed PASS ok', '한글 SKIP paused']);
  });
});
