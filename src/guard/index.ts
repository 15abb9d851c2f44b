/** `cron-dispatch/guard`: what an API mounts in front of the endpoints that `dispatch` calls. */
export { externalDeliveryAllowed } from './delivery.ts';
export { createCronGuard } from './guard.ts';
export type { CronGuard, CronGuardOptions, CronHandler, FenceOptions, HandlerOptions } from './options.ts';
