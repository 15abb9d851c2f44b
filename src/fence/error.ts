import { messageOf } from '../errors/cause.ts';
import { ExpectedError } from '../errors/expected.ts';

export const FENCE_UNAVAILABLE = 'CRON_DEV_DATA_FENCE_UNAVAILABLE';

/** The fence could not be checked, or was lost. That counts neither as success nor as maintenance. */
export class FenceError extends ExpectedError {
  readonly code = FENCE_UNAVAILABLE;

  constructor(step: string, cause: unknown) {
    super(`The fence is unavailable: ${step}: ${messageOf(cause)}`, { cause });
  }
}
