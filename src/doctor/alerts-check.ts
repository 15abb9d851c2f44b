import { whyUnheard } from '../install/unheard.ts';
import type { Settings } from '../manifest/settings.ts';
import { type Diagnosis, fail, ok } from './check.ts';

export function checkAlerts(settings: Settings): Diagnosis {
  const unheard = whyUnheard(settings);
  if (unheard) return fail(unheard.cause, unheard.fix);
  const { alertUrl, heartbeatUrl } = settings.env;
  const channel = alertUrl
    ? 'DISPATCH_ALERT_URL'
    : "the log, and to cron's mail or the output of `dispatch run`";
  return ok(`they go to ${channel}, and there is ${heartbeatUrl ? 'a' : 'no'} heartbeat`);
}
