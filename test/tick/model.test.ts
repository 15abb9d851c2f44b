/**
 * Random histories of overlapping ticks on two hosts, with crashes, lost locks, clock steps, pauses, edits and
 * outages, against a plain model of the slots.
 */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pause, resume } from '../../src/controls/pauses.ts';
import { job } from '../support/project.ts';
import { REPLIES, simulate } from '../support/simulation.ts';

const MINUTE = 60_000;
const PERIODS = { '20s': 20_000, '1m': MINUTE, '2m': 2 * MINUTE, '5m': 5 * MINUTE };
const HOSTS = [{ host: 'first' }, { host: 'second', skew: -20_000 }];

const name = fc.constantFrom('a', 'b', 'c');
const after = fc.constantFrom(0, 0, 20_000, MINUTE, MINUTE);
/** A tick of three due jobs takes about 40. */
const steps = fc.nat(40);
/** Picks one of the running ticks. */
const which = fc.nat(5);

/** Each kind of event: how often it comes, and its values. */
const EVENTS = {
  tick: [4, { after: fc.oneof(after, fc.constantFrom(7 * MINUTE, 70 * MINUTE)) }],
  start: [10, { after, host: fc.constantFrom(...HOSTS), waits: fc.boolean(), steps }],
  advance: [8, { which, steps }],
  kill: [4, { which }],
  loseLocks: [2, { which }],
  setBack: [1, { by: fc.integer({ min: 1, max: 4 * MINUTE }) }],
  leap: [1, {}],
  api: [3, { state: fc.constantFrom('up', 'down', ...Object.keys(REPLIES)) }],
  pause: [1, { job: fc.option(name), isOn: fc.boolean() }],
  move: [3, { job: name }],
  edit: [
    1,
    {
      job: name,
      change: fc.oneof(
        fc.record({ schedule: fc.constantFrom(...Object.keys(PERIODS)) }),
        fc.record({ enabled: fc.boolean() }),
      ),
    },
  ],
};
const eventOf = (kind, values) =>
  fc.record({ kind: fc.constant(kind), ...EVENTS[kind][1], ...values }, { noNullPrototype: true });
const anyEvent = fc.oneof(
  ...Object.entries(EVENTS).map(([kind, [weight]]) => ({ weight, arbitrary: eventOf(kind) })),
);

/** Chance alone seldom lines this up: a tick stops midway, and another gets at its jobs, which may be owed. */
const race = fc.tuple(
  eventOf('api'),
  eventOf('tick', { after: fc.constant(5 * MINUTE) }),
  eventOf('api', { state: fc.constant('up') }),
  eventOf('start'),
  fc.oneof(eventOf('move'), eventOf('loseLocks')),
  eventOf('start'),
);

const history = fc
  .array(fc.oneof({ weight: 8, arbitrary: anyEvent }, race), { maxLength: 30, size: 'max' })
  .map((events) => events.flat());

/** What each kind of event does to the world, and to the model of it. */
function actionsOn(world, model) {
  const { jobs, since, mustHaveRecord } = model;
  const running = (index) => world.running[index % world.running.length];
  return {
    /** A tick that has the store to itself leaves every slot up to its start with a record. */
    async tick({ after }) {
      await world.finish();
      world.now += after;
      const started = world.now;
      await world.tick(HOSTS[0]);
      for (const { name, schedule, enabled = true } of Object.values(jobs)) {
        if (!enabled) continue;
        since[name] ??= Math.max(model.highest, world.now);
        const period = PERIODS[schedule];
        for (let slot = Math.floor(started / period) * period; slot > since[name]; slot -= period)
          mustHaveRecord.add(`${name} ${slot}`);
      }
    },
    async start({ after, host, waits, steps }) {
      world.now += after;
      const tick = world.start({ ...host, waits });
      model.ticks.push(tick);
      await tick.advance(steps);
    },
    advance: ({ which, steps }) => running(which)?.advance(steps),
    kill: ({ which }) => running(which)?.kill(),
    loseLocks: ({ which }) => running(which)?.loseLocks(),
    setBack({ by }) {
      world.now = Math.max(world.now - by, model.highest - 8 * MINUTE);
      // These are to come again, and an edit may yet take them away.
      for (const key of mustHaveRecord)
        if (key.split(' ')[1] > world.now - 2 * MINUTE) mustHaveRecord.delete(key);
    },
    async leap() {
      await world.finish();
      const back = Math.max(model.highest, world.now) + 2 * MINUTE;
      for (const now of [back + 5 * 1440 * MINUTE, back]) {
        world.now = now;
        await world.tick(HOSTS[0]);
      }
    },
    api({ state }) {
      world.reply = REPLIES[state];
    },
    pause: ({ job, isOn }) => world.control(isOn ? pause(named(job), null, null) : resume(named(job))),
    move({ job }) {
      jobs[job].lane = jobs[job].lane === 'other' ? 'main' : 'other';
      world.edit(manifestOf(jobs));
    },
    edit({ job, change }) {
      Object.assign(jobs[job], change);
      delete since[job];
      world.edit(manifestOf(jobs));
    },
  };
}

function manifestOf(jobs) {
  return { defaults: { retries: 1, schedule_policy: { mode: 'always' } }, jobs: Object.values(jobs) };
}

/** Plays the events and checks the outcome. Gives the reasons, events and hosts that came up. */
function play(events) {
  const jobs = { a: job('a', '1m'), b: job('b', '20s'), c: job('c', '5m', { lane: 'other' }) };
  return simulate({ manifest: manifestOf(jobs) }, async (world) => {
    /** `since` has, for each job, the instant from which its present schedule is known to hold. */
    const model = { jobs, since: {}, mustHaveRecord: new Set(), highest: world.now, ticks: [] };
    const actions = actionsOn(world, model);
    for (const event of [{ kind: 'tick', after: 0 }, ...events, { kind: 'tick', after: 10 * MINUTE }]) {
      await actions[event.kind](event);
      model.highest = Math.max(model.highest, world.now);
    }
    const rows = await world.sql.all('SELECT * FROM dispatch_runs');
    checkOutcome(rows, world.calls, model);
    return [
      ...rows.map(({ reason }) => reason),
      ...model.ticks.flatMap(({ entries }) => entries.map(({ event }) => event)),
      ...world.calls.map(({ host }) => host),
    ];
  });
}

function checkOutcome(rows, calls, { mustHaveRecord, highest }) {
  const keyOf = ({ job, slot }) => `${job} ${slot}`;
  const arrived = calls.filter(({ reply }) => reply === REPLIES.up || reply === REPLIES.slow);
  const [delivered, seenThrough] = [
    arrived.map(keyOf),
    arrived.filter(({ tick }) => tick.isAloneInLanes && !tick.isKilled).map(keyOf),
  ];
  const accounted = rows.flatMap((row) => {
    const slots = Array.from({ length: row.slots }, (_, back) => row.slot - back * PERIODS[row.schedule]);
    expect(slots.at(-1)).toBe(Date.parse(row.first_scheduled_at ?? row.scheduled_at));
    // What a leap judged lies days after the end of the story, where another leap may judge it again.
    const kept = slots.filter((slot) => slot <= highest || row.slots === 1);
    return kept.map((slot) => ({ key: `${row.job_name} ${slot}`, slot, reason: row.reason }));
  });
  const reasons = new Map(accounted.map(({ key, reason }) => [key, reason]));
  const lived = accounted.filter(({ slot }) => slot <= highest).map(({ key }) => key);
  const overlaps = (call) => (other) =>
    other.tick.isAloneInLanes && (other.job === call.job || other.lane === call.lane);
  expect({
    overlapping: calls.filter((call) => call.beside.some(overlaps(call))).map(keyOf),
    deliveredTwice: repeatsIn(delivered),
    accountedForTwice: repeatsIn(lived),
    neverAccountedFor: [...mustHaveRecord].filter((key) => !reasons.has(key)),
    recordedAsNotRun: delivered.filter((key) => !['ok', 'timeout', 'interrupted'].includes(reasons.get(key))),
    passedUndelivered: lived.filter((key) => reasons.get(key) === 'ok' && !delivered.includes(key)),
    interruptedInVain: seenThrough.filter((key) => reasons.get(key) === 'interrupted'),
  }).toEqual({
    overlapping: [],
    deliveredTwice: [],
    accountedForTwice: [],
    neverAccountedFor: [],
    recordedAsNotRun: [],
    passedUndelivered: [],
    interruptedInVain: [],
  });
}

function repeatsIn(keys) {
  return keys.toSorted().filter((key, index, sorted) => key === sorted[index - 1]);
}

test('no slot is repeated, lost or misreported', async () => {
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(history, async (events) => {
      for (const word of await play(events)) seen.add(word);
    }),
    { seed: 6, numRuns: 60 },
  );
  // Or the stories prove little.
  expect([...seen]).toEqual(
    expect.arrayContaining([
      'ok',
      'interrupted',
      'misfire',
      'paused',
      'unreachable',
      'already-running',
      'lock-busy',
      'second',
    ]),
  );
});

function named(name) {
  return name ? { id: name, name } : null;
}
