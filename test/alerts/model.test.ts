/** No loss is silent, and nothing else makes a noise. Whole ticks run here, against a real API and a real receiver. */
import { readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { pause, resume } from '../../src/controls/pauses.ts';
import { StoreError } from '../../src/store/engine/sql.ts';
import { HOLD, holdingLanes, notingHold } from '../../src/store/locks/hold.ts';
import { openStore } from '../../src/store/open.ts';
import { applyChanges } from '../../src/store/tables/audit.ts';
import { listRuns } from '../../src/store/tables/runs.ts';
import { untold } from '../chaos/untold.ts';
import { job, seoul } from '../support/project.ts';
import { like, MINUTE, useWatched } from '../support/watched.ts';

const START = seoul('10:00:00');
const LENGTH = 70;
const JOBS = [
  [job('often', '*/2 * * * *'), (minute) => minute % 2 === 0],
  [job('prompt', '*/5 * * * *', { misfire: { policy: 'skip' } }), (minute) => minute % 5 === 0],
  [job('hourly', '20 * * * *', { lane: 'other', misfire: { window: '5m' } }), (minute) => minute % 60 === 20],
  [job('daily', '40 10 * * *', { misfire: { window: '5m' } }), (minute) => minute === 40],
];
const MANIFEST = JOBS.map(([each]) => each);

const fault = fc.record({
  kind: fc.constantFrom('api', 'crash', 'manifest', 'disk', 'receiver', 'cron'),
  from: fc.noBias(fc.integer({ min: 1, max: LENGTH })),
  minutes: fc.noBias(fc.integer({ min: 1, max: 15 })),
  /** How many commits a tick makes before it is killed, or finds the disk full. */
  commits: fc.noBias(fc.nat(5)),
});

/** Killed just after a claim. The next tick records that and runs a later slot, so no `status` ever shows it. */
const UNSEEN_CRASH = [
  { kind: 'crash', from: 2, minutes: 1, commits: 1 },
  { kind: 'cron', from: 3, minutes: 1 },
];

async function openQuickly(config) {
  const store = await openStore(config(), 'write');
  onTestFinished(store.sql.close);
  await store.sql.run('PRAGMA synchronous = OFF');
  return store;
}

/** A store that takes some commits and no more. Ticks come one after another, so its locks keep nobody out. */
function failingAfter(commits, { sql: real }, onLast) {
  let left = commits;
  const sql = {
    ...real,
    async transaction(work) {
      if (left <= 0) throw new StoreError('file', 'disk is full', 'free some space');
      const result = await real.transaction(work);
      if (--left === 0) onLast();
      return result;
    },
  };
  const lock = { sql, lost: new AbortController().signal, release: async () => {} };
  return { sql, lock: async () => lock, holderOf: async () => undefined };
}

async function play(faults) {
  const { api, receiver, project, config, edit, tick, messages } = await useWatched(MANIFEST);
  const store = await openQuickly(config);
  const [heard, requests] = [[], []];

  const tickAt = async (minute, { crash, disk } = {}) => {
    // Nothing that a killed tick goes on to do in this process counts: no request, no message and no file.
    let death;
    const die = () => {
      receiver.isDown = true;
      const files = ['ticks', 'alerts'].map((name) => project.path(`.runtime/${name}.json`));
      death = { calls: api.requests.length, files: files.map((path) => [path, readFileSync(path)]) };
    };
    const commits = crash ? crash.commits + 1 : (disk?.commits ?? Infinity);
    const at = START + minute * MINUTE + 1000;
    await tick(at, { borrowStore: async () => failingAfter(commits, store, crash ? die : () => {}) });
    for (const [path, bytes] of death?.files ?? []) writeFileSync(path, bytes);
    requests.push(...api.requests.splice(0).slice(0, death?.calls));
    heard.push(...messages.splice(0).map((text) => ({ at, text })));
  };

  let before = {};
  const end = LENGTH + 16;
  for (let minute = 0; minute <= end; minute++) {
    const active = faults.filter(({ from, minutes }) => from <= minute && minute < from + minutes);
    const now = Object.fromEntries(active.map((each) => [each.kind, each]));
    if (!now.api !== !before.api) await (now.api ? api.stop() : api.restart());
    if (now.manifest) project.setManifest('jobs: [');
    else if (before.manifest) edit(MANIFEST);
    receiver.isDown = Boolean(now.receiver);
    if (!now.cron) await tickAt(minute, now);
    before = now;
  }
  // With no job left to add to them, the daily reminder brings the last counts.
  edit([]);
  for (const minute of [end + 1, end + 25 * 60]) await tickAt(minute);

  const minutes = Array.from({ length: end + 1 }, (_, minute) => minute);
  const { runs } = await listRuns(store.sql, { outcome: 'FAIL', limit: 1000 });
  return untold({
    slots: Object.fromEntries(
      JOBS.map(([{ name }, isDue]) => [name, minutes.filter(isDue).map((minute) => START + minute * MINUTE)]),
    ),
    requests: requests.map(({ job, headers }) => ({
      job,
      slot: Date.parse(headers['x-dispatch-scheduled-at']),
    })),
    inDoubt: runs
      .filter(({ reason }) => reason === 'interrupted')
      .map(({ jobId, slot }) => ({ job: jobId, slot: slot.at })),
    heard,
  });
}

test('after any mix of faults, each slot has reached the API or has been told', async () => {
  let lost = 0;
  const property = fc.asyncProperty(fc.array(fault, { minLength: 6, maxLength: 12 }), async (faults) => {
    const counts = await play(faults);
    lost += counts.lost;
    expect(counts.untold).toBe(0);
  });
  await fc.assert(property, {
    seed: 20_260_310,
    examples: [[UNSEEN_CRASH]],
    numRuns: Number(process.env.STORIES ?? 6),
    endOnFailure: true,
  });
  expect(lost).toBeGreaterThan(50);
});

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
  const store = await openQuickly(config);
  const control = (change) =>
    applyChanges(
      store.sql,
      { user: 'u', source: 'cli', host: 'h', now: Date.now(), timezone: 'UTC' },
      change,
    );
  const told = [];
  for (let day = 1; day <= 28; day++) {
    const date = `2026-02-${String(day).padStart(2, '0')}`;
    const tickAt = async (time) =>
      told.push(...(await tick(`${date} ${time}:01`, { borrowStore: async () => store })));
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
  expect(told).toEqual(like(/^Reminder: daily is paused/, /^Reminder: daily is paused/));
  expect([await problems(), api.jobs().includes('monthly')]).toEqual([[], true]);
});
