/** A pass for a slot that is about to come. What takes time is done ahead of it, so that only the request is left. */
import type { Caller } from '../call/caller.ts';
import type { Pass } from './lane.ts';
import { type Passed, runPass } from './pass.ts';

/** Locking starts a process or a connection, so a lane is locked this long before its slot. */
export const LEAD = 150;

/** Time for each lane to plan, to claim and to connect. It is short, since a crash after the claim loses the slot. */
const HEAD_START = 25;

export async function runPassAt(pass: Pass, slot: number): Promise<Passed> {
  const { dispatcher } = pass;
  const { clock, stop } = dispatcher;
  const early = () => slot - clock.now();
  // If the clock has been set back, the slot is not waited for.
  const isComing = () => early() > 0 && early() <= 2 * LEAD && !stop.aborted;
  if (isComing()) await clock.sleep(early() - HEAD_START, stop);
  if (!isComing()) return runPass(pass);

  // A timer may fire a millisecond early.
  const slotHasCome = clock.sleep(early() + 1);
  const holdingBack = (caller: Caller): Caller => ({
    ...caller,
    send: (call, signals) => caller.send({ ...call, heldUntil: slotHasCome }, signals),
  });
  return runPass({
    ...pass,
    dispatcher: {
      ...dispatcher,
      clock: { ...clock, now: () => Math.max(slot, clock.now()) },
      loadCaller: (settings) => dispatcher.loadCaller(settings).then(holdingBack),
    },
  }).finally(() => slotHasCome);
}
