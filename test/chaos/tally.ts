/** Compares what a counting server received with what the history says. It shares no code with the planner. */

const MAY_HAVE_RUN = ['passed', 'unknown'];

/** `periods` has each job's period, and every multiple of it from `from` to `upTo` is a slot. */
export function tally({ periods, from, upTo, requests, records }) {
  const delivered = new Map();
  for (const { job, slot } of requests)
    delivered.set(`${job} ${slot}`, (delivered.get(`${job} ${slot}`) ?? 0) + 1);
  const recorded = new Map();
  // The history has a record for each attempt, and all those of a run have its state.
  const runs = new Map(records.map((record) => [record.run_id, record]));
  for (const { job_name: job, scheduled_at, slots, state } of runs.values()) {
    for (let back = 0; back < slots; back++) {
      const key = `${job} ${Date.parse(scheduled_at) - back * periods[job]}`;
      recorded.set(key, [...(recorded.get(key) ?? []), state]);
    }
  }
  const slots = new Set([...delivered.keys(), ...recorded.keys()]);
  for (const [job, period] of Object.entries(periods)) {
    for (let slot = from; slot <= upTo; slot += period) slots.add(`${job} ${slot}`);
  }

  const count = (isWrong) =>
    [...slots].filter((slot) => isWrong(delivered.get(slot) ?? 0, recorded.get(slot) ?? [])).length;
  return {
    slots: slots.size,
    repeated: count((calls) => calls > 1),
    unaccounted: count((_, states) => states.length !== 1),
    misreported: count((calls, states) =>
      states.some((state) => (calls > 0 ? !MAY_HAVE_RUN.includes(state) : state === 'passed')),
    ),
  };
}
