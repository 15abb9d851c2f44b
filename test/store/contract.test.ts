/** What both engines must do alike. */
import { describe, expect, onTestFinished, test } from 'vitest';
import { run } from '../../ops/demo/database.ts';
import { claimRecord } from '../../src/plan/records.ts';
import { makeRules } from '../../src/plan/rules.ts';
import { NO_CONTROLS } from '../../src/record/controls.ts';
import { slotAt } from '../../src/record/slot.ts';
import { connect } from '../../src/store/engine/mysql.ts';
import { write } from '../../src/store/engine/sql.ts';
import { writeClaim, writeCursorMove, writeEnd } from '../../src/store/ledger.ts';
import { openStore } from '../../src/store/open.ts';
import { prune } from '../../src/store/retention.ts';
import { applyChanges, listAudit } from '../../src/store/tables/audit.ts';
import { isClaimed } from '../../src/store/tables/claims.ts';
import { readControls } from '../../src/store/tables/controls.ts';
import { moveCursor, readCursors } from '../../src/store/tables/cursors.ts';
import { writeYear } from '../../src/store/tables/holidays.ts';
import { writeMeta } from '../../src/store/tables/meta.ts';
import { openCalls } from '../../src/store/tables/pending.ts';
import { listRuns, writeRun } from '../../src/store/tables/runs.ts';
import { noteTick, ticksBetween } from '../../src/store/tables/ticks.ts';
import { countSlotsBy } from '../../src/store/tables/timeline.ts';
import { useDatabase, useProject } from '../support/fixtures.ts';
import { job, seoul } from '../support/project.ts';
import { settingsIn } from '../support/simulation.ts';

const database = useDatabase();
const [START, MINUTE, DAY] = [seoul('10:00'), 60_000, 86_400_000];

describe.each(['SQLite', 'MySQL'])('%s', (engine) => {
  async function opened() {
    const variables = { DISPATCH_STORE_URL: engine === 'MySQL' ? await database.create() : undefined };
    const settings = settingsIn(
      useProject([job('a'), job('A'), job('한글', '1m', { path: '/k' })], variables),
    );
    const open = async (access = 'write') => {
      const store = await openStore(settings, access);
      onTestFinished(() => store.sql.close());
      return store;
    };
    const storedAt = (slot, index = 0) =>
      claimRecord(
        settings.jobs[index],
        { trigger: 'schedule', slot: slotAt(slot) },
        makeRules(settings, NO_CONTROLS, slot),
        {
          runId: crypto.randomUUID(),
          host: 'h',
          now: slot,
        },
      );
    const claim = (stored) => writeClaim({ record: stored, isOwed: false, deadline: 0 });
    const end = (stored) =>
      writeEnd(stored, { kind: 'may-have-run' }, { now: stored.slot.at, history: true });
    const store = await open();
    const record = (all) =>
      store.sql.transaction(async (tx) => {
        for (const stored of all) for (const write of [claim(stored), end(stored)]) await write(tx);
      });
    return { ...store, open, storedAt, claim, end, record };
  }

  test('a lane has one holder, who is known, and other lanes are free', async () => {
    const { lock, open } = await opened();
    const [other, request] = [
      await open(),
      { holder: { since: 1, pid: process.pid, purpose: 'a test' }, wait: 0 },
    ];
    const held = await lock('main', request);
    expect([
      await other.lock('main', request),
      await other.holderOf('main'),
      await other.holderOf('other'),
    ]).toEqual([undefined, request.holder, undefined]);
    const waiting = other.lock('main', { ...request, wait: 20_000 });
    await held.release();
    await (await waiting).release();
    expect(await other.holderOf('main')).toBeUndefined();
  });

  test('a slot is claimed once, and a job has one call at a time', async () => {
    const { sql, storedAt, claim, end } = await opened();
    const first = storedAt(START);
    await sql.transaction(claim(first));
    expect([await sql.transaction(claim(storedAt(START + MINUTE))), await openCalls(sql)]).toEqual([
      undefined,
      [{ record: first, deadline: 0 }],
    ]);
    expect([await sql.transaction(end(first)), await sql.transaction(end(first))]).toEqual([
      [first],
      undefined,
    ]);
    await expect(sql.transaction(claim(storedAt(START)))).rejects.toThrow(/UNIQUE|Duplicate/);
    expect(await openCalls(sql)).toEqual([]);
  });

  test('a cursor moves only from where the plan found it', async () => {
    const { sql } = await opened();
    const cursor = (at) => ({ at, schedule: '1m', timezone: 'UTC', enabled: true });
    const move = (from, to) =>
      sql.transaction(
        writeCursorMove({ job: 'a', from: from && cursor(from), cursor: cursor(to), skips: [] }, {}),
      );
    expect([await move(undefined, 1), await move(undefined, 2), await move(1, 3), await move(1, 4)]).toEqual([
      [],
      undefined,
      [],
      undefined,
    ]);
    expect(await readCursors(sql)).toEqual(new Map([['a', cursor(3)]]));
  });

  test('history comes back whole, in pages, and by exact name', async () => {
    const { sql, storedAt, record } = await opened();
    const all = [0, 1, 2, 0, 0].map((index, minute) => storedAt(START + minute * MINUTE, index));
    all[2].error = `'"\\ ? 😀`;
    await record(all);
    const first = await listRuns(sql, { limit: 3 });
    const second = await listRuns(sql, { limit: 3, before: first.cursor });
    expect([[...first.runs, ...second.runs], second.cursor]).toEqual([all.toReversed(), null]);
    expect(
      (await listRuns(sql, { job: 'a', outcome: 'FAIL', since: START + 1, limit: 9 })).runs,
    ).toHaveLength(2);
    expect(await countSlotsBy(sql, { from: START, until: START + DAY }, 3 * MINUTE)).toContainEqual({
      job_name: 'a',
      bucket: 1,
      outcome: 'FAIL',
      count: 2,
    });
  });

  test('history and the timeline go by when slots were due, however they moved and whenever they were written', async () => {
    const { sql, storedAt } = await opened();
    const written = START + 5 * DAY;
    const moved = { ...storedAt(START + 2 * DAY), slot: { at: START + 2 * DAY, due: START } };
    const several = {
      ...storedAt(START + 3 * DAY, 1),
      schedule: '0 10 * * *',
      firstAt: START + DAY,
      count: 3,
    };
    const manual = { ...storedAt(written, 2), trigger: 'manual', slot: null, count: null };
    for (const each of [moved, several, manual]) await writeRun(sql, each, written);
    const on = async (day) => {
      const [from, until] = [START + day * DAY, START + day * DAY + MINUTE];
      const { runs } = await listRuns(sql, {
        dueFrom: from,
        dueBefore: { until, zones: new Set(['Asia/Seoul']) },
        limit: 9,
      });
      return runs.map(({ jobId }) => jobId).join();
    };
    expect(await Promise.all([0, 1, 2, 3, 4, 5].map(on))).toEqual(['a', 'A', 'A', 'A', '', '한글']);
    const cells = await countSlotsBy(sql, { from: START, until: START + 3 * DAY }, DAY, ['a', 'A']);
    expect(cells.map(({ job_name, bucket, count }) => `${job_name} ${bucket} ${count}`)).toEqual([
      'a 0 1',
      'A 1 1',
      'A 2 1',
    ]);

    for (const [minute, host, refusal] of [
      [0, 'x', 'broken'],
      [0, 'y', null],
      [1, 'x', 'broken'],
    ])
      await noteTick(sql, { at: START + minute * MINUTE, host, refusal });
    expect(await ticksBetween(sql, START, written)).toEqual([
      { minute: START, refusal: null },
      { minute: START + MINUTE, refusal: 'broken' },
    ]);
  });

  test('retention takes a bounded bite, and leaves the newest 100 claims', async () => {
    const { sql, storedAt, record } = await opened();
    await record(Array.from({ length: 300 }, (_, minute) => storedAt(START + minute * MINUTE)));
    await sql.transaction(
      writeCursorMove(
        { job: 'a', cursor: { at: 0, schedule: '1m', timezone: 'UTC', enabled: true }, skips: [] },
        {},
      ),
    );
    await noteTick(sql, { at: START + 40 * DAY, host: 'h', refusal: null });
    await prune(sql, START + 40 * DAY + MINUTE, 30 * DAY, 0);
    expect((await listRuns(sql, { limit: 300 })).runs).toHaveLength(100);
    expect([
      await isClaimed(sql, 'a', START + 199 * MINUTE),
      await isClaimed(sql, 'a', START + 200 * MINUTE),
    ]).toEqual([false, true]);
  });

  test('retention leaves every claim that is young enough, however many there are', async () => {
    const { sql } = await opened();
    const claims = Array.from({ length: 1200 }, (_, minute) => ({
      job_name: 'a',
      slot: START + minute * MINUTE,
    }));
    await write(sql, 'INSERT', 'dispatch_claims', ...claims);
    await moveCursor(sql, 'a', undefined, { at: 0, schedule: '1m', timezone: 'UTC', enabled: true });
    await noteTick(sql, { at: START + DAY + MINUTE, host: 'h', refusal: null });
    await prune(sql, START + DAY + 2 * MINUTE, DAY, 0);
    expect([await isClaimed(sql, 'a', START), await isClaimed(sql, 'a', START + MINUTE)]).toEqual([
      false,
      true,
    ]);
  });

  test('changes commit with their audit entries, or not at all', async () => {
    const { sql } = await opened();
    const author = { user: 'u', source: 'cli', host: 'h', now: START, timezone: 'UTC' };
    const change = (tx) =>
      writeYear(tx, 2030, { '2030-01-01': '신정' }, START).then(() => [{ action: 'calendar-sync' }]);
    const state = async () => [(await readControls(sql)).synced.get(2030), (await listAudit(sql, 9)).length];
    await expect(
      applyChanges(sql, author, change, () => Promise.reject(new Error('refused'))),
    ).rejects.toThrow('refused');
    expect(await state()).toEqual([undefined, 0]);
    await applyChanges(sql, author, change);
    expect(await state()).toEqual([{ '2030-01-01': '신정' }, 1]);
  });

  test("a later release's store opens if it allows this one, and is refused if not", async () => {
    const { sql, open } = await opened();
    await writeMeta(sql, 'format', '99');
    await open();
    await writeMeta(sql, 'oldest_release', '99.0.0');
    await expect(open('read')).rejects.toThrow('needs dispatch 99.0.0');
  });
});

test('a query whose connection is killed fails with that cause, and not with its time-out', async () => {
  const sql = await connect(await database.create());
  const [{ id }] = await sql.all('SELECT CONNECTION_ID() AS id');
  const failure = sql.all('SELECT SLEEP(60)').catch((error) => error.message);
  await run(database.url, `KILL ${id}`);
  expect(await failure).toMatch(/closed the connection|killed|ECONNRESET/);
});

test('SQLite syncs every commit, so that a claim survives a power cut', async () => {
  const { sql } = await openStore(settingsIn(useProject([job('a')])), 'write');
  onTestFinished(sql.close);
  const FULL = 2;
  expect(await sql.all('PRAGMA synchronous')).toEqual([{ synchronous: FULL }]);
});
