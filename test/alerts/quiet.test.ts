/** What an operator meant to happen makes no noise. Whole ticks run here, against a real API and a real receiver. */
import { expect, onTestFinished, test } from 'vitest';
import { pause, resume } from '../../src/controls/pauses.ts';
import { HOLD, holdingLanes, notingHold } from '../../src/store/locks/hold.ts';
import { openStore } from '../../src/store/open.ts';
import { applyChanges } from '../../src/store/tables/audit.ts';
import { job, seoul } from '../support/project.ts';
import { like, useWatched } from '../support/watched.ts';

test('a month with holidays, pauses and deploys sends only the reminders of a pause that has no end', async () => {
  const jobs = [
    job('often', '0-20/10 9 * * *', { timeout: '1m' }),
    job('daily', '0 9 * * *'),
    job('monthly', '10 9 25 * *'),
  ];
  const { config, tick, setClock, problems, api } = await useWatched(
    { environment: 'production', jobs },
    {},
    'CRON_',
  );
  const store = await openStore(config(), 'write');
  onTestFinished(store.sql.close);
  await store.sql.run('PRAGMA synchronous = OFF');
  const control = (change) =>
    applyChanges(
      store.sql,
      { user: 'u', source: 'cli', host: 'h', now: Date.now(), timezone: 'UTC' },
      change,
    );
  const alerted = [];
  for (let day = 1; day <= 28; day++) {
    const date = `2026-02-${String(day).padStart(2, '0')}`;
    const tickAt = async (time) =>
      alerted.push(...(await tick(`${date} ${time}:01`, { borrowStore: async () => store })));
    setClock(`${date} 08:59`);
    if (day === 3) await control(pause(null, seoul('2026-02-06 08:00'), null));
    if (day === 9) await control(pause({ id: 'daily', name: 'daily' }, null, null));
    if (day === 12) await control(resume({ id: 'daily', name: 'daily' }));
    const morning = async () => {
      for (const time of ['09:00', '09:10']) await tickAt(time);
    };
    const hold = { lanes: ['main'], purpose: HOLD, wait: 0, timezone: 'UTC' };
    await (day % 5 === 0 ? holdingLanes(store, hold, () => notingHold(store.sql, morning)) : morning());
    await tickAt('09:20');
  }
  expect(alerted).toEqual(like(/^Reminder: daily is paused/, /^Reminder: daily is paused/));
  expect([await problems(), api.jobs().includes('monthly')]).toEqual([[], true]);
});
