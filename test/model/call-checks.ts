/** What must be true of each request as it leaves. Every check yields the promises that it finds broken. */
import { dueOf, isWorkday, JOBS, latestSlot } from './jobs.ts';

/** `earlier` has the calls before this one. */
export function* checkCall(call, earlier, { plans, hasClockStepped }) {
  const { job: key, slot, tick, plan, lock } = call;
  const sameSlot = slot ? earlier.filter((each) => each.job === key && each.slot === slot) : [];

  if (sameSlot.some((each) => each.key !== call.key)) yield '1: a slot has two keys';
  if (call.url.hostname !== '127.0.0.1') yield '4: the token left loopback';
  if (call.pauses.some(({ job }) => job === null || job === key)) yield '5: a paused job was called';

  // A process that has lost its lock cannot know it yet. Its claims must still hold, which is checked by slot.
  if (!tick.isAloneInLanes) return;
  if (!call.lane) return yield '5: a call left without a committed claim';
  if (!lock) return yield "3: a call left without its lane's lock";
  if (!plan) return yield '5: a call left under a manifest that was refused';
  const job = plan.jobs[key];
  if (call.beside.some((each) => each.tick.isAloneInLanes && (each.job === key || each.lane === call.lane)))
    yield '3: two calls overlap';
  if (earlier.some((each) => each.lock === lock && JOBS.indexOf(each.job) > JOBS.indexOf(key)))
    yield '3: a pass is out of manifest order';
  if (!call.isScheduled) return;

  if (!job.enabled) yield '5: a disabled job was called';
  if (job.onWorkdays && !job.move && !isWorkday(plan, slot)) yield '7: a slot ran on a closed day';
  if (sameSlot.length === 0 && job.move && plans.every((each) => dueOf(each, job, slot) > call.latestClock))
    yield '7: a slot ran before it was due';
  const isLater = (each) => each.job === key && each.isScheduled && each.slot > slot;
  if (job.runsAll && !job.isGuarded && !hasClockStepped && earlier.some(isLater))
    yield '3: a run-all job went back to an older slot';
  if (job.after) {
    const since = Math.min(...plans.map(({ jobs }) => latestSlot(jobs[job.after], slot)));
    const serves = (each) =>
      each.slot ? each.slot >= since && each.slot <= slot : each.latestClock >= since;
    if (!call.passedBefore.some(serves)) yield '3: a slot ran before its upstream had passed';
  }
}
