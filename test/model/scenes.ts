/** A scene is a few events that belong together, since chance alone seldom lines them up. `play.ts` plays each kind. */
import { cadenceOf, MINUTE, ZONES } from './schedule.ts';

const ROLLS = ['following', 'preceding', 'modified-following', 'modified-preceding'];
const STORE_BLOWS = ['query', 'commit', 'commit, unheard'];
const NETWORK_FAULTS = ['refused', 'dropped', 'delayed', 'slow', 'reply lost', 'receiver down'];
const API_FAULTS = ['handler failed', 'API died', 'maintenance', 'unrouted'];
const REQUEST_FAULTS = [...NETWORK_FAULTS, ...API_FAULTS];
const BOTH_HOSTS = [0, 1];

export function anyMove({ pick }) {
  return { roll: pick(ROLLS), offset: pick([0, 0, 0, 0, -3, -1, 1, 2]) };
}

export function schedulesLike(job, { schedules }) {
  return schedules.filter((schedule) => cadenceOf({ schedule }) === cadenceOf(job));
}

export function scenesOf(jobs, pace, dice) {
  const { pick, some, upTo, chance } = dice;
  const blowsOfStory = some(['lose locks', ...STORE_BLOWS], 0.6);
  const faultsOfStory = some(REQUEST_FAULTS, 0.6);
  const favourite = pick(Object.keys(jobs));
  const anyJob = () => pick([favourite, favourite, ...Object.keys(jobs)]);
  const anyHosts = () => pick([[0], [1], BOTH_HOSTS, BOTH_HOSTS]);
  const maybe = (...events) => (chance(0.5) ? events : []);

  const review = { kind: 'review' };
  const wait = (time = pick(pace.waits)) => ({ kind: 'wait', time });
  const nearSlot = (job, moment = pick(pace.moments)) => ({
    kind: 'nearSlot',
    job,
    moment,
    atMost: pace.reach,
  });
  const later = (job = anyJob()) => (chance(0.7) ? nearSlot(job) : wait());

  /** The `faults` that a process's requests may meet, and the `blows` that strike it, each after some more steps. */
  function troubles(steps) {
    const kinds = [...some(blowsOfStory, 0.25), ...maybe(pick(['kill', 'kill', 'stall'])), ...maybe('kill')];
    const blows = kinds.map((blow) => ({ blow, steps: upTo(steps / kinds.length) }));
    return { seed: upTo(1e9), faults: some(faultsOfStory, 0.4), blows };
  }
  const inCallOf = (job, ...kinds) => ({ host: 0, blows: kinds.map((blow) => ({ blow, inCallOf: job })) });
  const tick = (values) => ({ kind: 'tick', host: upTo(2), waits: chance(0.7), ...values });
  const troubledTick = (values) => tick({ ...troubles(100), ...values });
  const stalledGoesOn = () => ({ kind: 'advance', which: upTo(4), blows: troubles(50).blows });
  const anyTick = () => pick([troubledTick(), tick(), review]);
  const byHand = (kind, job) => ({ kind, job, host: upTo(2), ...(chance(0.4) && troubles(40)) });
  const manual = (job, values) => ({ ...byHand('manual', job), ...values });
  const backfill = (job, values) => ({ ...byHand('backfill', job), back: pace.reach, ...values });
  const edit = (job, change, hosts = anyHosts()) => ({ kind: 'edit', job, change, hosts });
  const disable = (job) => [edit(job, { enabled: false }, BOTH_HOSTS), review];
  const enable = (job) => edit(job, { enabled: true }, BOTH_HOSTS);

  function editsInADay(job, change) {
    const editAndWait = () => [edit(job, change()), anyTick(), wait(pick(pace.waits.slice(0, 5)))];
    const nextSlot = () => [{ ...nearSlot(job), atMost: 8 * pace.reach }, anyTick()];
    return [nextSlot(), editAndWait(), maybe(editAndWait(), maybe(editAndWait())), nextSlot()];
  }

  /** A tick that meets most kinds of fault. It is killed last, since a dead process meets no more. */
  function stormyTick() {
    const storeBlows = Array.from({ length: 1 + upTo(5) }, () => pick(['query', ...STORE_BLOWS]));
    const ends = chance(0.85) ? [pick(['kill', 'kill', 'kill', 'kill', 'stall'])] : [];
    const kinds = [...some(['lose locks'], 0.1), ...storeBlows, ...ends];
    // Most faults spare the tick's first steps, after which it would do nothing more.
    const head = pick([0, 20, 20, 30]);
    const blows = kinds.map((blow, index) => ({ blow, steps: 1 + upTo(16) + (index === 0 ? head : 0) }));
    const faults = [...some(REQUEST_FAULTS, 0.7), ...some(['refused', 'refused', 'refused'], 0.5)];
    return tick({ seed: upTo(1e9), faults, faultRate: 0.9, blows });
  }

  return {
    /** Slot after slot with no calm tick, so that each process starts from what a fault has left. */
    storm() {
      const beat = () => [nearSlot(anyJob(), 0), stormyTick(), chance(0.3) ? stalledGoesOn() : []];
      return [Array.from({ length: 5 + upTo(50) }, beat), maybe(review)];
    },
    calm: () => [later(), review],
    troubled: () => [later(), troubledTick(), maybe(troubledTick()), maybe(review)],
    failure: () => [later(), tick({ faults: ['handler failed', pick(NETWORK_FAULTS)], seed: upTo(1e9) })],
    stalledGoesOn,

    reschedule(job = anyJob()) {
      const alike = schedulesLike(jobs[job], pace);
      return editsInADay(job, () => ({ schedule: pick(chance(0.85) ? alike : pace.schedules) }));
    },
    changeZone: () => editsInADay(anyJob(), () => ({ zone: pick(Object.keys(ZONES)) })),
    changeRoll: () => [edit(anyJob(), { move: anyMove(dice) }), anyTick()],
    changeHours: () => [edit(anyJob(), { hours: pick([undefined, ...pace.hours]) }), anyTick()],
    rename: (job = anyJob()) => edit(job, { name: `${job}V${upTo(1000)}`, id: pick([job, undefined]) }),
    holiday: () => [{ kind: 'holiday', daysAhead: upTo(7) - 1, hosts: anyHosts() }, anyTick()],
    override() {
      const override = { mode: pick([null, 'always']), days: pick([null, ['mon', 'wed', 'fri', 'sat']]) };
      return { kind: 'override', job: anyJob(), override };
    },
    /** A job is enabled just before its slot, while a manual run of another job has its lane. */
    busyLane(job = anyJob()) {
      const other = pick(Object.keys(jobs).filter((key) => key !== job));
      const busy = [
        edit(other, { lane: jobs[job].lane }, BOTH_HOSTS),
        manual(other, inCallOf(other, 'stall')),
      ];
      const keptOut = [enable(job), tick({ waits: false }), wait(2 * MINUTE)];
      return [disable(job), nearSlot(job, -MINUTE), busy, keptOut, anyTick()];
    },

    manual: (job = anyJob()) => [maybe(later(job)), manual(job), anyTick()],
    backfill: () => [backfill(anyJob(), { again: chance(0.3) }), maybe(review)],
    mendChain(job = anyJob()) {
      return [wait(pace.reach), nearSlot(job, 0), review, manual(jobs[job].after ?? job), backfill(job)];
    },
    interruptedBackfill(job = anyJob()) {
      return [wait(pace.reach), tick(), backfill(job, inCallOf(job, 'stall')), disable(job), enable(job)];
    },
    repair: () => ({ kind: 'repair', back: pace.reach }),
    pause(job = pick([anyJob(), null])) {
      return [later(), { kind: 'pause', job }, maybe(later()), anyTick(), { kind: 'resume', job }];
    },
    standby: (host = upTo(2)) => [{ kind: 'switchOff', host }, later(), tick({ host }), later()],
    restore: () => [{ kind: 'backUp' }, later(), anyTick(), maybe(later()), { kind: 'restore' }, anyTick()],

    /** A tick stops in a call, and another gets at its job: by its lock, or in another lane. */
    race(job = anyJob()) {
      const byLock = tick(inCallOf(job, 'lose locks', 'stall'));
      const byLane = [tick(inCallOf(job, 'stall')), edit(job, { lane: pick(['main', 'other']) })];
      return [nearSlot(job, 0), maybe(tick({ faults: ['refused'] })), pick([byLock, byLane]), troubledTick()];
    },
    outage: () => ({ kind: 'outage', host: upTo(2) }),
    brokenManifest: () => ({ kind: 'breakManifest', host: upTo(2) }),
    forgetReceipts: () => ({ kind: 'forgetReceipts' }),
    wrongClock(host = upTo(2)) {
      const skew = pick([-8 * MINUTE, -3 * MINUTE, MINUTE, pace.reach / 2]);
      return [{ kind: 'setClock', host, skew }, troubledTick({ host })];
    },
  };
}
