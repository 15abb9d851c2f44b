/** A story is plain data, made from a seed. Any of its events can be left out, and the rest still plays. */
import { createHash } from 'node:crypto';
import { seeded } from '../chaos/arena.ts';
import { anyMove, scenesOf, schedulesLike } from './scenes.ts';
import { DAY, HOUR, MINUTE, SECOND } from './schedule.ts';

/** In manifest order. A job's key is its first name, which is also its path. */
export const JOBS = ['extract', 'payroll', 'report', 'ledger'];

const SCENES_IN_A_STORY = 12;

/**
 * A story goes by minutes or by days. `moments` are the times around a slot at which things happen. `reach` is how
 * long a scene waits for a slot, and how far back a backfill goes. The schedules of a list in `together` share slots.
 */
const PACES = {
  minutes: {
    start: '2027-04-22T08:57:01+09:00',
    schedules: ['20s', '1m', '1m', '2m', '2m', '0 9 * * *', '2 9 * * *', '5 9 * * *', '2 9 22 * *'],
    together: [['1m'], ['20s', '1m'], ['20s', '2m']],
    windows: [3 * MINUTE, 6 * MINUTE],
    moments: [0, 0, 0, 20 * SECOND, MINUTE],
    waits: [0, 20 * SECOND, MINUTE, MINUTE, 2 * MINUTE, 4 * MINUTE, 9 * MINUTE],
    reach: 4 * MINUTE,
    hours: ['09:09-09:06', '09:16-09:08'],
  },
  days: {
    start: '2027-04-21T07:00:01+09:00',
    schedules: [
      ...['6h', '0 9,18 * * *'],
      ...['0 8 * * *', '0 9 * * *', '2 9 * * *', '0 11 * * *', '0 23 * * *', '0 10 * * mon,wed,sat'],
      ...['0 9 * * fri', '0 11 * * fri', '0 9 * * sun', '0 10 * * mon'],
      ...['0 8 23 * *', '0 8 25 * *', '0 9 25 * *', '0 9 28 * *', '0 10 1 * *'],
    ],
    together: [['6h'], ['0 9 * * *'], ['0 9 * * *', '0 9,18 * * *']],
    windows: [HOUR, 6 * HOUR, 3 * DAY],
    moments: [0, 0, 0, 0, -30 * MINUTE, 30 * MINUTE, 2 * HOUR],
    waits: [0, MINUTE, 2 * MINUTE, 40 * MINUTE, HOUR, 5 * HOUR, DAY, 2 * DAY],
    reach: 4 * DAY,
    hours: ['22:30-11:15', '23:00-11:01'],
  },
};

/** How often each scene comes. A story has only some of the unusual ones, or they would hide each other. */
const USUAL = { calm: 3, troubled: 4, failure: 2, stalledGoesOn: 1, reschedule: 2 };
const EDITS = {
  changeZone: 2,
  changeRoll: 1,
  changeHours: 1,
  rename: 1,
  holiday: 3,
  override: 1,
  busyLane: 2,
};
const BY_HAND = {
  manual: 3,
  backfill: 2,
  mendChain: 2,
  interruptedBackfill: 1,
  repair: 1,
  pause: 2,
  standby: 2,
  restore: 1,
};
const ACCIDENTS = { race: 2, outage: 1, brokenManifest: 1, forgetReceipts: 1, wrongClock: 1 };

/**
 * A calm story has few faults, so the oracle can ask the most of each slot. A stormy one has hundreds: its jobs are due
 * together, and retry more. `storm` is the weight of that scene, and the other numbers are chances.
 */
export const WEATHERS = {
  calm: { storm: 0, minutes: 0.25, usualSchedule: 0.6, after: 0.6, guarded: 0.5, idempotent: 0.15 },
  stormy: { storm: 20, minutes: 0.65, usualSchedule: 0.9, after: 0.25, guarded: 0.6, idempotent: 0.5 },
};

export function storyOf(seed, weatherName) {
  const dice = diceOf(seed);
  const weather = WEATHERS[weatherName];
  const pace = PACES[dice.chance(weather.minutes) ? 'minutes' : 'days'];
  // Jobs meet more often if most have one cadence.
  const usualSchedules = weather.storm
    ? dice.pick(pace.together)
    : schedulesLike({ schedule: dice.pick(pace.schedules) }, pace);
  const jobs = Object.fromEntries(
    JOBS.map((key) => [key, jobOf(key, { usualSchedules, pace, weather }, dice)]),
  );
  const scenes = scenesOf(jobs, pace, dice);
  const unusual = dice.some(Object.entries({ ...EDITS, ...BY_HAND, ...ACCIDENTS }), 0.4);
  const weights = [...Object.entries(USUAL), ...unusual, ['storm', weather.storm]];
  const urn = weights.flatMap(([name, weight]) => Array(weight).fill(name));
  const events = Array.from({ length: SCENES_IN_A_STORY }, () => scenes[dice.pick(urn)]()).flat(Infinity);
  return { start: Date.parse(pace.start), jobs, events };
}

function diceOf(seed) {
  // Neighbouring seeds would make like choices.
  const random = seeded(createHash('sha1').update(String(seed)).digest().readUInt32BE());
  const upTo = (limit) => Math.floor(random(limit));
  const chance = (share) => random(1) < share;
  return {
    upTo,
    chance,
    pick: (values) => values[upTo(values.length)],
    some: (values, share) => values.filter(() => chance(share)),
  };
}

/** Each feature is drawn by itself, so one job can have them all. */
function jobOf(key, { usualSchedules, pace, weather }, dice) {
  const { pick, chance } = dice;
  return {
    name: key,
    enabled: true,
    lane: pick(['main', 'other']),
    schedule: pick(chance(weather.usualSchedule) ? usualSchedules : pace.schedules),
    zone: 'Asia/Seoul',
    window: pick(pace.windows),
    mode: pick(['workday', 'workday', 'always']),
    holidays: [],
    move: chance(0.4) ? anyMove(dice) : undefined,
    after: chance(weather.after) ? pick(JOBS.slice(0, JOBS.indexOf(key))) : undefined,
    runsAll: chance(0.35),
    isGuarded: chance(weather.guarded),
    isIdempotent: chance(weather.idempotent),
    retries: weather.storm ? pick([2, 3, 5]) : 1,
    isEverySlot: chance(0.75),
    hours: chance(0.25) ? pick(pace.hours) : undefined,
  };
}
