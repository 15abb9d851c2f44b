import { InputError } from '../errors/expected.ts';
import type { Settings } from '../manifest/settings.ts';

/** Few servers deliver cron's mail, so production must not come to rely on it by chance. */
export function whyUnheard({ site, env, needsAlerts }: Settings): { cause: string; fix: string } | undefined {
  if (site.environment !== 'production' || !needsAlerts || env.alertUrl || env.heartbeatUrl) return undefined;
  return {
    cause:
      'a production manifest has neither an alert channel nor a heartbeat, so a failure may reach nobody',
    fix:
      `add DISPATCH_ALERT_URL or DISPATCH_HEARTBEAT_URL to ${site.envFile.path}, ` +
      "or write `alerts: false` in the manifest if the log and cron's mail are enough",
  };
}

export function refuseUnheard(settings: Settings): void {
  const unheard = whyUnheard(settings);
  if (unheard) throw new InputError(`Nothing was installed: ${unheard.cause}. To go on, ${unheard.fix}.`);
}
