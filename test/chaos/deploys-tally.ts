/** Compares what two APIs received with what was true in each minute. It shares no code with the product. */

const MINUTE = 60_000;

/** `steady` and `paused` fire each minute. `edited` fires every five, at the `offset` of the host that is to decide. */
export function judgeDeploys(minutes, requests) {
  const calls = new Map();
  for (const { job, slot } of requests) calls.set(`${job} ${slot}`, (calls.get(`${job} ${slot}`) ?? 0) + 1);
  const counts = {
    slots: 0,
    repeated: [...calls.values()].filter((count) => count > 1).length,
    lost: 0,
    lifted: 0,
    unasked: 0,
  };

  for (const [index, { at, isPaused }] of minutes.entries()) {
    const wasCalled = (job) => calls.has(`${job} ${at}`);
    const fires = ({ offset }) => (at / MINUTE) % 5 === offset;
    // The other host learns of a change within a minute, so a slot at the edge of one belongs to either schedule.
    const around = minutes.slice(Math.max(0, index - 1), index + 2);
    const owed = ['steady', ...(isPaused ? [] : ['paused']), ...(around.every(fires) ? ['edited'] : [])];
    counts.slots += owed.length;
    counts.lost += owed.filter((job) => !wasCalled(job)).length;
    if (isPaused && wasCalled('paused')) counts.lifted++;
    // A host that takes over may run the last slot that it had left alone.
    if (wasCalled('edited') && !minutes.slice(Math.max(0, index - 1), index + 5).some(fires))
      counts.unasked++;
  }
  return counts;
}
