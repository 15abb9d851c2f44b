/** Compares what two APIs received with what was true in each minute. It shares no code with the product. */

const MINUTE = 60_000;

/**
 * `steady` and `paused` fire each minute. `edited` fires every five, at the `offset` of the host that is to decide.
 * A host learns of the other's change within a minute, so the edge of a change belongs to either side.
 */
export function tallyDeploys(minutes, requests) {
  const called = new Set(requests.map(({ job, slot }) => `${job} ${slot}`));
  const counts = {
    slots: 0,
    repeated: requests.length - called.size,
    lost: 0,
    calledInPause: 0,
    offSchedule: 0,
    sentToDeadApi: 0,
  };
  const firesAt =
    (slot) =>
    ({ offset }) =>
      (slot / MINUTE) % 5 === offset;

  for (const [index, { at, isPaused, isServed, healthy, failures }] of minutes.entries()) {
    const before = minutes[index - 1] ?? minutes[index];
    const isDue = minutes.slice(Math.max(0, index - 1), index + 2).every(firesAt(at));
    const minutely = isServed ? ['steady', ...(isPaused ? [] : ['paused'])] : [];
    const expected = [...minutely, ...(isDue ? ['edited'] : [])];
    counts.slots += expected.length;
    counts.lost += expected.filter((job) => !called.has(`${job} ${at}`)).length;
    if (isPaused && called.has(`paused ${at}`)) counts.calledInPause++;

    const made = requests.filter((call) => call.job === 'edited' && call.at >= at && call.at < at + MINUTE);
    counts.offSchedule += made.filter(({ slot }) => ![before, minutes[index]].some(firesAt(slot))).length;
    // Calls that were tried on a dead API, though the other host was known to be healthy.
    if (healthy.some((host) => before.healthy.includes(host))) counts.sentToDeadApi += failures;
  }
  return counts;
}
