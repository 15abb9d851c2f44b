/** A pass for a slot that is about to come. Its lane is locked ahead of it. */
import type { Pass } from './lane.ts';
import { type Passed, runPass } from './pass.ts';

/** Locking starts a process or a connection, so a lane is locked this long before its slot. */
export const LEAD = 150;

export async function runPassAt(pass: Pass, slot: number): Promise<Passed> {
  const { clock, stop } = pass.dispatcher;
  const early = () => slot - clock.now();
  // If the clock has been set back, the slot is not waited for. A timer may fire a millisecond early.
  if (early() > 0 && early() <= 2 * LEAD) await clock.sleep(early() + 1, stop);
  return runPass(pass);
}
