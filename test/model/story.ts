/** A story is plain data, made from a seed. Any of its events can be left out, and the rest still plays. */
import { createHash } from 'node:crypto';
import { seeded } from '../chaos/arena.ts';
import { DAY, HOUR, JOBS, MINUTE, SECOND } from './jobs.ts';

const LENGTH = 70;

/** A tick with every job due takes about this many. */
const STEPS = 150;

const WAITS = {
  minutes: [0, 0, 20 * SECOND, MINUTE, MINUTE, MINUTE, MINUTE, 2 * MINUTE, 2 * MINUTE, 9 * MINUTE],
  hours: [0, 0, MINUTE, MINUTE, 40 * MINUTE, 'hour', 'hour', 'hour', 'morning', 'morning'],
};
const MISHAPS = ['lose locks', 'query', 'commit', 'commit, unheard'];
const REQUEST_FAULTS = [
  ...['refused', 'dropped', 'delayed', 'slow', 'reply lost'],
  ...['handler failed', 'API died', 'maintenance', 'unrouted', 'receiver down'],
];

/** Jobs that can change lanes, since none is waited for. */
const MOVABLE = ['poll', 'payroll', 'digest', 'mail', 'ledger', 'sync'];

export function storyOf(seed) {
  // Neighbouring seeds would make like choices.
  const random = seeded(createHash('sha1').update(String(seed)).digest().readUInt32BE());
  const upTo = (limit) => Math.floor(random(limit));
  const pick = (values) => values[upTo(values.length)];
  const some = (values, share) => values.filter(() => random(1) < share);

  // Each story has only some of the troubles. With all of them in every one, they would hide each other.
  const pace = pick(['minutes', 'hours']);
  const [mishaps, faults] = [some(MISHAPS, 0.7), some(REQUEST_FAULTS, 0.7)];
  const [job, host] = [() => pick(JOBS), () => upTo(2)];
  const edit = (values) => ({ ...values, hosts: pick([[0], [1], [0, 1]]) });
  /** What befalls a process, each after some more steps, or in a job's call. */
  const blows = (steps) =>
    [...some(mishaps, 0.3), pick(['kill', 'kill', 'kill', 'stall', 'stall', 'end'])].map((blow, _, all) => [
      blow,
      upTo((1.5 * steps) / (all.length + 0.5)),
    ]);
  const life = (steps) => ({ host: host(), seed: upTo(1e9), faults: some(faults, 0.5), blows: blows(steps) });

  /** Chance alone seldom lines this up: a tick stops midway, and another gets at its jobs, which may be owed. */
  const race = (job, wait) => {
    const first = { kind: 'tick', wait: 0, waits: true, host: 0, seed: upTo(1e9) };
    const [losesLocks, stop] = [random(1) < 0.5, pick([job, 15 + upTo(70)])];
    return [
      { ...first, wait, faults: ['refused'], blows: [] },
      {
        ...first,
        wait: pick([0, wait]),
        blows: losesLocks
          ? [
              ['lose locks', stop],
              ['stall', 0],
            ]
          : [['stall', stop]],
      },
      ...(losesLocks ? [] : [{ kind: 'changeLane', job, hosts: [0, 1] }]),
      { ...first, ...life(STEPS), host: 0, wait: pick([0, MINUTE]) },
    ];
  };

  /** Each kind of event: how often it comes, and its values. */
  const always = {
    tick: [36, () => ({ wait: pick(WAITS[pace]), waits: random(1) < 0.7, ...life(STEPS) })],
    advance: [5, () => ({ which: upTo(4), blows: blows(STEPS / 2) })],
    race: [3, () => race(pick(MOVABLE), WAITS[pace].at(-3))],
    catchUp: [3, () => ({})],
    calm: [1, () => ({})],
  };
  const optional = {
    backfill: [4, () => ({ job: job(), back: upTo(8), again: random(1) < 0.15, ...life(40) })],
    makeUp: [1, () => ({})],
    manual: [2, () => ({ job: job(), ...life(20) })],
    pause: [2, () => ({ job: pick([...JOBS, null]) })],
    outage: [2, () => ({ host: host() })],
    breakManifest: [1, () => ({ host: host() })],
    forgetReceipts: [1, () => ({})],
    setClock: [2, () => ({ host: host(), skew: pick([0, -3 * MINUTE, -8 * MINUTE, MINUTE]) })],
    leap: [1, () => ({ host: host(), skew: pick([0, 5 * MINUTE, 3 * HOUR, 2 * DAY]) })],
    holiday: [3, () => edit({ ahead: upTo(6) - 1 })],
    rename: [2, () => edit({ job: job(), keepsId: random(1) < 0.5 })],
    changeLane: [2, () => edit({ job: pick(MOVABLE) })],
    reschedule: [1, () => edit({ job: pick(['extract', 'report', 'poll', 'ledger']), to: upTo(3) })],
    switchJob: [1, () => edit({ job: job() })],
  };
  const kinds = [...Object.entries(always), ...some(Object.entries(optional), 0.55)];
  const urn = kinds.flatMap(([kind, [weight, values]]) => Array(weight).fill({ kind, values }));
  return {
    pace,
    move: { roll: pick(['following', 'preceding']), offset: pick([0, 0, -1, 1]) },
    guarded: some(JOBS, 0.6),
    events: Array.from({ length: LENGTH }, () => pick(urn)).flatMap(({ kind, values }) =>
      [values()].flat().map((event) => ({ kind, ...event })),
    ),
  };
}
