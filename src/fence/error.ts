import { messageOf } from '../errors/cause.ts';
import { ExpectedError } from '../errors/expected.ts';

export const FENCE_UNAVAILABLE = 'CRON_DEV_DATA_FENCE_UNAVAILABLE';

/** The fence is in doubt. That is never success, and never maintenance. */
export class FenceError extends ExpectedError {
  readonly code = FENCE_UNAVAILABLE;

  constructor(step: string, cause: unknown) {
    super(`The fence is unavailable: ${step}: ${messageOf(cause)}`, { cause });
  }
}
