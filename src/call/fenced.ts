import { FENCE_UNAVAILABLE, FenceError } from '../fence/error.ts';
import { withFence } from '../fence/fence.ts';
import { withOwnFence } from '../fence/own.ts';
import type { Settings } from '../manifest/settings.ts';
import { failure } from './result.ts';
import { type Attempts, notAttempted } from './retry.ts';

export type Fenced = (attempts: (fenceLost?: AbortSignal) => Promise<Attempts>) => Promise<Attempts>;

const BOTH_HOLD_IT =
  'the API answered maintenance while the dispatcher held the fence, so both seem to take it and every ' +
  'job will be skipped; set fence.held_by to api, or take the fence out of the guard';

/** `held_by: dispatcher`. */
export function fencedBy(settings: Settings): Fenced {
  return async (makeAttempts) => {
    let made: Attempts | undefined;
    try {
      const passage = await withOwnFence(settings, (fence) =>
        withFence(fence, async (lost) => {
          made = await makeAttempts(lost);
          return made;
        }),
      );
      if (passage.kind !== 'passed') return notAttempted({ outcome: 'SKIP', reason: 'maintenance' });
      const { result } = passage.value;
      return result.reason === 'maintenance'
        ? { ...passage.value, result: { ...result, error: BOTH_HOLD_IT } }
        : passage.value;
    } catch (error) {
      if (!(error instanceof FenceError)) throw error;
      // Even a call that went well is in doubt if the lock did not last.
      const result = {
        ...failure('fence-unavailable', error.message, made?.result.httpStatus),
        errorCode: FENCE_UNAVAILABLE,
      };
      return made ? { ...made, result } : notAttempted(result);
    }
  };
}
