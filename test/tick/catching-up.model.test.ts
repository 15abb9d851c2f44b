/** Random histories of backfills, `run-all` and a chain across lanes, among overlapping ticks, crashes and outages. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pause, resume } from '../../src/operate/pauses.ts';
import { runBackfill } from '../../src/tick/backfill.ts';
import { useDatabase } from '../support/fixtures.ts';
import { job, seoul } from '../support/project.ts';
import { REPLIES, simulate } from '../support/simulation.ts';

const MINUTE = 60_000;
const FIRST = seoul('10:00');
const PERIODS = { extract: MINUTE, report: 2 * MINUTE, mail: 2 * MINUTE, ledger: MINUTE };
const AFTER = { report: 'extract', mail: 'report' };
const WINDOW = 6 * MINUTE;
const manifest = {
  defaults: { retries: 0, schedule_policy: { mode: 'always' } },
  jobs: [
    job('extract', '1m'),
    job('report', '2m', { after: ['extract'] }),
    job('mail', '2m', { after: ['report'], lane: 'other' }),
    job('ledger', '1m', { misfire: { policy: 'run-all', window: '6m' }, lane: 'other' }),
  ],
};

const name = fc.constantFrom(...Object.keys(PERIODS));
const steps = fc.nat(60);
const EVENTS = {
  tick: [5, { after: fc.constantFrom(0, 1, 1, 1, 4, 9) }],
  start: [3, { after: fc.constantFrom(0, 1, 3), steps }],
  backfill: [4, { name, back: fc.nat(12), length: fc.nat(6), steps }],
  advance: [4, { which: fc.nat(3), steps }],
  kill: [3, { which: fc.nat(3) }],
  api: [3, { state: fc.constantFrom('up', 'up', 'up', 'down', 'slow', 'busy') }],
  pause: [1, { name, isOn: fc.boolean() }],
};
const history = fc.array(
  fc.oneof(
    ...Object.entries(EVENTS).map(([kind, [weight, values]]) => ({
      weight,
      arbitrary: fc.record({ kind: fc.constant(kind), ...values }, { noNullPrototype: true }),
    })),
  ),
  { maxLength: 25, size: 'max' },
);

function actionsOn(world) {
  const running = (which) => world.running[which % world.running.length];
  const backfill = (name, from, to) =>
    world.start({
      work: (each) => runBackfill(each, { name, from, to, again: false, note: null }, async () => {}),
    });
  return {
    async tick({ after }) {
      await world.finish();
      world.now += after * MINUTE;
      await world.tick();
    },
    start({ after, steps }) {
      world.now += after * MINUTE;
      return world.start().advance(steps);
    },
    backfill: ({ name, back, length, steps }) =>
      backfill(name, world.now - back * MINUTE, world.now - (back - length) * MINUTE).advance(steps),
    advance: ({ which, steps }) => running(which)?.advance(steps),
    kill: ({ which }) => running(which)?.kill(),
    api({ state }) {
      world.reply = REPLIES[state];
    },
    pause: ({ name, isOn }) => world.control(isOn ? pause(name, null, null) : resume(name)),
    /** All is well again, and the operator makes up everything, upstream first. */
    async mend() {
      await world.finish();
      world.reply = REPLIES.up;
      for (const name in PERIODS) await world.control(resume(name));
      world.now += 2 * MINUTE;
      await world.tick();
      for (const name in PERIODS) await backfill(name, FIRST, world.now).advance();
      await world.tick();
    },
  };
}

function play(events, variables) {
  return simulate({ manifest, variables }, async (world) => {
    const actions = actionsOn(world);
    for (const event of [{ kind: 'tick', after: 0 }, ...events]) await actions[event.kind](event);
    const ticked = await reasonsIn(world);
    await actions.mend();
    const rows = await world.sql.all('SELECT * FROM dispatch_runs');
    check(world, rows);
    return [...ticked, ...rows.map(({ trigger }) => trigger)];
  });
}

async function reasonsIn({ sql }) {
  return (await sql.all('SELECT reason FROM dispatch_runs')).map(({ reason }) => reason);
}

function check({ calls, now }, rows) {
  const arrived = calls.filter(({ reply }) => reply === REPLIES.up || reply === REPLIES.slow);
  const keys = arrived.map(({ job, slot }) => `${job} ${slot}`);
  const hasPassed = (among, name, at) =>
    among.some(({ job, slot, reply }) => job === name && slot === at && reply === REPLIES.up);
  const recordsOf = (name, at) =>
    rows.filter(
      (row) => row.job_name === name && at <= row.slot && at > row.slot - row.slots * PERIODS[name],
    );
  const slots = Object.entries(PERIODS).flatMap(([name, period]) =>
    Array.from({ length: Math.floor((now - FIRST) / period) + 1 }, (_, index) => [
      name,
      FIRST + index * period,
    ]),
  );
  const isOver = ([name, at]) =>
    keys.includes(`${name} ${at}`) || recordsOf(name, at)[0]?.reason === 'interrupted';
  const mayRun = ([name, at]) => !AFTER[name] || recordsOf(AFTER[name], at)[0]?.reason === 'ok';
  const ledger = arrived.filter(({ job, trigger }) => job === 'ledger' && trigger === 'schedule');

  expect({
    deliveredTwice: keys.filter((key, index) => keys.indexOf(key) < index),
    withoutOneRecord: slots.filter(
      (slot) => recordsOf(...slot).length !== 1 && (mayRun(slot) || slot[1] + PERIODS[slot[0]] <= now),
    ),
    neverMadeUp: slots.filter((slot) => mayRun(slot) && !isOver(slot)),
    beforeItsUpstream: arrived.filter(
      ({ job, slot }, index) => AFTER[job] && !hasPassed(arrived.slice(0, index), AFTER[job], slot),
    ),
    outOfOrder: ledger.filter(({ slot }, index) => slot <= (ledger[index - 1]?.slot ?? 0)),
    lostWithinItsWindow: rows.filter(
      ({ job_name, reason, slot, finished_at }) =>
        job_name === 'ledger' && reason === 'misfire' && Date.parse(finished_at) - slot <= WINDOW,
    ),
  }).toEqual({
    deliveredTwice: [],
    withoutOneRecord: [],
    neverMadeUp: [],
    beforeItsUpstream: [],
    outOfOrder: [],
    lostWithinItsWindow: [],
  });
}

const database = useDatabase();

test.each([
  ['SQLite', 60],
  ['MySQL', 6],
])('on %s, every slot is made up once, in order, and after its upstream', async (engine, numRuns) => {
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(history, async (events) => {
      const variables = engine === 'MySQL' ? { DISPATCH_STORE_URL: await database.create() } : {};
      for (const word of await play(events, variables)) seen.add(word);
    }),
    { seed: 18, numRuns },
  );
  expect([...seen]).toEqual(expect.arrayContaining(['backfill', 'misfire', 'upstream', 'ok']));
});
