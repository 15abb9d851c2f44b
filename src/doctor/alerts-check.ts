import { channelsOf, labelOf } from '../alerts/channel.ts';
import { counting } from '../errors/counting.ts';
import { findMissingAlerts } from '../install/requirements.ts';
import type { Settings } from '../manifest/settings.ts';
import { DEFAULT_CHANNEL } from '../record/alerts.ts';
import { type Diagnosis, fail, ok, warn } from './check.ts';

const MAIL = "the log, and to cron's mail or the output of `dispatch run`";

export function checkAlerts(settings: Settings): Diagnosis {
  const missing = findMissingAlerts(settings);
  if (missing) return fail(missing.cause, missing.fix);
  const { env, jobs, site, needsAlerts } = settings;
  const webhooks = channelsOf({ env, settings }).filter(({ url }) => url);
  const places = webhooks.map(({ name, format }) => `${labelOf(name)} (${format})`).join(', ');
  const message = `alerts go to ${places || MAIL}, and there is ${env.heartbeatUrl ? 'a' : 'no'} heartbeat`;
  if (env.alertUrl || webhooks.length === 0 || !needsAlerts) return ok(message);
  const onDefault = jobs.filter(({ alert }) => alert.to.every((name) => name === DEFAULT_CHANNEL)).length;
  const subjects = `the dispatcher itself${onDefault > 0 ? ` and ${counting(onDefault, 'job')} without \`alert.to\`` : ''}`;
  return warn(
    `${message}; but alerts about ${subjects} go only to ${MAIL}`,
    `add DISPATCH_ALERT_URL to ${site.envFile.path}`,
  );
}
