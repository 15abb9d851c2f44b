/** What really happened in a story, as seen from outside the product. The oracle compares the history with this. */
import { firesAt, isWithinHours, MINUTE, slotAt } from './schedule.ts';

export function createLog(world, jobs) {
  const log = {
    /** Each version of the manifest. It may have been in force `from` its deploy `until` a review had a later one. */
    plans: [{ jobs, from: world.now, readAt: world.now, until: Infinity }],
    processes: [],
    calls: [],
    alerts: [],
    pauses: [],
    restores: [],
    faults: [],
    reviewedAt: world.now,
    receiptsForgottenAt: 0,
    /** By key, the time of the last question for a receipt, unless its answer was final. */
    askedInVainAt: new Map(),
    /** The most that a clock is ahead now, and the most that one has ever been behind. */
    ahead: 0,
    mostBehind: MINUTE,
    /** A slot that fell due by then may have met a wrong clock. */
    clockWrongUntil: 0,

    /** The latest time that any host's clock may have shown. */
    latestClock: () => Math.max(world.now + log.ahead, log.clockWrongUntil),
    jobs: () => log.plans.at(-1).jobs,
    pausesOf: (key) => log.pauses.filter(({ job }) => job === null || job === key),
    pausesInForce: () => log.pauses.filter(({ until }) => until === Infinity),

    /** The versions of a job that may have been in force at some time between two instants. */
    versionsOf(key, from = 0, until = Infinity) {
      const overlaps = (plan) => from <= plan.until && plan.from - log.mostBehind - MINUTE <= until;
      return log.plans.filter(overlaps).map((plan) => plan.jobs[key]);
    },

    /** When a tick first read a manifest since which the job has always been enabled. */
    enabledSince(key) {
      const lastOff = log.plans.findLastIndex((plan) => !plan.jobs[key].enabled);
      return Math.min(...log.plans.slice(lastOff + 1).map(({ readAt = Infinity }) => readAt));
    },

    /** What forbids calls on a host: each pause, each job that its manifest disables, and its own switch. */
    stopsOn(host) {
      const disabled = Object.values(host.plan.jobs).filter(({ enabled }) => !enabled);
      return [...log.pausesInForce(), ...disabled, ...(host.isOn ? [] : [host])];
    },

    addCall(call) {
      const { job, headers, process } = call;
      const { host, stopsSeen } = process;
      const itsStops = [...log.pausesOf(job), host.plan.jobs[job], host];
      // A process must obey what was in force when it started, or when it had its last reply for this job.
      const known = stopsSeen[job] ?? stopsSeen.atStart;
      call.isForbidden = log.stopsOn(host).some((stop) => itsStops.includes(stop) && known.includes(stop));
      const plansSeen = log.plans.slice(log.plans.indexOf(process.plan), log.plans.indexOf(host.plan) + 1);
      call.isOffHours = plansSeen.every(({ jobs }) => !isWithinHours(jobs[job], call.startedAt));
      call.slot = Date.parse(headers['x-dispatch-scheduled-at']) || undefined;
      call.key = headers['idempotency-key'];
      call.at = world.now;
      call.beside = [...world.inFlight];
      call.passedBefore = log.calls.filter(({ handler }) => handler === 'passed');
      log.calls.push(call);
      return call;
    },

    /** The store has gone back to a backup, so the next review covers all the time since. */
    forget(backup) {
      for (const plan of log.plans) if (plan.until >= backup.at) plan.until = Infinity;
      for (const call of log.calls.slice(backup.calls)) {
        call.isForgotten = true;
        // The product can suspect a slot that fell due under the backup's schedule or today's, and no other.
        const today = log.jobs()[call.job];
        const { schedule, zone } = backup.jobs[call.job];
        const maker = [today, { ...today, schedule, zone }].find(
          (job) => call.slot && firesAt(job, call.slot),
        );
        const slot = maker && slotAt(maker, call.slot);
        call.suspectedSlot = slot?.due <= world.now && !slot.isClosed ? slot : undefined;
      }
      log.restores.push({ until: Infinity });
      log.reviewedAt = backup.at;
    },
  };
  return log;
}
