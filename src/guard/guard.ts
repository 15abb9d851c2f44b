import { admit, createContext } from './context.ts';
import type { CronGuard, CronGuardOptions } from './options.ts';
import { createRouter } from './router.ts';
import { serveCall } from './serve.ts';

/** Throws when the token is missing or short, or when production has a `DEV_CRON_*` variable set. */
export function createCronGuard(options: CronGuardOptions = {}): CronGuard {
  const context = createContext(options);
  const guard: CronGuard =
    (handler, { destructive = false } = {}) =>
    async (request, response) => {
      const access = admit(context, request, response);
      if (access) await serveCall(context, { request, response, access, handler, destructive, locks: [] });
    };
  guard.router = (routes, routerOptions) => createRouter(context, routes, routerOptions);
  return guard;
}
