/** Compares what the handlers wrote with what the store says. It shares no code with the guard or the planner. */

const UNKNOWN = ['timeout', 'connection-lost', 'interrupted'];
const NOT_RUN = ['unreachable', 'unguarded', 'already-running', 'misfire'];

/** Each job has a slot every `period` from `from` to `upTo`. `killed` has the pids of the workers that died. */
export function tallyReceipts({ jobs, period, from, upTo, starts, records, missed, killed }) {
  const slots = jobs.flatMap(({ name }) =>
    Array.from({ length: Math.floor((upTo - from) / period) + 1 }, (_, index) => {
      const slot = from + index * period;
      const covers = (job, last, count) => job === name && slot <= last && slot > last - count * period;
      return {
        runs: starts.filter((start) => covers(start.job, start.slot, 1)),
        reasons: records
          .filter(({ job, slot, slots }) => covers(job, slot, slots))
          .map(({ reason }) => reason),
        isMissed: missed.some(({ job, slot, slots }) => covers(job, slot, slots)),
      };
    }),
  );
  const isTrue = (reason, [run]) => {
    if (reason === 'abandoned') return !run || killed.includes(run.pid);
    return UNKNOWN.includes(reason) || (NOT_RUN.includes(reason) ? !run : run?.outcome === reason);
  };
  const laneOf = (job) => jobs.find(({ name }) => name === job).lane;
  const count = (isWrong) => slots.filter(isWrong).length;
  return {
    slots: slots.length,
    repeated: count(({ runs }) => runs.length > 1),
    unaccounted: count(({ reasons }) => reasons.length !== 1),
    misreported: count(({ runs, reasons }) => reasons.some((reason) => !isTrue(reason, runs))),
    unknown: count(({ reasons }) => reasons.some((reason) => UNKNOWN.includes(reason))),
    'wrongly missed or not': count(({ reasons, isMissed }) => isMissed !== NOT_RUN.includes(reasons[0])),
    overlaps: starts.filter((one) =>
      starts.some(
        (other) =>
          one.started_at > other.started_at &&
          one.started_at < other.ended_at &&
          laneOf(one.job) === laneOf(other.job),
      ),
    ).length,
  };
}
