/**
 * Random histories in which holidays come and go around jobs whose slots move, with policy overrides, edits that
 * restart a job, crashes and two hosts. The model counts days, and shares no code with the planner.
 */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { patchPolicy } from '../../src/controls/policy.ts';
import { jsonOf } from '../../src/record/json.ts';
import { listRuns } from '../../src/store/tables/runs.ts';
import { job } from '../support/project.ts';
import { REPLIES, simulate } from '../support/simulation.ts';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
/** Days count from the epoch. 09:00 in Seoul, when every job fires, is the start of such a day. */
const FIRST_DAY = Date.parse('2027-04-20') / DAY;
const WEEK = ['thu', 'fri', 'sat', 'sun', 'mon', 'tue', 'wed'];
const SCHEDULES = {
  '* * *': () => true,
  '* * fri': (day) => WEEK[day % 7] === 'fri',
  '* * sun,mon': (day) => ['sun', 'mon'].includes(WEEK[day % 7]),
  '1,25 * *': (day) => [1, 25].includes(new Date(day * DAY).getUTCDate()),
};

const dateOf = (day) => new Date(day * DAY).toISOString().slice(0, 10);

function dueDayOf(day, { move, override, holidays }) {
  const { mode, days } = override;
  const isOpen = (each) =>
    (mode === 'always' || !(holidays.has(each) || ['sat', 'sun'].includes(WEEK[each % 7]))) &&
    (days?.includes(WEEK[each % 7]) ?? true);
  const open = Array.from({ length: 200 }, (_, index) => day - 100 + index).filter(isOpen);
  const [next, previous] = [open.find((each) => each >= day), open.findLast((each) => each <= day)];
  const [first, other] = move.roll.endsWith('following') ? [next, previous] : [previous, next];
  const turns = move.roll.startsWith('modified') && dateOf(first).slice(0, 7) !== dateOf(day).slice(0, 7);
  return open[open.indexOf(turns ? other : first) + move.offset];
}

const anyMove = fc.record({
  roll: fc.constantFrom('following', 'preceding', 'modified-following', 'modified-preceding'),
  offset: fc.constantFrom(0, 0, 0, -6, -3, -1, 1, 2),
});
/** Mostly on to the next slot's time; also a little later, past its window, and over a day with no tick. */
const wait = fc.constantFrom('morning', 'morning', 'morning', 0, 20 * MINUTE, 5 * HOUR, 2 * DAY);

/** Each kind of event: how often it comes, and its values. */
const EVENTS = {
  tick: [12, { wait, host: fc.constantFrom('first', 'second') }],
  race: [3, { wait, steps: fc.nat(25), dies: fc.boolean() }],
  holiday: [8, { ahead: fc.integer({ min: -3, max: 7 }) }],
  override: [
    2,
    {
      mode: fc.constantFrom(null, 'always'),
      days: fc.constantFrom(null, ['mon', 'thu'], ['wed', 'fri', 'sat']),
    },
  ],
  reroll: [1, { move: anyMove }],
  restart: [1, {}],
  api: [1, { state: fc.constantFrom('up', 'up', 'down') }],
};
const anyEvent = fc.oneof(
  ...Object.entries(EVENTS).map(([kind, [weight, values]]) => ({
    weight,
    arbitrary: fc.record({ kind: fc.constant(kind), ...values }, { noNullPrototype: true }),
  })),
);

function manifestOf({ days, minute, move, holidays }) {
  return {
    calendar: { country: 'none', holidays: [...holidays].map((day) => ({ date: dateOf(day) })) },
    jobs: [job('a', `${minute} 9 ${days}`, { retries: 0, schedule_policy: { ...move } })],
  };
}

function actionsOn(world, model) {
  const pass = (wait) => {
    world.now = wait === 'morning' ? (Math.floor(world.now / DAY) + 1) * DAY + 1000 : world.now + wait;
  };
  const edit = (change) => world.edit(manifestOf(Object.assign(model, change)));
  return {
    async tick({ wait, host }) {
      pass(wait);
      const calls = world.calls.length;
      await world.tick({ host });
      await checkTick(world, model, world.calls.slice(calls));
    },
    /** One host stops midway, and may die there, while the other comes. */
    async race({ wait, steps, dies }) {
      pass(wait);
      const first = world.start({ host: 'first' });
      await first.advance(steps);
      await world.start({ host: 'second' }).advance();
      if (dies) await first.kill();
      await world.finish();
      await world.tick({ host: 'second' });
      await checkTick(world, model);
    },
    holiday({ ahead }) {
      const day = Math.floor(world.now / DAY) + ahead;
      if (!model.holidays.delete(day)) model.holidays.add(day);
      edit({});
    },
    override({ mode, days }) {
      model.override = { mode, days };
      return world.control(patchPolicy(world.settings.jobs[0], model.override));
    },
    reroll: ({ move }) => edit({ move }),
    /** Another spelling of the schedule restarts the job, and has the same slots. */
    restart: () => edit({ minute: model.minute === '0' ? '00' : '0', isRestarting: true }),
    api({ state }) {
      world.reply = REPLIES[state];
    },
  };
}

/** After a tick, exactly the slots that are due have been judged, each once, and as today's calendar has it. */
async function checkTick(world, model, calls) {
  const { runs } = await listRuns(world.sql, { limit: 1000 });
  const records = runs.map(jsonOf).flatMap(({ first_scheduled_at, scheduled_at, due_at, reason, slots }) => {
    const [last, due] = [Date.parse(scheduled_at) / DAY, Date.parse(due_at) / DAY];
    const first = Date.parse(first_scheduled_at ?? scheduled_at) / DAY;
    const days = model.slots.filter((day) => day >= first && day <= last);
    expect(days).toHaveLength(slots);
    return days.map((day) => ({ day, due, reason }));
  });
  const byDay = new Map(records.map((record) => [record.day, record]));
  const isNew = ({ day }) => !model.judged.has(day);
  const isDue = (day) => dueDayOf(day, model) * DAY <= world.now;
  const delivered = world.calls.filter(({ reply }) => reply === REPLIES.up).map(({ slot }) => slot / DAY);
  const repeats = (values) => values.filter((value, index) => values.indexOf(value) < index);
  const called = records.filter(({ reason }) => !['merged', 'misfire'].includes(reason));
  const isServed = ({ due }) => called.some((call) => call.due === due || dueDayOf(call.day, model) === due);
  const faults = {
    mergedWithNoCall: records
      .filter((each) => isNew(each) && each.reason === 'merged' && !isServed(each))
      .map(({ day }) => day),
    deliveredTwice: repeats(delivered),
    twoCallsOnOneDay: repeats(delivered.map((day) => byDay.get(day)?.due)),
    recordedTwice: repeats(records.map(({ day }) => day)),
    recordedAsNotRun: delivered.filter((day) => !['ok', 'interrupted'].includes(byDay.get(day)?.reason)),
    withoutRecord: model.own.filter((day) => !byDay.has(day) && isDue(day)),
    wronglyDue: records
      .filter((each) => isNew(each) && each.due !== dueDayOf(each.day, model))
      .map(({ day }) => day),
    judgedEarly: records.filter((each) => isNew(each) && !isDue(each.day)).map(({ day }) => day),
    movedAfterwards: [...model.judged.values()]
      .filter(({ day, due }) => byDay.get(day)?.due !== due)
      .map(({ day }) => day),
  };
  expect(
    Object.entries(faults).flatMap(([fault, days]) => days.map((day) => `${fault} ${dateOf(day)}`)),
  ).toEqual([]);

  const today = Math.floor(world.now / DAY);
  const together = records.filter((each) => isNew(each) && each.due === today).map(({ day }) => day);
  const wasJudged = [...model.judged.values()].some(({ due }) => due === today);
  if (calls && together.length > 0 && !wasJudged && !model.isRestarting && world.now - today * DAY <= HOUR) {
    expect(calls.map(({ slot }) => slot / DAY)).toEqual([
      together.includes(today) ? today : Math.max(...together),
    ]);
  }
  Object.assign(model, { judged: byDay, isRestarting: false });
}

function play(days, move, events) {
  const model = { days, minute: '0', move, override: {}, holidays: new Set(), judged: new Map() };
  model.slots = Array.from({ length: 140 }, (_, index) => FIRST_DAY - 30 + index).filter(SCHEDULES[days]);
  /** A job's slots are those that are due after its start. */
  model.own = model.slots.filter((day) => dueDayOf(day, model) >= FIRST_DAY);
  return simulate({ manifest: manifestOf(model), from: `${dateOf(FIRST_DAY)} 08:00:01` }, async (world) => {
    const actions = actionsOn(world, model);
    const [first, last] = [0, 20 * DAY].map((wait) => ({ kind: 'tick', wait, host: 'first' }));
    for (const event of [first, ...events, last]) await actions[event.kind](event);
    return [...model.judged.values()].flatMap(({ day, due, reason }) => [reason, Math.sign(due - day)]);
  });
}

test('under a calendar that changes, no slot runs twice and each has one record', async () => {
  const seen = new Set();
  const story = [
    fc.constantFrom(...Object.keys(SCHEDULES)),
    anyMove,
    fc.array(anyEvent, { maxLength: 30, size: 'max' }),
  ];
  await fc.assert(
    fc.asyncProperty(...story, async (...values) => {
      for (const word of await play(...values)) seen.add(word);
    }),
    { seed: 14, numRuns: 50 },
  );
  // Or the stories prove little. -1 and 1 are slots that moved back and forward.
  expect([...seen]).toEqual(
    expect.arrayContaining(['ok', 'merged', 'misfire', 'interrupted', 'unreachable', -1, 1]),
  );
});
